"""The files of a homework: sheets, pages, worked solutions, feedback and grade tables."""

"""Lecture slides: `content` selects them, `page` and `splitting` lay them out, and `deck` writes the file."""

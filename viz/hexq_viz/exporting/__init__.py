"""Export of a directory of diagrams, with its manifest."""

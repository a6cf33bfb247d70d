"""Transition tables: `csv` splits text into rows, `parser` builds an MDP from rows, and `writer` does the reverse."""

"""The interactive page, as one file that needs no network."""

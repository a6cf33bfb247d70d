"""The `hexq` command."""

"""Read-only result objects: a hierarchy and its levels, regions, sub-MDPs and pairs."""

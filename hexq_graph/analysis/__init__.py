"""Reports on hierarchies: the summary, comparisons and rankings of variable orders."""

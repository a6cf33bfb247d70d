"""The environment in one state: a grid, pegs, or a gauge for each variable."""

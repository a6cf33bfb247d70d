"""Grid maps: text is split into lines, matched to a dialect, parsed to a `GridMap`, and built into an MDP."""

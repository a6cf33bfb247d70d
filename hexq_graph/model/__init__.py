"""The factored MDP: variables, state sets, the case table, and the ways to build one."""

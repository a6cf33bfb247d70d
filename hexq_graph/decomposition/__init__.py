"""HEXQ on arrays. This package holds no labels and no result objects.

Read the modules in this order:

1. `ordering` assigns the variables to levels.
2. `projection` builds one level's states and pairs from the level below.
3. `exits` finds the pairs that change their context or depend on it.
4. `regions` and `region_merging` partition the level's states into Markov equivalent regions.
   `discounting` adds the exits that a discount requires.
5. `structure` runs steps 2 to 4 for each level, and defines its sub-MDPs.
6. `sub_mdps` solves them, and `level_solution` holds the result. `reuse` copies those that did not change.
7. `evaluation` combines the levels' values: for one state in `policy`, and for all states in `values`.
"""

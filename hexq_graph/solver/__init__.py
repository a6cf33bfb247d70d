"""Exact solution of MDPs. Sub-MDPs and the flat reference solution use the same solver.

Notation
--------
A problem (`SparseMDP`) is a stochastic shortest path problem in state-action form. It has the states 0, ..., n - 1
and the terminal state n. Each *row* i is one action available in one state, and has

- a state s(i), in `state_index`;
- an expected reward r(i), in `reward`;
- an expected number of primitive steps, in `steps`, which exceeds 1 for an abstract action;
- a successor distribution P(i, .), whose nonzero elements are called *entries*, in `successor` and `probability`.

A *policy* selects one row per state. It is *proper* from a state if it reaches n from there with probability 1.
For values v with v(n) = 0, the *backup* of row i is q(i) = r(i) + sum over t of P(i, t) v(t), its *advantage* is
q(i) - v(s(i)), and its *regret* is the negated advantage under the optimal values.

The optimal value v*(s) is the largest expected total reward among the policies that are proper from s. A state
with no such policy is a *dead end*, and has v*(s) = -inf. Elsewhere v* solves the Bellman equation

    v(s) = max of q(i) over the rows with s(i) = s.

A cycle with zero reward gives this equation other solutions too, so value iteration from 0 may not converge to v*.

Guarantee
---------
If no cycle has positive mean reward, which `find_positive_cycle` tests, then `solve_shortest_path` returns v* and
a policy that is proper from every state except the dead ends. Among the optimal policies it has the fewest expected
steps, and remaining ties go to the lowest row.

- Dead ends are determined from the graph alone. No tolerance affects them.
- A deterministic problem with integer rewards is solved exactly.
- Otherwise, rows within `Tolerance` of the best count as tied. The error of a state's value is relative to the
  magnitudes of its own terms, not to the largest value in the problem.
- If floating point cannot resolve the values or the episode lengths, the solver raises `LimitError`.

Method
------
A deterministic problem with no positive reward before the terminal step uses Dijkstra's algorithm. Any other uses
policy iteration over proper policies (Bertsekas and Tsitsiklis, 1991), accelerated on large problems by `sweeps`.
A second solve, over the optimal rows, minimizes the steps.

A discount is a probability of termination at every step, in `stop_probability`. Every policy is then proper, so
`discounted` runs the same policy iteration without a reachability analysis.
"""

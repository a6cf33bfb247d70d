"""The rule that combines the values of two adjacent levels (Hengst, 2002, with a discount added)::

    Q[m](x, a) = R[sub-MDP of a](x) + D[sub-MDP of a](x) * E[m, s(x), a]
    V[m](x)    = max over a of Q[m](x, a)

R is the child's expected reward, and D the expected discount at its exit. Without a discount, R is its V and D is 1.

With a discount g, a sub-MDP that has a target maximizes D. It stores the value -k, where D = g ** k. That is a
negated number of steps, which the levels add without a discount. `convert_steps` gives its R and D.

`policy` applies the rule to one state and `values` to all states. `sub_mdps` passes it to the solver as a
transition of k steps whose reward is R and whose next state has the value E.
"""

import math
from typing import Any

import numpy as np

from hexq_graph.utils.arrays import FloatArray


def combine_values[Value: (float, FloatArray)](
    child_value: Value, e_value: Value, child_discount: Value | float = 1.0
) -> Value:
    """Return Q of an abstract action: R of the child sub-MDP that it calls, plus the child's D times its own E value.

    >>> combine_values(-3.0, -5.0), combine_values(-1.5, 8.0, 0.25)
    (-8.0, 0.5)
    """
    return child_value + child_discount * e_value


def convert_steps[Value: (float, FloatArray)](steps: Value, step_reward: float, discount: float) -> tuple[Value, Value]:
    """Return R and D of a number of `steps` with `step_reward` each, for a `discount` below 1.

    >>> convert_steps(2.0, -1.0, 0.5)
    (-1.5, 0.25)
    """
    functions: Any = np if isinstance(steps, np.ndarray) else math
    exponent = steps * math.log(discount)
    reward = functions.expm1(exponent) / math.expm1(math.log(discount)) * step_reward + 0.0  # no negative zero
    return reward, functions.exp(exponent)

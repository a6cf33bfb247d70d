"""`learn(reuse=...)` against the true hierarchy and values of the changed task."""

from math import inf

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.domains import hanoi, rooms, taxi

CHANGED_TAXIS = {
    "rewards": taxi(move=-2, delivery=50, wrong_pickup=-3),
    "wall reward": taxi(wall_hit=-5),
    "new stand": taxi(stands=[0, 4, 20, 23, 12]),
    "moved stand": taxi(stands=[0, 4, 20, 24]),
    "moved walls": taxi(walls=[(2, 3), (7, 8), (11, 16), (12, 17)]),
    "no walls": taxi(walls=[]),
    "larger map": taxi(6),
    "discount": taxi(discount=0.9),
}


@pytest.mark.slow
@pytest.mark.parametrize("mdp", CHANGED_TAXIS.values(), ids=CHANGED_TAXIS)
def test_learner_recovers_optimal_values_of_changed_task(mdp):
    learned, starts = hq.learn(mdp, steps=2000, reuse=hq.decompose(taxi())).hierarchy, mdp.starts.to_mask()
    assert learned.values()[starts] == pytest.approx(hq.solve_flat(mdp).values()[starts])


@pytest.mark.parametrize("mdp", [taxi(), taxi(slip=0.2), rooms(), hanoi(4)], ids=repr)
def test_unchanged_task_is_solved_after_first_step(mdp):
    assert hq.steps_to_solve(mdp, reuse=hq.decompose(mdp), limit=50) == 1


@pytest.mark.slow
def test_loaded_learned_hierarchy_halves_steps_with_other_rewards(tmp_path):
    reuse = hq.load_hierarchy(hq.learn(taxi(), steps=1500).hierarchy.save(tmp_path / "taxi.hexq"))
    changed = CHANGED_TAXIS["rewards"]
    assert 2 * hq.steps_to_solve(changed, reuse=reuse) < hq.steps_to_solve(changed) < inf


def test_summary_counts_assumed_pairs_and_reused_hierarchy_is_unchanged():
    reuse = hq.decompose(rooms())
    values, pair_count = reuse.values(), sum(len(level.pairs) - len(level.exits) for level in reuse.levels)
    [note] = hq.learn(rooms(), steps=1, reuse=reuse).hierarchy.mdp.notes
    assert f"{pair_count - 1} pairs are assumed" in note
    assert np.array_equal(reuse.values(), values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reuse": "taxi.hexq"}, "reuse must be a Hierarchy"),
        ({"reuse": hq.decompose(hanoi(2))}, "reuse has the variables disc1, disc2, but the environment has position"),
        ({"reuse": hq.decompose(rooms()), "exploration": "random"}, "has no effect on hexq-random"),
    ],
)
def test_invalid_reuse_is_rejected(arguments, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.learn(rooms(), steps=10, **arguments)

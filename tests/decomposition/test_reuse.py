"""`decompose(reuse=...)` copies the unchanged sub-MDPs, and gives the result of a fresh solve."""

import random
from dataclasses import replace

import numpy as np
import pytest

import hexq_graph as hq
from support.oracle import generate_random_model

DISCOUNTS = pytest.mark.parametrize("discount", [1, 0.95])


def decompose_and_compare(mdp, previous, order=None):
    hierarchy, fresh = hq.decompose(mdp, order, reuse=previous), hq.decompose(mdp, order)
    np.testing.assert_allclose(hierarchy.values(), fresh.values(), rtol=1e-12, atol=1e-12)
    for level, fresh_level in zip(hierarchy.policy.levels, fresh.policy.levels, strict=True):
        np.testing.assert_array_equal(level.sub_mdps.choice, fresh_level.sub_mdps.choice)
        np.testing.assert_array_equal(level.sub_mdps.successor, fresh_level.sub_mdps.successor)
    assert fresh.reused_sub_mdp_count == 0
    return hierarchy


def count_reused(hierarchy):
    return [sum(sub_mdp.is_reused for sub_mdp in level.sub_mdps) for level in hierarchy.levels]


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize(
    ("changes", "expected", "expected_discounted"),
    [
        ({}, [4, 4, 1], [5, 5, 1]),
        ({"delivery": 50}, [4, 4, 0], [5, 5, 0]),
        ({"move": -2}, [0, 0, 0], [4, 4, 0]),
        ({"stands": [0, 4, 12, 20, 23]}, [4, 0, 0], [4, 0, 0]),
        ({"walls": [(1, 2), (11, 12)]}, [0, 0, 0], [0, 0, 0]),
    ],
)
def test_taxi_solves_only_the_affected_sub_mdps(slip, changes, expected, expected_discounted):
    for discount, expected_counts in [(1, expected), (0.95, expected_discounted)]:
        previous = hq.decompose(hq.domains.taxi(slip=slip), discount=discount)
        hierarchy = decompose_and_compare(hq.domains.taxi(slip=slip, discount=discount, **changes), previous)
        assert count_reused(hierarchy) == expected_counts
        assert hierarchy.reused_sub_mdp_count == len(hierarchy.reused_sub_mdps) == sum(expected_counts)


@DISCOUNTS
def test_edited_map_reuses_the_other_rooms(discount, tmp_path):
    rows = ["###########", "#...#.....#", "#.........#", "#...#.....#", "#####....G#", "###########"]
    hierarchies = []
    for row in ("#...#.....#", "#...#....##"):
        (tmp_path / "rooms.maze").write_text("\n".join([rows[0], row, *rows[2:]]))
        mdp = hq.read(tmp_path / "rooms.maze").with_discount(discount)
        hierarchies.append(decompose_and_compare(mdp, hierarchies[-1] if hierarchies else None))
    is_reused = {len(sub_mdp.region): sub_mdp.is_reused for sub_mdp in hierarchies[-1].levels[0].sub_mdps}
    assert is_reused[9]
    assert not is_reused[max(is_reused)]


@DISCOUNTS
def test_loaded_hierarchy_is_reused_and_the_summary_says_so(discount, tmp_path):
    path = hq.decompose(hq.domains.taxi(), discount=discount).save(tmp_path / "taxi.hexq")
    hierarchy = decompose_and_compare(hq.domains.taxi(delivery=30, discount=discount), hq.load_hierarchy(path))
    assert hierarchy.summary().notes[-1].endswith("Solved again: 'root' (level 3).")


def test_other_discount_reuses_nothing():
    assert not decompose_and_compare(hq.domains.taxi(discount=0.9), hq.decompose(hq.domains.taxi())).reused_sub_mdps


def test_reuse_must_be_a_hierarchy():
    with pytest.raises(hq.ModelError, match="reuse must be a Hierarchy"):
        hq.decompose(hq.domains.taxi(), reuse=hq.domains.taxi())


@pytest.mark.slow
@DISCOUNTS
@pytest.mark.parametrize("stochastic", [False, True])
def test_random_edits_equal_a_fresh_solve(stochastic, discount):
    partial_reuse_count = 0
    for seed in range(16):
        model, rng = generate_random_model(seed, stochastic, discount), random.Random(seed)
        order, state, action = list(model.variables), rng.choice(model.states), rng.choice(model.actions)
        edit = rng.choice([[], hq.Outcome({}, -2), hq.Outcome(model.decode_state(rng.choice(model.states)), -1)])
        edited_key = model.decode_state(state), action
        edited = replace(
            model,
            step=lambda s, a, key=edited_key, edit=edit, step=model.step: edit if (dict(s), a) == key else step(s, a),
        )
        hierarchy = decompose_and_compare(edited.to_mdp(), hq.decompose(model.to_mdp(), order), order)
        partial_reuse_count += (
            0 < hierarchy.reused_sub_mdp_count < sum(len(level.sub_mdps) for level in hierarchy.levels)
        )
    assert partial_reuse_count >= 3

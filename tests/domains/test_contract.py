"""The contract that every built-in domain satisfies."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import hexq_graph as hq

DOMAIN_NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] if name.endswith("_taxi") else []) for name in hq.domains.BUILT_IN
]


@pytest.fixture(scope="module", params=DOMAIN_NAMES)
def hierarchy(request):
    return hq.decompose(hq.domains.BUILT_IN[request.param]())


def test_values_are_the_flat_optimum(hierarchy):
    np.testing.assert_allclose(hierarchy.values(), hq.solve_flat(hierarchy.mdp).values(), atol=1e-9)


def test_episode_terminates_from_every_start_unless_the_task_is_continuing(hierarchy):
    assert np.isfinite(hierarchy.values()[hierarchy.mdp.starts.to_mask()]).all()
    assert all(hierarchy.run(seed=seed).done == hierarchy.mdp.cases.done.any() for seed in range(5))


def test_environment_passes_gymnasium_checker(hierarchy):
    check_env(hq.to_gymnasium(hierarchy.mdp), skip_render_check=True)


def test_table_round_trip_preserves_hierarchy(hierarchy, tmp_path):
    hq.write_table(hierarchy.mdp, tmp_path / "model.csv")
    restored = hq.decompose(hq.read(tmp_path / "model.csv"))
    assert (restored.order, restored.storage, restored.mdp.variables) == (
        hierarchy.order,
        hierarchy.storage,
        hierarchy.mdp.variables,
    )
    np.testing.assert_allclose(restored.values(), hierarchy.values(), atol=1e-9)


def test_hints_agree_with_moves(hierarchy):
    mdp, hints, rng = hierarchy.mdp, hierarchy.mdp.hints, np.random.default_rng(0)
    assert hints.cells or hints.stacks
    walls = {frozenset(wall) for wall in hints.walls}
    for state in (mdp.states.sample_state(rng) for _ in range(300)):
        for action, (row_step, col_step) in hints.arrows.items():
            cell, next_cell = hints.get_cell(state), hints.get_cell(state | mdp.outcomes(state, action)[0].changes)
            assert next_cell in (cell, (cell[0] + row_step, cell[1] + col_step))
            assert frozenset((cell, next_cell)) not in walls

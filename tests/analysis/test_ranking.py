import itertools

import pytest

import hexq_graph as hq
from hexq_graph.model import state_set
from support.oracle import generate_random_model


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 20))])
def test_storage_equals_that_of_solved_hierarchy(seed):
    mdp = generate_random_model(seed, stochastic=seed % 2).to_mdp()
    ranking = hq.rank_orders(mdp)
    expected = {
        order: [level.storage for level in hq.decompose(mdp, order).levels]
        for order in itertools.permutations(mdp.variables)
    }
    assert {tuple(result.order): result.levels for result in ranking.orders} == expected
    assert [result.storage for result in ranking.orders] == sorted(map(sum, expected.values()))
    assert ranking.default.order == hq.decompose(mdp).order


@pytest.mark.slow
def test_local_search_keeps_hanoi_disc_order():
    ranking = hq.rank_orders(hq.domains.hanoi(12))
    assert not ranking.exhaustive
    assert ranking.best.order == [f"disc{size}" for size in range(1, 13)]
    assert "disc1 ... disc12 (default)" in str(ranking)


def test_local_search_improves_suboptimal_default():
    """Every reward depends on `cost`, so it belongs below `cell`, but its change rate of 0 sorts it above."""

    def step(state, action):
        return hq.Outcome({"cell": (state["cell"] + 1) % 30}, -1 - state["cost"], done=state["cell"] == 29)

    mdp = hq.MDP({"cell": range(30), "cost": range(2), "lane": range(2)}, ["go"], step)
    ranking = hq.rank_orders(mdp, exhaustive=False)
    assert ranking.best.storage == hq.rank_orders(mdp).best.storage < ranking.default.storage


def test_orders_exceeding_limit_are_ranked_last(monkeypatch):
    mdp = hq.domains.taxi()
    monkeypatch.setattr(state_set, "MAX_ROWS", 1000)
    ranking = hq.rank_orders(mdp)
    assert (ranking.best.storage, ranking.orders[-1].storage, len(ranking.orders)) == (776, None, 6)
    assert "limit exceeded" in str(ranking)
    assert ranking.details[len(ranking.table_rows) :] == ranking.notes != ()
    assert "the limit is 1,000" in ranking.orders[-1].refusal


def test_exhaustive_search_rejects_too_many_orders():
    with pytest.raises(hq.LimitError, match="exhaustive=False"):
        hq.rank_orders(hq.domains.hanoi(20), exhaustive=True)

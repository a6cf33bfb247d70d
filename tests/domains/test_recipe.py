"""Each built-in model records the call that built it, and takes a discount."""

import pickle

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.domains.recipe import get_recipe


@pytest.mark.parametrize("name", hq.domains.BUILT_IN)
def test_unpickled_recipe_rebuilds_the_model(name):
    mdp = hq.domains.BUILT_IN[name](discount=0.9)
    recipe = get_recipe(pickle.loads(pickle.dumps(mdp)))
    rebuilt = recipe.function(**recipe.arguments, discount=0.8)
    assert (mdp.discount, rebuilt.discount, rebuilt.variables) == (0.9, 0.8, mdp.variables)
    np.testing.assert_array_equal(rebuilt.cases.effects, mdp.cases.effects)
    assert set(recipe.ranges) <= set(recipe.arguments)


def test_recipe_keeps_an_iterator_and_ignores_later_changes_to_a_list():
    stands = [0, 4]
    mdp = hq.domains.taxi(stands=stands, walls=iter([(1, 2)]))
    stands.append(9)
    arguments = get_recipe(mdp).arguments
    assert (arguments["stands"], arguments["walls"], len(mdp.hints.walls)) == ([0, 4], [(1, 2)], 1)


def test_map_takes_a_discount():
    assert hq.read("S.\n.G", discount=0.9).discount == 0.9

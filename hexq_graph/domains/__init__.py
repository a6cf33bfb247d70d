"""Built-in models. Each function's docstring is the model's specification."""

from collections.abc import Callable

from hexq_graph.domains.continuing_taxi import continuing_taxi
from hexq_graph.domains.fickle_taxi import fickle_taxi
from hexq_graph.domains.four_rooms import four_rooms
from hexq_graph.domains.fuel_taxi import fuel_taxi
from hexq_graph.domains.hanoi import hanoi
from hexq_graph.domains.key_and_door import key_and_door
from hexq_graph.domains.noisy_hanoi import noisy_hanoi
from hexq_graph.domains.one_way_doors import one_way_doors
from hexq_graph.domains.patrol import patrol
from hexq_graph.domains.rooms import rooms
from hexq_graph.domains.taxi import taxi
from hexq_graph.model.mdp import MDP

BUILT_IN: dict[str, Callable[..., MDP]] = {
    "taxi": taxi,
    "rooms": rooms,
    "four_rooms": four_rooms,
    "hanoi": hanoi,
    "noisy_hanoi": noisy_hanoi,
    "one_way_doors": one_way_doors,
    "key_and_door": key_and_door,
    "fuel_taxi": fuel_taxi,
    "fickle_taxi": fickle_taxi,
    "continuing_taxi": continuing_taxi,
    "patrol": patrol,
}
"""The models by their command-line names."""

__all__ = [
    "BUILT_IN",
    "continuing_taxi",
    "fickle_taxi",
    "four_rooms",
    "fuel_taxi",
    "hanoi",
    "key_and_door",
    "noisy_hanoi",
    "one_way_doors",
    "patrol",
    "rooms",
    "taxi",
]

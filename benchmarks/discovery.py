"""Print the storage and CPU time of `discover_variables`, on models whose states are numbered at random.

Usage: PYTHONPATH=tests python benchmarks/discovery.py
"""

from time import process_time

import hexq_graph as hq
from hexq_graph import domains
from hexq_graph.decomposition.structure import compute_storage
from support.flat_models import build_clusters, build_random_graph, flatten_model

MODELS = {
    "Taxi": domains.taxi,
    "Taxi, slip 0.2": lambda: domains.taxi(slip=0.2),
    "25 rooms": lambda: domains.rooms(5),
    "Hanoi, 6 discs": lambda: domains.hanoi(6),
    "Four rooms": domains.four_rooms,
    "Fickle Taxi": domains.fickle_taxi,
    "Noisy Hanoi, 7 discs": lambda: domains.noisy_hanoi(7),
    "Taxi 12 x 12, slip 0.2": lambda: domains.taxi(12, slip=0.2),
    "Random graph": lambda: build_random_graph(3_000),
    "Taxi 71 x 71, slip 0.2": lambda: domains.taxi(71, slip=0.2),
    "4,096 rooms, slip 0.2": lambda: domains.rooms(64, slip=0.2),
    "100 random clusters": lambda: build_clusters(100, 1_000),
    "Large random graph": lambda: build_random_graph(100_000),
    "Hanoi, 11 discs": lambda: domains.hanoi(11),
}

if __name__ == "__main__":
    hq.discover_variables(domains.key_and_door())  # completes the lazy imports
    print("| Model | States | Flat | Given variables | Discovered | Seconds |\n|---|---|---|---|---|---|")
    for name, build_model in MODELS.items():
        flat = flatten_model(mdp := build_model())
        start_time = process_time()
        factored = hq.discover_variables(flat)
        seconds = process_time() - start_time
        counts = [
            flat.states.count,
            *(compute_storage(model, list(model.variables)) for model in (flat, mdp, factored)),
        ]
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} | {seconds:.2g} |", flush=True)

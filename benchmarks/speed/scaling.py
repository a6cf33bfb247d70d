"""Time and storage against the number of states, for three families of models."""

from functools import partial

from matplotlib.figure import Figure

import hexq_graph as hq
from benchmarks.speed import baselines, problems
from benchmarks.speed.comparisons import BASELINE_NAMES, solve_hexq
from benchmarks.speed.timing import measure_time

MAX_STATES, MAX_SECONDS = 2_000_000, 0.5  # Limits of the solvers that start from arrays.
FAMILIES = {
    "Hanoi": [
        (partial(hq.domains.hanoi, n), partial(problems.build_hanoi, n)) for n in (3, 5, 7, 9, 11, 13, 20, 30, 50)
    ],
    "Taxi": [
        (partial(hq.domains.taxi, side, stands=stands, walls=[]), partial(problems.build_taxi, side, side, stands))
        for side, stands in ((5, 4), (10, 6), (20, 10), (35, 14), (50, 20), (100, 40))
    ],
    "Rooms": [(partial(hq.domains.rooms, n), partial(problems.build_rooms, n)) for n in (2, 5, 12, 30, 80, 200)],
}
FROM_STEP, FROM_ARRAYS = "hexq-graph, from step", "hexq-graph, from arrays"
STYLES = {
    FROM_STEP: ("#0072B2", "o-"),
    FROM_ARRAYS: ("#56B4E9", "s-"),
    BASELINE_NAMES[baselines.solve_dijkstra]: ("#D55E00", "^--"),
    BASELINE_NAMES[baselines.solve_value_iteration]: ("#555555", "v--"),
}


def measure_family(model_factories):
    times, storage = {name: [] for name in STYLES}, []
    solvers = {FROM_ARRAYS: solve_hexq} | {
        BASELINE_NAMES[baseline]: baseline for baseline in (baselines.solve_dijkstra, baselines.solve_value_iteration)
    }
    for make_mdp, make_arrays in model_factories:
        seconds, h = measure_time(lambda make=make_mdp: hq.decompose(make()), 3, 0.5)
        states = float(h.mdp.states.count)
        times[FROM_STEP].append((states, seconds))
        storage.append((states, h.storage, float(h.flat_storage)))
        model = make_arrays() if states <= MAX_STATES else None
        for name, solve in solvers.items():
            if model and all(seconds < MAX_SECONDS for _, seconds in times[name]):
                times[name].append((states, measure_time(partial(solve, model), 3, 0.5)[0]))
    return times, storage


def plot_scaling(path):
    figure = Figure(figsize=(11, 6.4), layout="constrained")
    grid = figure.subplots(2, len(FAMILIES), sharex="col")
    for (time_axes, storage_axes), (family, model_factories) in zip(grid.T, FAMILIES.items()):
        print("scaling:", family, flush=True)
        times, storage = measure_family(model_factories)
        for name, (colour, style) in STYLES.items():
            time_axes.loglog(*zip(*times[name]), style, color=colour, label=name, markersize=4)
        states, hierarchy, flat = zip(*storage)
        storage_axes.loglog(states, hierarchy, "o-", color=STYLES[FROM_STEP][0], label="hierarchy", markersize=4)
        storage_axes.loglog(states, flat, "v--", color="#555555", label="flat table", markersize=4)
        time_axes.set_title(family)
        storage_axes.set_xlabel("states")
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
    for axes, label in zip(grid[:, 0], ("seconds", "stored values")):
        axes.set_ylabel(label)
        axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=100)

"""hexq-graph against the baseline solvers on the same input, in the same run."""

import json
import sys
import time
from functools import partial
from statistics import median

import numpy as np

import hexq_graph as hq
from benchmarks.speed import baselines, problems
from benchmarks.speed.baselines import solve_dijkstra, solve_gauss_seidel, solve_value_iteration
from benchmarks.speed.problems import build_random_cost_grid, build_random_graph, build_taxi
from benchmarks.speed.timing import format_duration, format_table, measure_time, run_python

HEADER = ["model", "hexq-graph", "baseline", "baseline time", "ratio", "target"]
DISCOUNT = 0.99
SMALL_TAXI, MEDIUM_TAXI, LARGE_TAXI = (20, 24, 8), (36, 46, 12), (50, 50, 20)  # rows, columns and stands
BASELINE_NAMES = {
    solve_dijkstra: "SciPy Dijkstra",
    solve_value_iteration: "SciPy value iteration",
    baselines.solve_quantecon: "quantecon",
    baselines.solve_storm: "Storm",
    solve_gauss_seidel: "numba Gauss-Seidel",
}


def solve_hexq(model, discount=None, solve=hq.decompose):
    return solve(hq.from_arrays(*model, discount=discount)).values().ravel()


def format_ratio(ratio):
    return f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.1f}x slower"


def format_row(name, hexq_times, baseline, baseline_times, target=None):
    """Return a table row of medians, from one time per model. `target` is the minimum speed-up, and may be below 1."""
    ratios = np.divide(baseline_times, hexq_times)
    result = format_ratio(ratio := median(ratios))
    if len(ratios) > 1:
        low, high = sorted(each if ratio >= 1 else 1 / each for each in (ratios.min(), ratios.max()))
        result += f" ({low:.1f} to {high:.1f})"
    target_text = "" if target is None else f"{target:g}x faster" if target >= 1 else f"at most {1 / target:g}x slower"
    target_text += " (**missed**)" * bool(target is not None and ratio < target)
    hexq_time, baseline_time = (format_duration(median(times)) for times in (hexq_times, baseline_times))
    return [name, hexq_time, baseline, baseline_time, result, target_text]


def measure_solvers(model, solvers, repeats=5):
    """Return the time of each solver on `model`, after checking that all of them return the same values."""
    times, values = zip(*(measure_time(partial(solve, model), repeats) for solve in solvers))
    for solve, actual in zip(solvers[1:], values[1:]):
        np.testing.assert_allclose(actual, values[0], rtol=0, atol=1e-6, err_msg=str(solve))
    return times


def compare_solvers(name, models, targets, repeats=5):
    """Yield one row per baseline. `targets` maps each baseline to its target."""
    for baseline in targets:
        baseline(build_taxi(5, 5, 4, 0.2 * (baseline is not solve_dijkstra)))  # Warm up imports and the JIT.
    hexq_times, *times = zip(*(measure_solvers(model, [solve_hexq, *targets], repeats) for model in models))
    for (baseline, target), baseline_times in zip(targets.items(), times):
        yield format_row(name, hexq_times, BASELINE_NAMES[baseline], baseline_times, target)


def iter_taxis(size, model_count, slip=0.0):
    return (build_taxi(*size, slip, seed) for seed in range(model_count))


def format_taxi_name(size, slip=0.0):
    rows, cols, stands = size
    return f"Taxi, {rows * cols * (stands + 1) * stands:,} states" + (f", slip {slip}" if slip else "")


def compare_from_arrays():
    def iter_rows():
        for size, target in ((SMALL_TAXI, 1.5), (MEDIUM_TAXI, 3), (LARGE_TAXI, 5)):
            yield from compare_solvers(format_taxi_name(size), iter_taxis(size, 5), {solve_dijkstra: target})
        yield from compare_solvers("200 x 200 rooms", [problems.build_rooms(200)] * 5, {solve_dijkstra: 2})
        yield from compare_solvers("Hanoi 12", [problems.build_hanoi(12)], {solve_dijkstra: None})
        for size, model_count, targets in (
            (LARGE_TAXI, 3, {baselines.solve_quantecon: 30}),
            (MEDIUM_TAXI, 1, dict.fromkeys([baselines.solve_storm, solve_gauss_seidel, solve_value_iteration])),
        ):
            yield from compare_solvers(format_taxi_name(size, 0.2), iter_taxis(size, model_count, 0.2), targets)

    return format_table(HEADER, iter_rows())


def compare_discounted():
    methods = {"vi": "quantecon value iteration", "mpi": "quantecon modified policy iteration"}
    solvers = [partial(solve_hexq, discount=DISCOUNT, solve=solve) for solve in (hq.decompose, hq.solve_flat)]
    solvers += [partial(baselines.solve_quantecon_discounted, discount=DISCOUNT, method=method) for method in methods]
    measure_solvers(build_taxi(8, 8, 4, 0.2), solvers, 1)  # Warm up imports and the JIT.

    def iter_rows():
        for slip in (0, 0.2):
            decompose_seconds, flat_seconds, *times = measure_solvers(build_taxi(*LARGE_TAXI, slip), solvers)
            baseline_seconds, baseline = min(zip(times, methods.values()))
            for name, seconds, target in (("decompose", decompose_seconds, 10), ("solve_flat", flat_seconds, 1)):
                yield format_row(f"`{name}`, slip {slip}", [seconds], baseline, [baseline_seconds], target)

    return format_table(HEADER, iter_rows())


def compare_unstructured():
    models = {
        "random-cost grid, 316 x 316": partial(build_random_cost_grid, 316, 0),
        "random-cost grid, 316 x 316, slip 0.2": partial(build_random_cost_grid, 316, 0.2),
        "random graph, 2 variables": partial(build_random_graph, (316, 316)),
        "random graph, 5 variables": partial(build_random_graph, (10,) * 5),
        "random graph, 2 variables, 1 state in 50 terminal": partial(build_random_graph, (316, 316), 50),
        "random graph, 2 variables, deterministic": partial(build_random_graph, (316, 316), probabilities=[1.0]),
        "lake with holes, 158 x 158, 4 goals, slip 0.2": partial(problems.build_lake, 158, 4, 0.2),
    }
    targets = {solve_value_iteration: 1 / 2}
    rows = (row for name, build in models.items() for row in compare_solvers(name, [build()], targets, repeats=2))
    return format_table(HEADER, rows)


def compare_from_step_function():
    def iter_rows():
        for slip, baseline in ((0, solve_dijkstra), (0.2, solve_gauss_seidel)):
            results = [json.loads(run_python("-m", __name__, slip, solve.__name__)) for solve in (solve_hexq, baseline)]
            name, (values, seconds, megabytes) = format_taxi_name(MEDIUM_TAXI, slip), zip(*results)
            assert abs(values[0] - values[1]) < 1e-6
            yield format_row(name, seconds[:1], f"dicts, then {BASELINE_NAMES[baseline]}", seconds[1:], 10)
            ratio = f"{megabytes[1] / megabytes[0]:.1f}x smaller"
            yield ["its peak memory", f"{megabytes[0]:,} MB", "the same", f"{megabytes[1]:,} MB", ratio, ""]
        hexq_seconds, _ = measure_time(lambda: hq.decompose(hq.domains.hanoi(50)))
        baseline_seconds, _ = measure_time(partial(solve_value_iteration, problems.build_hanoi(10)))
        yield format_row("Hanoi 50", [hexq_seconds], "SciPy value iteration on Hanoi 10", [baseline_seconds], 1)

    return format_table(HEADER, iter_rows())


def _measure_from_step_function(slip, solver_name):
    """Return one solver's value, seconds and peak megabytes. It runs in a separate process, to isolate its memory."""
    rows, cols, stands = MEDIUM_TAXI
    taxi = hq.domains.taxi(rows, cols, stands=stands, slip=slip)
    solve = solve_hexq if solver_name == "solve_hexq" else getattr(baselines, solver_name)
    solve(build_taxi(20, 20, 4, slip))
    start = time.perf_counter()
    if solver_name == "solve_hexq":
        h = hq.decompose(hq.MDP(taxi.variables, taxi.actions, taxi.step))
        value = h.value({name: values[0] for name, values in taxi.variables.items()})
    else:
        value = solve(baselines.tabulate_step_function(taxi.variables, taxi.actions, taxi.step))[0]
    seconds = time.perf_counter() - start
    with open("/proc/self/status") as status:  # getrusage would count the parent's peak too
        kilobytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return value, seconds, kilobytes // 1024


if __name__ == "__main__":
    print(json.dumps(_measure_from_step_function(float(sys.argv[1]), sys.argv[2])))

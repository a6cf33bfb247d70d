"""Measure the sample efficiency of the learners, and print the tables of docs/learning.md.

    python benchmarks/learning.py tune [PROBLEM ...]   search the baselines' settings; updates learning_tuned.json
    python benchmarks/learning.py solve [PROBLEM ...]  steps until solved
    python benchmarks/learning.py flat [MODEL ...]     steps until solved, of HEXQ and the flat model-based learner
    python benchmarks/learning.py time                 CPU time for ten times the model and the steps
    python benchmarks/learning.py race                 the paper's experiment; redraws the page's figures
    python benchmarks/learning.py exits                how often exactly the true exits are found
    python benchmarks/learning.py reuse                steps until a changed Taxi is solved, afresh and with reuse

Tuning uses seeds from 1000 on, and the others use seeds from 0 on. HEXQ is not tuned to any problem.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from joblib import Parallel, delayed

import hexq_graph as hq
import hexq_viz as viz

TUNED_SETTINGS_PATH = Path(__file__).with_name("learning_tuned.json")
IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "learning"
TUNING_SEED = 1000


class Problem(NamedTuple):
    """An environment, its learners, their step limit, and the values of `initial` to search."""

    make_source: Callable[[], Any]
    learners: list[str]
    limit: int
    initial: list[float]
    tuning_seeds: int = 3


MAIN_LEARNERS = ["hexq", "q-learning", "sweeping", "r-max"]
TAXI_LEARNERS = [name for name in hq.LEARNERS if name not in ("smdp-q-learning", "linear-sarsa")]
TAXI_INITIAL_VALUES = [0, 5, 10, 15, 18, 20, -5]
PROBLEMS = {
    "taxi": Problem(hq.domains.taxi, TAXI_LEARNERS, 300_000, TAXI_INITIAL_VALUES),
    "big-taxi": Problem(lambda: hq.domains.taxi(10, stands=8), MAIN_LEARNERS[:3], 3_000_000, [0, 10, 20, -10], 1),
    "rooms": Problem(lambda: hq.domains.rooms(5), MAIN_LEARNERS, 300_000, [0, -10, -20, -30]),
    "gym-taxi": Problem(lambda: gymnasium.make("Taxi-v4"), MAIN_LEARNERS, 300_000, TAXI_INITIAL_VALUES),
    "noisy-hanoi": Problem(lambda: hq.domains.noisy_hanoi(7), MAIN_LEARNERS[:2], 6_000_000, [0, -50], 1),
}

# The values to try. The search starts from the first of each; "initial" stands for the problem's own list.
TABULAR_SEARCH_SPACE = {"initial": [], "rate": [1, 0.5, 0.25], "discount": [1, 0.99, 0.9], "epsilon": [0, 0.1]}
SEARCH_SPACES: dict[str, dict[str, list[float]]] = {
    "q-learning": TABULAR_SEARCH_SPACE,
    "sarsa": {"trace": [0.2, 0.05, 0.5, 0.9], **TABULAR_SEARCH_SPACE},
    "phc": {"climb": [1, 0.5, 0.2], **TABULAR_SEARCH_SPACE},
    "monte-carlo": {"episode_limit": [50, 200], "rate": [0.1, 0.02], "discount": [0.9, 1], "epsilon": [0.3, 0.1]},
    "sweeping": {"initial": [], "discount": [1, 0.99], "epsilon": [0, 0.1]},
    "maxq": {"initial": [0, 5, -1, -2, -5, -10], "rate": [1, 0.5, 0.25], "epsilon": [0.1, 0, 0.2]},
    "hexq-random": {"rate": [1, 0.5], "epsilon": [0, 0.1]},
}


def make_random_mdp(seed: int, irregularity: float, noise: float, shape: tuple[int, int, int] = (6, 5, 4)) -> hq.MDP:
    """Return a model in which x follows a random graph, one pair advances y, one advances z, and one state is the goal.

    A fraction `irregularity` of the transitions of actions 1 and 2 instead jumps at random, with a random reward, and
    1 in 20 of those terminates. With probability `noise`, any action only advances x.
    """
    rng, size = np.random.default_rng(seed), (*shape, 3)
    is_irregular, is_terminal = rng.random(size) < irregularity, rng.random(size) < 0.05
    jumps, jump_lengths = rng.integers(shape, size=(*size, 3)), rng.integers(1, 4, size)
    rewards, next_x = -rng.integers(1, 4, size), rng.integers(shape[0], size=(shape[0], 3))
    next_x[:, 0] = np.roll(range(shape[0]), -1)
    y_pair, z_pair = ((index // 2, index % 2 + 1) for index in rng.permutation(2 * shape[0])[:2])
    goal = (*rng.integers(shape), 0)

    def step(state: dict[str, int], action: int) -> list[hq.Outcome]:
        x, y, z, _ = key = (state["x"], state["y"], state["z"], action)
        if action and is_irregular[key]:
            changes = dict(zip("xyz", jumps[key][: jump_lengths[key]].tolist()))
            outcome = hq.Outcome(changes, int(rewards[key]), done=bool(is_terminal[key]))
        else:
            exits = {y_pair: {"y": (y + 1) % shape[1]}, z_pair: {"z": (z + 1) % shape[2]}}
            outcome = hq.Outcome(exits.get((x, action), {"x": int(next_x[x, action])}), -1, done=key == goal)
        return [outcome._replace(probability=1 - noise), hq.Outcome({"x": int(next_x[x, 0])}, -1, noise)]

    return hq.MDP(dict(zip("xyz", map(range, shape))), range(3), step)


# By name: a function from the seed to the model, and the number of seeds.
FLAT_COMPARISON_MODELS: dict[str, tuple[Callable[[int], hq.MDP], int]] = {
    name: (partial(lambda make_mdp, _: make_mdp(), make_mdp), 1 if name == "fuel_taxi" else 5)
    for name, make_mdp in hq.domains.BUILT_IN.items()
} | {
    f"{name}-{percent}": (partial(make_random_mdp, irregularity=percent / 100, **options), seed_count)
    for name, options, seed_count in [
        ("deterministic", {"noise": 0}, 20),
        ("stochastic", {"noise": 0.2}, 10),
        ("large", {"noise": 0, "shape": (20, 10, 6)}, 5),
    ]
    for percent in (0, 3, 10, 100)
}


def get_step_limit(name: str, learner: str) -> int:
    """Return the step limit. Model-based learners take more time per step and need fewer steps."""
    return 150_000 if learner in ("hexq", "sweeping", "r-max") else PROBLEMS[name].limit


def make_env(name: str) -> gymnasium.Env:
    source = PROBLEMS[name].make_source()
    return hq.to_gymnasium(source) if isinstance(source, hq.MDP) else source


def count_steps(env: gymnasium.Env, learner: str, settings: dict[str, Any], seed: int, limit: int) -> float:
    """Return the steps until solved. A discount in `settings` affects only the learner, not the evaluation."""
    own_settings = dict(settings)
    episode_limit = own_settings.pop("episode_limit", None)
    return hq.steps_to_solve(env, {learner: own_settings}, seed=seed, limit=limit, episode_limit=episode_limit)


def tune_settings(name: str, learner: str) -> dict[str, float]:
    """Run two passes of coordinate descent over the settings, minimizing the steps on the tuning seeds."""
    problem, env = PROBLEMS[name], make_env(name)
    search_space = {setting: values or problem.initial for setting, values in SEARCH_SPACES[learner].items()}
    if learner == "sweeping":  # it explores only by optimism, so start from the largest value
        search_space["initial"] = sorted(search_space["initial"], reverse=True)
    elif name == "noisy-hanoi":  # each run takes millions of steps
        search_space |= {"rate": [1, 0.5], "discount": [1, 0.9], "epsilon": [0]}

    has_high_variance = learner in ("maxq", "sarsa") or (name, learner) == ("gym-taxi", "q-learning")
    seeds = problem.tuning_seeds + 4 * has_high_variance
    quartile_index = 3 * (seeds - 1) // 4

    def measure_upper_quartile(settings: dict[str, float], best_so_far: float) -> float:
        """Return the upper quartile of the steps, rounded down, or infinity once it exceeds `best_so_far`."""
        steps, limit = [], int(min(get_step_limit(name, learner), best_so_far))
        for seed in range(TUNING_SEED, TUNING_SEED + seeds):
            steps.append(count_steps(env, learner, settings, seed, limit))
            if steps.count(inf) >= seeds - quartile_index:
                return inf
        return sorted(steps)[quartile_index]

    best = {setting: values[0] for setting, values in search_space.items()}
    best_steps, evaluated = measure_upper_quartile(best, inf), [best]
    if name != "taxi" and (taxi_settings := json.loads(TUNED_SETTINGS_PATH.read_text())["taxi"][learner]) != best:
        evaluated.append(taxi_settings)  # The settings of the small Taxi may be a better starting point.
        if (steps := measure_upper_quartile(taxi_settings, best_steps)) < best_steps:
            best, best_steps = taxi_settings, steps
    for setting, values in [*search_space.items()] * 2:
        for value in values:
            if (settings := best | {setting: value}) not in evaluated:
                evaluated.append(settings)
                if (steps := measure_upper_quartile(settings, best_steps)) < best_steps:
                    best, best_steps = settings, steps
    print(f"{name}, {learner}: {best} takes {best_steps:,.0f} steps, the best of {len(evaluated)}", flush=True)
    return best


def iter_steps_to_solve_rows(name: str, learners: list[str], jobs: int, seed_count: int | None) -> Iterator[str]:
    env = make_env(name)
    for learner in learners:
        settings_key = learner.removeprefix("wolf-")  # WoLF-PHC has the settings of PHC
        settings = (
            json.loads(TUNED_SETTINGS_PATH.read_text())[name][settings_key] if settings_key in SEARCH_SPACES else {}
        )
        limit = get_step_limit(name, learner)
        steps = Parallel(jobs)(
            delayed(count_steps)(env, learner, settings, seed, limit) for seed in range(seed_count or 20)
        )
        low, median, high = (
            f"{quantile:,.0f}" if quantile < inf else f"over {limit:,}"
            for quantile in np.quantile(steps, [0, 0.5, 1], method="higher")
        )
        yield f"| {name} | {learner} | {median} | {low} to {high} | {np.isfinite(steps).sum()} of {len(steps)} |"


def compare_with_flat_learner(name: str, jobs: int, seed_count: int | None) -> str:
    """Return a table row: the median steps of HEXQ and of R-max, their ratio, and the number of unsolved runs."""
    make_mdp, default_seed_count = FLAT_COMPARISON_MODELS[name]
    seed_count = seed_count or default_seed_count
    limit = 200_000 if name == "fuel_taxi" else 30_000
    solve = partial(delayed(hq.steps_to_solve), limit=limit)
    hexq_steps, flat_steps = (
        Parallel(jobs)(solve(make_mdp(seed), learner, seed=seed) for seed in range(seed_count))
        for learner in ("hexq", "r-max")
    )
    hexq_median, flat_median = np.median(hexq_steps), np.median(flat_steps)
    cells = f"{hexq_median:,.0f} | {flat_median:,.0f} | {hexq_median / flat_median:.2f}"
    return f"| {name} | {seed_count} | {cells} | {hexq_steps.count(inf)} and {flat_steps.count(inf)} |"


def measure_time_growth(jobs: int) -> Iterator[str]:
    """Time `learn` on two models of each family, in this process. The steps are proportional to the states."""
    families = {
        "Taxi": (hq.domains.taxi(10), hq.domains.taxi(32), 4000),
        "Taxi with slip": (hq.domains.taxi(10, slip=0.2), hq.domains.taxi(32, slip=0.2), 4000),
        "Rooms": (hq.domains.rooms(4), hq.domains.rooms(13), 2000),
        "Hanoi": (hq.domains.hanoi(6), hq.domains.hanoi(8), 3000),
        "Random": (make_random_mdp(0, 0.03, 0, (20, 10, 6)), make_random_mdp(0, 0.03, 0, (40, 25, 12)), 4000),
    }
    hq.learn(hq.domains.taxi(slip=0.2), 500)  # Exclude the lazy imports.

    def measure_seconds(mdp: hq.MDP, steps: int, seed: int) -> float:
        start_time = time.process_time()
        hq.learn(mdp, steps, seed)
        return time.process_time() - start_time

    for name, (small_mdp, large_mdp, steps) in families.items():
        factor = large_mdp.space.size / small_mdp.space.size
        small = np.mean([measure_seconds(small_mdp, steps, seed) for seed in range(3)])
        large = measure_seconds(large_mdp, round(factor * steps), 0)
        cells = f"{small_mdp.space.size:,} | {steps:,} | {factor:.1f} | {small:.2f} | {large:.1f}"
        yield f"| {name} | {cells} | {large / small:.1f} |"


def run_paper_experiment(jobs: int) -> Iterator[str]:
    learners = ["hexq", "hexq-random", "q-learning"]
    paper_settings = {"rate": 0.25, "initial": 0, "epsilon": 0, "discount": 1}
    results = hq.run_trials(hq.domains.taxi(slip=0.2), learners, trials=20, episodes=600, jobs=jobs, **paper_settings)
    viz.draw(results).save(IMAGE_DIRECTORY / "race.png", dpi=150)
    viz.draw(hq.learn(hq.domains.taxi(), steps=2000)).save(IMAGE_DIRECTORY / "growth.png", dpi=130)
    yield str(results)
    for learner in learners:
        yield f"{learner}: {results.curve(learner, cumulative=True).mean[39]:,.0f} steps in the first 40 episodes"
    for learner in learners[:2]:
        slower = results.curve(learner, window=9).mean >= results.curve("q-learning", window=9).mean
        crossover, break_even = np.flatnonzero(slower).max(initial=-1) + 2, results.break_even(learner, "q-learning")
        yield f"{learner} has fewer steps from episode {crossover}, and breaks even at {break_even}"


def measure_exit_recovery(jobs: int) -> Iterator[str]:
    def get_exit_keys(hierarchy: hq.Hierarchy) -> list[set[Any]]:
        return [{pair.key for pair in level.exits} for level in hierarchy.levels]

    def learn_exit_keys(mdp: hq.MDP, seed: int) -> list[set[Any]]:
        return get_exit_keys(hq.learn(hq.to_gymnasium(mdp), steps=5000, seed=seed).hierarchy)

    for slip in (0, 0.2):
        mdp = hq.domains.taxi(slip=slip)
        runs = Parallel(jobs)(delayed(learn_exit_keys)(mdp, seed) for seed in range(20))
        yield f"Taxi with slip {slip}, 5,000 steps: true exits in {runs.count(get_exit_keys(hq.decompose(mdp)))} of 20"


def measure_reuse(jobs: int) -> Iterator[str]:
    """Learn one 10 x 10 Taxi, then solve three changed tasks with and without its hierarchy."""

    def list_walls(rows: range, col: int) -> list[tuple[int, int]]:
        return [(10 * row + col, 10 * row + col + 1) for row in rows]

    original = {"rows": 10, "stands": [0, 9, 90, 99], "walls": list_walls(range(4), 2) + list_walls(range(6, 10), 6)}
    changes = {
        "other rewards": {"move": -2, "wrong_pickup": -5, "delivery": 50},
        "one more stand": {"stands": [0, 9, 90, 99, 45]},
        "moved walls": {"walls": list_walls(range(5), 5) + list_walls(range(7, 10), 3)},
    }
    hierarchy = hq.learn(hq.domains.taxi(**original), steps=5000, seed=TUNING_SEED).hierarchy
    for name, change in changes.items():
        solve = partial(delayed(hq.steps_to_solve), hq.domains.taxi(**original | change), limit=20_000)
        afresh, reused = (
            Parallel(jobs)(solve(seed=seed, reuse=reuse) for seed in range(5)) for reuse in (None, hierarchy)
        )
        cells = [f"{np.median(steps):,.0f} ({min(steps):,}–{max(steps):,})" for steps in (afresh, reused)]
        yield f"| {name} | {' | '.join(cells)} | {np.median(reused) / np.median(afresh):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["tune", "solve", "flat", "time", "race", "exits", "reuse"])
    parser.add_argument(
        "problems",
        nargs="*",
        metavar="PROBLEM",
        help=f"by default all: {', '.join(PROBLEMS)}; or for flat, {', '.join(FLAT_COMPARISON_MODELS)}",
    )
    parser.add_argument("--only", nargs="+", metavar="LEARNER", choices=list(hq.LEARNERS), default=hq.LEARNERS)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--seeds", type=int, help="the number of seeds, for solve and flat")
    args = parser.parse_args()
    experiments = {
        "time": measure_time_growth,
        "race": run_paper_experiment,
        "exits": measure_exit_recovery,
        "reuse": measure_reuse,
    }
    if args.task in experiments:
        for line in experiments[args.task](args.jobs):
            print(line, flush=True)
        return
    if args.task == "flat":
        for name in args.problems or FLAT_COMPARISON_MODELS:
            print(compare_with_flat_learner(name, args.jobs, args.seeds), flush=True)
        return
    for name in args.problems or PROBLEMS:
        learners = [learner for learner in PROBLEMS[name].learners if learner in args.only]
        if args.task == "solve":
            for row in iter_steps_to_solve_rows(name, learners, args.jobs, args.seeds):
                print(row, flush=True)
            continue
        for learner in filter(SEARCH_SPACES.__contains__, learners):
            best, tuned = tune_settings(name, learner), json.loads(TUNED_SETTINGS_PATH.read_text())
            tuned.setdefault(name, {})[learner] = best
            TUNED_SETTINGS_PATH.write_text(json.dumps(tuned, indent=2) + "\n")


if __name__ == "__main__":
    main()

"""Measure SMDP Q-learning with each method's options, and print the table of docs/subgoals.md.

Usage: python benchmarks/subgoals.py

Each method gets the learning rate that is best for it on separate seeds. The script also redraws the page's figure.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

import hexq_graph as hq
import hexq_viz as viz
from hexq_graph.domains.four_rooms import MAP

FIGURE_PATH = Path(__file__).parent.parent / "docs" / "subgoals.png"
RATES, EPSILON = (0.125, 0.5, 1.0), 0.1
TRIAL_COUNT, TUNING_TRIAL_COUNT, TUNING_SEED = 20, 5, 1000


def make_sparse_task(mdp: hq.MDP) -> hq.MDP:
    """Return `mdp` with reward 1 at the end of an episode, 0 elsewhere, and a discount of 0.9."""
    cases = replace(mdp.cases, reward=mdp.cases.done * 1.0)
    return hq.MDP.from_cases(mdp.states, cases, mdp.starts, discount=0.9, name=mdp.name, hints=mdp.hints)


def measure_total_steps(comparison: hq.SubgoalComparison, episodes: int, equal_counts: bool) -> dict[str, str]:
    """Return each learner's mean total steps and its standard error."""
    arguments = {"equal_counts": equal_counts, "episodes": episodes, "epsilon": EPSILON, "jobs": 1}
    tuning = {
        rate: comparison.run_trials(trials=TUNING_TRIAL_COUNT, seed=TUNING_SEED, rate=rate, **arguments)
        for rate in RATES
    }
    cells = {}
    for label in tuning[RATES[0]].scores:
        _, rate = min((trials.table(label).sum(), rate) for rate, trials in tuning.items())
        options = comparison.get_options(label, equal_counts=equal_counts) if label in comparison.results else []
        trials = hq.run_trials(
            comparison.graph.mdp,
            {"smdp-q-learning": {"options": options, "rate": rate, "epsilon": EPSILON}},
            trials=TRIAL_COUNT,
            episodes=episodes,
            jobs=1,
        )
        totals = trials.table("smdp-q-learning").sum(axis=1) / 1000
        cells[label] = f"{totals.mean():.1f} ± {totals.std(ddof=1) / np.sqrt(TRIAL_COUNT):.1f}"
    return cells


if __name__ == "__main__":
    domains = hq.domains
    viz.draw(hq.compare_subgoals(domains.four_rooms()), width="6.9in", font_size=8).save(FIGURE_PATH, dpi=150)
    central_goal = hq.from_maze(MAP.replace("G", "."), goal=(9, 9))
    problems = [
        ("Four rooms, sparse", make_sparse_task(domains.four_rooms()), 1, 50),
        ("Four rooms, sparse, goal at (9, 9)", make_sparse_task(central_goal), 1, 50),
        ("Four rooms, -1 per step", domains.four_rooms(), 1, 50),
        ("Hanoi 4, sparse, level 3", make_sparse_task(domains.hanoi(4)), 3, 5),
        ("Hanoi 4, -1 per step, level 3", domains.hanoi(4), 3, 50),
        ("Taxi", domains.taxi(), 1, 200),
    ]
    rows = []
    for name, mdp, level, episode_count in problems:
        result = hq.compare_subgoals(mdp, level=level)
        all_counts = "all: " + ", ".join(str(len(method.options)) for method in result.results.values())
        for is_equal, counts in ((True, f"{result.option_count} each"), (False, all_counts)):
            row = {"Task": name, "Episodes": episode_count, "Options": counts}
            rows.append(row | measure_total_steps(result, episode_count, is_equal))
    print(tabulate(rows, "keys", tablefmt="github"))

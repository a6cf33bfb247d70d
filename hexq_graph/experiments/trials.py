"""Learning curves: run several independent trials of each learner, and aggregate their episodes."""

import csv
import io
from collections.abc import Hashable, Iterable
from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from uuid import UUID, uuid4

import numpy as np
lazy from joblib import Parallel, delayed
lazy from tabulate import tabulate

from hexq_graph.decomposition.ordering import Order
from hexq_graph.envs.description import Variables
from hexq_graph.envs.mdp_env import ModelEnv
from hexq_graph.learning.registry import Learners, assign_settings, make_agent
from hexq_graph.learning.runner import EnvOrModel, EpisodeRunner, Score
from hexq_graph.utils.arrays import FloatArray
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice, check_integer, check_limit

type Measure = Literal["steps", "reward", "seconds"]
MEASURES: tuple[Measure, ...] = ("steps", "reward", "seconds")
_MAX_EPISODES = 100_000_000
_EPISODE_LIMIT = 10_000
_BOOTSTRAP_RESAMPLES = 1000
_BOOTSTRAP_CHUNK_SIZE = 2000  # Episodes per chunk, which bounds the memory of the resamples.


class Curve(NamedTuple):
    """A learning curve. Each array has one element per episode.

    Attributes
    ----------
    mean : numpy.ndarray
        The mean over the trials.
    low, high : numpy.ndarray
        The bounds of its 95% percentile bootstrap interval, or NaN if there is only one trial.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> curve = run_trials(hanoi(2), "q-learning", trials=3, episodes=5, jobs=1).curve("q-learning")
    >>> curve.mean.shape, bool((curve.low <= curve.high).all())
    ((5,), True)
    """

    mean: FloatArray
    low: FloatArray
    high: FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class Trials(Displayable):
    """The result of `run_trials`. Print it for a table.

    Attributes
    ----------
    name : str
        The name of the environment.
    scores : dict of str to numpy.ndarray
        For each learner, an array of shape (trials, episodes, fields of `Score`).
    interrupted : bool
        Whether Ctrl-C stopped the run. If so, `scores` has only the completed trials.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> results = run_trials(hanoi(2), "q-learning", trials=2, episodes=5, jobs=1)
    >>> results.table("q-learning", "reward").shape, results.interrupted
    ((2, 5), False)
    """

    name: str
    scores: dict[str, FloatArray]
    interrupted: bool = False

    def table(self, learner: str, measure: Measure = "steps") -> FloatArray:
        """Return "steps", "reward" or "seconds" as an array of shape (trials, episodes)."""
        check_choice("learner", learner, self.scores)
        check_choice("measure", measure, MEASURES)
        return self.scores[learner][:, :, Score._fields.index(measure)]

    def curve(self, learner: str, measure: Measure = "steps", *, cumulative: bool = False, window: int = 1) -> Curve:
        """Return the learning curve of `measure`, or of its running total if `cumulative` is true.

        Each trial is first smoothed by a centred moving average of `window` episodes. Near the start, where the curve
        is steepest, the window is limited to a third of the episode number.
        """
        table = self.table(learner, measure)
        table = table.cumsum(axis=1) if cumulative else _compute_moving_average(table, check_integer("window", window))
        return Curve(table.mean(axis=0), *_compute_confidence_interval(table))

    def break_even(self, learner: str, baseline: str) -> int | None:
        """Return the episode from which the total steps of `learner` never exceed those of `baseline`, or None."""
        has_fewer_steps = self.table(learner).mean(axis=0).cumsum() <= self.table(baseline).mean(axis=0).cumsum()
        return int(np.flatnonzero(~has_fewer_steps).max(initial=-1)) + 2 if has_fewer_steps[-1] else None

    def csv(self) -> str:
        """Return CSV text with each learner's mean steps, reward and seconds per episode, and their intervals."""
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        curve_names = [name + suffix for name in MEASURES for suffix in ("", "_low", "_high")]
        writer.writerow(["learner", "episode", "trials", *curve_names, "ended"])
        for learner, scores in self.scores.items():
            columns = [column for measure in MEASURES for column in self.curve(learner, measure)]
            for episode, row in enumerate(zip(*columns, scores[:, :, -1].mean(axis=0)), 1):
                writer.writerow([learner, episode, len(scores), *("" if np.isnan(x) else f"{x:.8g}" for x in row)])
        return buffer.getvalue()

    def __str__(self) -> str:
        if not self.scores:
            return f"{self.name}: no trial was completed"
        episodes = next(iter(self.scores.values())).shape[1]
        final_count, rows = max(episodes // 10, 1), []
        for learner, scores in self.scores.items():
            steps, _, seconds, terminations = scores.sum(axis=1).mean(axis=0)
            final_steps, final_reward, _, _ = scores[:, -final_count:].mean(axis=(0, 1))
            rows.append((learner, len(scores), steps, final_steps, final_reward, 1 - terminations / episodes, seconds))
        headers = ("learner", "trials", "total steps", "final steps", "final reward", "truncated", "seconds")
        table = tabulate(rows, headers, tablefmt="plain", floatfmt=("", "", ",.0f", ",.1f", ",.2f", ".1%", ".2f"))
        title = f"{self.name}: means per trial of {format_count(episodes, 'episode')}"
        return f"{title}; final values are per episode, over the last {final_count:,}\n\n{table}"

    def __repr__(self) -> str:
        return f"<trials on {self.name}: {', '.join(self.scores)}>"


def run_trials(
    env: EnvOrModel,
    learners: Learners = ("hexq", "q-learning"),
    *,
    trials: int = 10,
    episodes: int = 500,
    seed: int = 0,
    episode_limit: int | None = None,
    variables: Variables | None = None,
    actions: Iterable[Hashable] | None = None,
    order: Order | None = None,
    discount: float | None = None,
    jobs: int = -1,
    **settings: Any,
) -> Trials:
    """Run independent trials of each learner, and record the statistics of every episode.

    Trial i has the seed ``seed + i`` and its own copy of the environment, so only the CPU times depend on the
    workers. The trials run through joblib: inside ``joblib.parallel_config(backend="dask")``, on a Dask cluster.
    After Ctrl-C, the completed trials are returned.

    Parameters
    ----------
    env : gymnasium.Env or MDP
        An environment, or a model to simulate.
    learners : iterable of str or mapping
        Keys of `LEARNERS`, or a mapping from each key to the settings of that learner. To run one learner with
        several settings, use any labels as keys, and add ``"learner": name`` to the settings.
    trials : int
        The number of trials per learner.
    episodes : int
        The number of episodes per trial.
    seed : int
        The seed of the first trial.
    episode_limit : int, optional
        The number of steps after which an episode is truncated. By default 10,000, or as in `learn` for a model that
        has no terminal transition.
    variables, actions, order : optional
        As in `learn`. `order` applies to the two HEXQ learners.
    discount : float, optional
        The discount factor of each learner that has none in its own settings. By default, the model's.
    jobs : int
        The number of parallel trials, or -1 for one per core.
    **settings : float
        Any of `Settings`, for each learner that reads it. A setting that affects no learner raises `ModelError`.

    Returns
    -------
    Trials
        The statistics of each learner, trial and episode.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> results = run_trials(hanoi(4), ["hexq", "q-learning"], trials=2, episodes=30, jobs=1)
    >>> results.table("hexq").shape, results.break_even("hexq", "q-learning") < 10
    ((2, 30), True)
    """
    trials, episodes = check_integer("trials", trials), check_integer("episodes", episodes)
    runner = EpisodeRunner(env, seed, variables, actions, discount)
    is_continuing = runner.mdp is not None and not runner.mdp.cases.done.any()
    default_limit = int(min(runner.horizon, _EPISODE_LIMIT)) if is_continuing else _EPISODE_LIMIT
    limit = check_integer("episode_limit", default_limit if episode_limit is None else episode_limit)
    if jobs != -1:
        jobs = check_integer("jobs", jobs)
    assigned = assign_settings(learners, settings, discount)
    if order is not None and not any(name in ("hexq", "hexq-random") for name, _ in assigned.values()):
        raise ModelError(f"order={order!r} has no effect on {', '.join(assigned)}: it applies to hexq, hexq-random")
    check_limit(len(assigned) * trials * episodes, _MAX_EPISODES, "total episodes", "run fewer trials at a time")
    for name, learner_settings in assigned.values():
        make_agent(name, runner, learner_settings, order)  # Validate the settings before the first trial starts.

    config = _TrialConfig(runner.env, variables, runner.space.actions, order, runner.discount, episodes, limit)
    seeds = range(runner.seed, runner.seed + trials)
    tasks = (delayed(config.run_trial)(name, *assigned[name], trial_seed) for trial_seed in seeds for name in assigned)
    completed: dict[str, dict[int, FloatArray]] = {name: {} for name in assigned}
    interrupted = False
    try:
        results = Parallel(jobs, return_as="generator_unordered", batch_size=1)(tasks)
        for _, (name, trial_seed, scores) in zip(
            track_progress(range(trials * len(assigned)), "Trials", "trials"), results
        ):
            completed[name][trial_seed] = scores
    except KeyboardInterrupt:
        interrupted = True
    finally:
        _get_process_cache.cache_clear()
    stacked = {
        name: np.stack([by_seed[key] for key in sorted(by_seed)]) for name, by_seed in completed.items() if by_seed
    }
    return Trials(runner.name, stacked, interrupted)


@dataclass(frozen=True, eq=False)
class _TrialConfig:
    """The arguments that all trials share."""

    env: EnvOrModel
    variables: Variables | None
    actions: tuple[Hashable, ...]
    order: Order | None
    discount: float
    episodes: int
    episode_limit: int
    run_id: UUID = field(default_factory=uuid4)

    def run_trial(self, label: str, learner: str, settings: dict[str, Any], seed: int) -> tuple[str, int, FloatArray]:
        # The trials of one process use shallow copies of one `ModelEnv`, so they share its cached transitions.
        env = _get_process_cache(self.run_id).setdefault("env", self.env)
        env = copy(env) if type(env) is ModelEnv else deepcopy(env)
        runner = EpisodeRunner(env, seed, self.variables, self.actions, self.discount)
        agent = make_agent(learner, runner, settings, self.order)
        runner.run_episodes(agent.run_episode, max_episodes=self.episodes, episode_limit=self.episode_limit)
        return label, seed, np.array(runner.episodes, dtype=float)


@lru_cache(maxsize=1)
def _get_process_cache(run_id: UUID) -> dict[str, EnvOrModel]:
    """Return the objects that this process keeps between the trials of the run `run_id`."""
    return {}


def _compute_confidence_interval(table: FloatArray) -> FloatArray:
    """Return the 95% bootstrap interval of each column's mean as 2 rows, or NaN for a single trial."""
    if len(table) == 1:
        return np.full((2, table.shape[1]), np.nan)
    # A resample is a count for each trial, so all means are one product. Importing scipy.stats takes longer than this.
    trial_count = len(table)
    counts = np.random.default_rng(0).multinomial(trial_count, [1 / trial_count] * trial_count, _BOOTSTRAP_RESAMPLES)
    chunks = np.array_split(table, table.shape[1] // _BOOTSTRAP_CHUNK_SIZE + 1, axis=1)
    return np.hstack([np.quantile(chunk.T @ counts.T / trial_count, [0.025, 0.975], axis=1) for chunk in chunks])


def _compute_moving_average(table: FloatArray, window: int) -> FloatArray:
    episodes = np.arange(table.shape[1])
    half_width = np.minimum(window // 2, episodes // 6)
    start, stop = episodes - half_width, np.minimum(episodes + half_width + 1, len(episodes))
    cumulative_sums = np.pad(table.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.where(half_width > 0, (cumulative_sums[:, stop] - cumulative_sums[:, start]) / (stop - start), table)

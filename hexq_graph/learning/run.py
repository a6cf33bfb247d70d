"""Learn a hierarchy from an environment: `learn`, and the `Run` that it returns."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Literal

from hexq_graph.analysis.evidence import Evidence, compute_evidence
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.decomposition.ordering import Order
from hexq_graph.envs.description import Variables
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.learning.hexq.base import HexqAgent, Stage
from hexq_graph.learning.registry import make_agent
from hexq_graph.learning.runner import EnvOrModel, EpisodeRunner, Score
from hexq_graph.learning.stages import StageRecorder
from hexq_graph.solver.flat import solve_flat
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.progress import track_progress
from hexq_graph.utils.validation import check_choice, check_integer

_LEARNER_BY_EXPLORATION = {"directed": "hexq", "random": "hexq-random"}


class Run(Displayable):
    """The result of `learn`. Print it for a summary.

    Attributes
    ----------
    hierarchy : Hierarchy
        The hierarchy of the model estimated from all steps.
    steps : int
        The number of steps taken.
    episodes : list of Score
        The statistics of each completed episode.
    stages : list of Stage
        The hierarchy after each change of its exits, and at the end. There are at most 65.
    toll : float
        The penalty subtracted from each non-terminal reward. It is 0 unless the estimated model has a
        positive-reward cycle.

    Examples
    --------
    >>> from hexq_graph.domains import hanoi
    >>> run = learn(hanoi(2), steps=200)
    >>> run.steps, run.hierarchy.order, run.toll
    (200, ['disc1', 'disc2'], 0.0)
    """

    def __init__(self, agent: HexqAgent, stages: list[Stage]) -> None:
        self.hierarchy: Hierarchy = stages[-1].hierarchy
        self.steps: int = agent.runner.step_count
        self.episodes: list[Score] = agent.runner.episodes
        self.stages: list[Stage] = stages
        self.toll: float = stages[-1].toll
        self._description = agent.runner.description
        self._policy = agent.build_model_policy()

    def action(self, observation: Any) -> int:
        """Return the greedy action for `observation`, in the form that ``env.step`` takes.

        Where the hierarchy has no policy that terminates with probability 1, the action leads towards the nearest
        observed terminal transition. If none is reachable, it is the least sampled action.
        """
        space = self._description.space
        codes = tuple(space.encode_state(self._description.state(observation)))
        return self._description.action(space.actions[self._policy(codes)])

    @cached_property
    def evidence(self) -> dict[Pair, Evidence]:
        """The sample counts of each pair of each level. A pair without samples is not in the hierarchy."""
        return compute_evidence(self.hierarchy)

    def __str__(self) -> str:
        lines = [
            f"Learned from {format_count(self.steps, 'step')} and {format_count(len(self.episodes), 'episode')}.",
            "",
        ]
        lines += [str(self.hierarchy), "", "Evidence:"]
        for level in self.hierarchy.levels:
            if evidence := [self.evidence[pair] for pair in level.pairs]:
                coverage = sum(pair.contexts for pair in evidence) / (len(evidence) * evidence[0].possible_contexts)
                line = f"  level {level.number}: {format_count(len(evidence), 'pair')}"
                line += f", sampled {min(evidence).tries:,} to {max(evidence).tries:,} times"
                lines.append(line if level.is_top else f"{line}, in {coverage:.0%} of their contexts")
        if self.toll:
            lines += ["", f"The estimated model has a positive-reward cycle, so the step penalty is {self.toll:.3g}."]
        return "\n".join(lines)

    def __repr__(self) -> str:
        exits = format_count(sum(len(level.exits) for level in self.hierarchy.levels), "exit")
        return f"<run on {self.hierarchy.mdp.name}: {format_count(self.steps, 'step')}, {exits} found>"


def learn(
    env: EnvOrModel,
    steps: int = 10_000,
    seed: int = 0,
    *,
    exploration: Literal["directed", "random"] = "directed",
    variables: Variables | None = None,
    actions: Iterable[Hashable] | None = None,
    order: Order | None = None,
    discount: float | None = None,
    reuse: Hierarchy | None = None,
    **settings: Any,
) -> Run:
    """Learn the HEXQ hierarchy of an environment, using only its ``reset`` and ``step`` methods.

    Parameters
    ----------
    env : gymnasium.Env or MDP
        An environment with discrete variables, or a model to simulate.
    steps : int
        The number of steps to take.
    seed : int
        The seed of the environment and the agent.
    exploration : {"directed", "random"}
        "directed" navigates to the least sampled pairs. "random" is the method of Hengst (2002).
    variables : sequence or mapping, optional
        The names of the observation's variables, or the names and sizes that split a Discrete observation.
    actions : iterable, optional
        The name of each action.
    order : sequence, optional
        The variable order, as in `decompose`. By default it is computed from the observed change rates.
    discount : float, optional
        The discount factor, in (0, 1]. By default, the model's, or 1 for an environment. Below 1, the task need not
        end: an episode is truncated after ``10 / (1 - discount)`` steps, from 100 to 10,000.
    reuse : Hierarchy, optional
        A solved, learned or loaded hierarchy of an earlier version of the task, with the same variables. Directed
        exploration assumes its order and its pairs, and samples again those that an observation puts in doubt.
    **settings : float
        ``error_rate`` and, for random exploration, ``rate``, ``epsilon``, ``decay`` and ``initial``. See `Settings`.

    Returns
    -------
    Run
        The hierarchy, its greedy policy and the history of the run.

    Raises
    ------
    ModelError
        If a setting has no effect, or if all observations are deterministic and contain a positive-reward cycle.

    Examples
    --------
    >>> from hexq_graph import domains, to_gymnasium
    >>> run = learn(to_gymnasium(domains.taxi()), steps=3000, seed=0)
    >>> h = run.hierarchy
    >>> h.order, [len(level.exits) for level in h.levels], str(h.optimality)
    (['taxi', 'passenger', 'destination'], [8, 4, 0], 'estimated')
    >>> h.value({"taxi": 12, "passenger": 0, "destination": 4})
    7.0
    """
    check_choice("exploration", exploration, _LEARNER_BY_EXPLORATION)
    steps, runner = check_integer("steps", steps), EpisodeRunner(env, seed, variables, actions, discount)
    settings |= {} if reuse is None else {"reuse": reuse}
    agent = make_agent(_LEARNER_BY_EXPLORATION[exploration], runner, settings, order)
    assert isinstance(agent, HexqAgent)
    recorder, progress = StageRecorder(agent), track_progress(range(steps), f"Learning {runner.name}", "steps")

    def record_progress() -> int:
        recorder.record_if_due()
        next(progress, None)
        return runner.step_count + 1

    runner.run_episodes(agent.run_episode, max_steps=steps, episode_limit=runner.horizon, callback=record_progress)
    run = Run(agent, recorder.build_all_stages())
    if run.toll and not agent.experience.is_stochastic:
        agent.experience.prior = None
        solve_flat(agent.experience.estimate_mdp())  # The cycle is no sampling error: raise the error that names it.
    return run

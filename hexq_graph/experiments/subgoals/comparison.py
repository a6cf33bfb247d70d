"""`compare_subgoals` and its result."""

from dataclasses import dataclass
from typing import Any

lazy from tabulate import tabulate

from hexq_graph.api.decompose import decompose
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.experiments.subgoals.methods import (
    MethodResult,
    find_betweenness_subgoals,
    find_eigenoption_subgoals,
    find_exit_subgoals,
    find_louvain_subgoals,
)
from hexq_graph.experiments.subgoals.state_graph import StateGraph
from hexq_graph.experiments.subgoals.tabular_option import TabularOption
from hexq_graph.experiments.trials import Trials, run_trials
from hexq_graph.hierarchy.lookup import find_level
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.display import Displayable
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.formatting import format_count
from hexq_graph.utils.validation import check_choice, check_integer


@dataclass(frozen=True, eq=False, repr=False)
class SubgoalComparison(Displayable):
    """The result of `compare_subgoals`. Print it for a table, or draw it for one panel per method.

    Attributes
    ----------
    graph : StateGraph
        The graph of the reachable states.
    results : dict of str to MethodResult
        What "hexq", "betweenness", "louvain" and "eigenoptions" find.
    option_count : int
        The number of options that each method gets in `run_trials`. A method that finds none is omitted there.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> comparison = compare_subgoals(hq.domains.four_rooms())
    >>> len(comparison.get_subgoals("betweenness")), comparison.count_overlap("betweenness", "hexq")
    (8, 8)
    """

    graph: StateGraph
    results: dict[str, MethodResult]
    option_count: int

    def get_subgoals(self, method: str) -> list[dict[str, Any]]:
        """Return all the states that `method` selects as subgoals."""
        return [dict(self.graph.states[node]) for node in self._get_result(method).subgoal_nodes]

    def get_options(self, method: str, *, equal_counts: bool = True) -> list[TabularOption]:
        """Return the first `option_count` options of `method`, or all of them if `equal_counts` is false."""
        return self._get_result(method).options[: self.option_count if equal_counts else None]

    def count_overlap(self, method: str, other: str, distance: int = 0) -> int:
        """Count the subgoals of `method` that are within `distance` edges of a subgoal of `other`."""
        distance = check_integer("distance", distance, minimum=0)
        nearby_nodes = self.graph.find_nearby_nodes(self._get_result(other).subgoal_nodes, distance)
        return len(nearby_nodes.intersection(self._get_result(method).subgoal_nodes))

    def run_trials(self, *, equal_counts: bool = True, **arguments: Any) -> Trials:
        """Run SMDP Q-learning with each method's options, and with none under the label "no options".

        Every learner has the primitive actions, the same settings and the same seeds. The options' policies are
        given, so the steps that would be needed to discover and learn them are not counted.

        Parameters
        ----------
        equal_counts
            Whether each method gets `option_count` options. Otherwise it gets all that it found.
        **arguments
            Those of `hexq_graph.run_trials`, such as `trials`, `episodes`, `seed`, `jobs` and `rate`.
        """
        learners = {
            method: {"learner": "smdp-q-learning", "options": options}
            for method in self.results
            if (options := self.get_options(method, equal_counts=equal_counts))
        }
        baseline: dict[str, Any] = {"learner": "smdp-q-learning", "options": []}
        return run_trials(self.graph.mdp, learners | {"no options": baseline}, **arguments)

    def format_table(self) -> tuple[list[str], list[list[str]], str]:
        """Return the header, the rows and the caption of the table of counts and overlap."""
        rows = []
        for method, result in self.results.items():
            overlaps = [
                f"{self.count_overlap(method, other)} ({self.count_overlap(method, other, 1)})" * (other != method)
                for other in self.results
            ]
            rows.append([method, str(len(result.subgoal_nodes)), str(len(result.options)), *overlaps])
        caption = (
            "Under each method: how many of the row's subgoals it shares (or has within one step).\n"
            f"At equal counts, each method gets {format_count(self.option_count, 'option')}."
        )
        return ["method", "subgoals", "options", *self.results], rows, caption

    def _get_result(self, method: str) -> MethodResult:
        check_choice("method", method, self.results)
        return self.results[method]

    def __str__(self) -> str:
        header, rows, caption = self.format_table()
        table = tabulate(rows, header, tablefmt="plain", colalign=["left"] + ["right"] * (len(header) - 1))
        title = f"{self.graph.mdp.name}: subgoals among {format_count(len(self.graph.states), 'state')}"
        return f"{title}\n\n{table}\n\n{caption}"

    def __repr__(self) -> str:
        return f"<subgoals of {self.graph.mdp.name}: {', '.join(self.results)}>"


def compare_subgoals(
    model: MDP | Hierarchy, *, level: int = 1, option_count: int | None = None, seed: int = 0
) -> SubgoalComparison:
    """Find HEXQ's exits, betweenness peaks, Louvain boundaries and eigenoptions on one state graph.

    Parameters
    ----------
    model
        A model with at most 10,000 reachable states and 100,000 edges between them, or its hierarchy.
    level
        The level whose exits and sub-MDPs represent HEXQ.
    option_count
        The number of options per method. By default, the largest that every method can supply.
    seed
        The seed of the Louvain method.

    Returns
    -------
    SubgoalComparison
        Its subgoals and options. `SubgoalComparison.run_trials` gives the learning curves.

    Raises
    ------
    ModelError
        If `level` is the top level, which has no exits, or if a method finds fewer than `option_count` options.
    LimitError
        If the model is too large.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> comparison = compare_subgoals(hq.domains.four_rooms())
    >>> comparison, comparison.option_count
    (<subgoals of Four rooms: hexq, betweenness, louvain, eigenoptions>, 8)
    """
    if not isinstance(model, MDP | Hierarchy):
        raise ModelError(
            f"model must be an MDP or a Hierarchy, not {type(model).__name__}; hq.read reads other sources"
        )
    seed = check_integer("seed", seed, minimum=0)
    requested_count = None if option_count is None else check_integer("option_count", option_count)
    graph = StateGraph(model if isinstance(model, MDP) else model.mdp)
    hierarchy = decompose(model) if isinstance(model, MDP) else model
    exit_level = find_level(hierarchy, level)
    if exit_level.is_top:
        advice = "use a lower level" if exit_level.below else "hq.discover_variables finds variables for more levels"
        raise ModelError(f"level={level!r} is the top level of {graph.mdp.name}, which has no exits; {advice}")

    results = {"hexq": find_exit_subgoals(graph, exit_level), "betweenness": find_betweenness_subgoals(graph)}
    target_count = requested_count or _find_common_count(results) or 2
    results["louvain"] = find_louvain_subgoals(graph, target_count, seed)
    results["eigenoptions"] = find_eigenoption_subgoals(graph, target_count)
    common_count = min(target_count, _find_common_count(results))
    if requested_count is not None and common_count < requested_count:
        counts = ", ".join(f"{method} {len(result.options)}" for method, result in results.items())
        raise ModelError(f"option_count={option_count!r} exceeds the number of options that a method finds: {counts}")
    return SubgoalComparison(graph, results, common_count)


def _find_common_count(results: dict[str, MethodResult]) -> int:
    """Return the smallest positive number of options among `results`, or 0 if no method has an option."""
    return min((len(result.options) for result in results.values() if result.options), default=0)

"""A solved HEXQ hierarchy: the result of `decompose`."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, overload

lazy import gymnasium

from hexq_graph.analysis.statistics import Statistics, compute_statistics
from hexq_graph.analysis.summary import Summary, build_summary
from hexq_graph.hierarchy.base import BaseHierarchy
from hexq_graph.hierarchy.lookup import find_level, find_prefix, find_state
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.model.space import State
from hexq_graph.utils.exceptions import ModelError
lazy from hexq_graph.analysis.evidence import Evidence, compute_evidence
lazy from hexq_graph.api.serialization import save_hierarchy
lazy from hexq_graph.envs.description import EnvDescription, describe_env
lazy from hexq_graph.envs.observation_option import ObservationOption
lazy from hexq_graph.exercises.grading import check_entries, check_exits, check_regions
lazy from hexq_graph.exercises.marking import Marking
lazy from hexq_graph.exercises.values import check_value
lazy from hexq_graph.explain.base import Explanation
lazy from hexq_graph.explain.entries import EntryExplanation, explain_entry
lazy from hexq_graph.explain.exits import PairExplanation, explain_pair
lazy from hexq_graph.explain.regions import RegionExplanation, explain_regions
lazy from hexq_graph.explain.values import ValueExplanation, explain_value
lazy from hexq_graph.hierarchy.option import Option


class Hierarchy(BaseHierarchy):
    """A solved hierarchy, with its summary, explanations and grading. Printing it gives the summary.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> hierarchy = hq.decompose(hq.domains.taxi())
    >>> hierarchy.storage, hierarchy.flat_storage
    (776, 3000)
    >>> hierarchy.action({"taxi": 0, "passenger": 0, "destination": 4})
    'pickup'
    """

    @cached_property
    def statistics(self) -> Statistics:
        """The start values, dead ends, reachable states and gap that `summary` reports."""
        return compute_statistics(self)

    @cached_property
    def evidence(self) -> dict[Pair, Evidence]:
        """The sample counts of each pair of a learned hierarchy. For a known model it raises `ModelError`."""
        return compute_evidence(self)

    def summary(self) -> Summary:
        """Return the main statistics. `str` formats them as text, and `as_dict` gives them as JSON data."""
        return build_summary(self, self.statistics)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the hierarchy and its model to a ``.hexq`` file, atomically. `load_hierarchy` reads it."""
        return save_hierarchy(self, path)

    @overload
    def get_options(self, level: int = 1, *, env: None = None) -> list[Option]: ...
    @overload
    def get_options(
        self, level: int = 1, *, env: gymnasium.Env[Any, Any] | EnvDescription
    ) -> list[ObservationOption]: ...
    def get_options(
        self, level: int = 1, *, env: gymnasium.Env[Any, Any] | EnvDescription | None = None
    ) -> list[Option] | list[ObservationOption]:
        """Return one option for each sub-MDP of a level.

        Parameters
        ----------
        level
            The level's number, counted from 1.
        env
            An environment, or the result of `describe_env`. The options then take its observations and return
            its actions. By default they take states and return the model's actions.
        """
        options = [Option(sub_mdp) for sub_mdp in find_level(self, level).sub_mdps]
        if env is None:
            return options
        description = env if isinstance(env, EnvDescription) else describe_env(env)
        return [ObservationOption(option, description) for option in options]

    def explain(self, prefix: State | Pair, action: Hashable = ..., *, level: int | None = None) -> PairExplanation:
        """Explain why a prefix and a primitive action, or a `Pair`, are or are not an exit.

        The level is that of the prefix's highest variable, unless `level` gives its number.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> hq.decompose(hq.domains.taxi()).explain({"taxi": 12}, "north").is_exit
        False
        """
        if isinstance(prefix, Pair):
            return self.explain(prefix.state, prefix.action, level=level)
        if action is ...:
            raise ModelError("explain takes a prefix and an action, or a pair")
        resolved = find_level(self, level, prefix)
        prefix = find_prefix(resolved, prefix)
        explanation = explain_pair(resolved, prefix, self.mdp.actions[self.mdp.space.encode_action(action)])
        return self._add_original_states(explanation, prefix)

    def explain_regions(self, a: Any, b: Any, *, level: int | None = None) -> RegionExplanation:
        """Explain why two states of a level are or are not in one region.

        `a` and `b` are mappings with the level's variables, or states or values of level `level`, which is 1 by
        default. If the level below has several regions, a mapping needs the whole prefix.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.taxi()).explain_regions({"taxi": 1}, {"taxi": 2}))
        taxi=1 and taxi=2 are in one region: each can reach the other without an exit.
          From taxi=1: 1 -> 6 -> 11 -> 12 -> 7 -> 2 (5 steps).
          From taxi=2: 2 -> 7 -> 12 -> 11 -> 6 -> 1 (5 steps).
        """
        resolved = max(find_level(self, level, a), find_level(self, level, b), key=attrgetter("number"))
        states = find_state(resolved, a), find_state(resolved, b)
        return self._add_original_states(explain_regions(resolved, *states), *map(resolved.get_state_values, states))

    def explain_entry(self, state: Any, *, level: int | None = None) -> EntryExplanation:
        """Explain why a level state, given as for `explain_regions`, is or is not an entry.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.taxi()).explain_entry({"passenger": 4}).headline)
        passenger=4 is an entry: an episode may start there.
        """
        resolved = find_level(self, level, state)
        state = find_state(resolved, state)
        return self._add_original_states(explain_entry(resolved, state), resolved.get_state_values(state))

    def explain_value(self, state: State) -> ValueExplanation:
        """Explain the value of `state` from its `terms`.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.rooms()).explain_value({"position": 3, "room": 0}).headline)
        V(position=3, room=0) = -3 + -5 = -8.
        """
        return self._add_original_states(explain_value(self, state), state)

    def _add_original_states[T: Explanation](self, explanation: T, *states: State) -> T:
        """If the variables were discovered, add a sentence that gives the original names of each partial state."""
        sentences = [sentence for state in states for sentence in self.mdp.hints.describe_original_states(state)]
        return replace(explanation, details=(*explanation.details, *dict.fromkeys(sentences)))

    def check_exits(self, answer: Iterable[Any], *, level: int = 1, cuts: bool = True) -> Marking:
        """Grade a list of a level's exits, each ``(prefix, action)``.

        A prefix is a mapping, or its values, bottom first.
        With ``cuts=False``, the exits whose only reason is to leave their region are optional.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> answer = [(14, "east"), (10, "west"), (22, "south"), (2, "north")]
        >>> print(hq.decompose(hq.domains.rooms()).check_exits(answer))
        Right: level 1 has 4 exits.
        """
        return check_exits(find_level(self, level), answer, cuts)

    def check_entries(self, answer: Iterable[Any], *, level: int = 1) -> Marking:
        """Grade a list of a level's entries, each given as for `explain_regions`.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.taxi()).check_entries([0, 4, 20, 23], level=2).headline)
        Not yet: you found 4 of 5 entries.
        """
        return check_entries(find_level(self, level), answer)

    def check_regions(self, answer: Iterable[Iterable[Any]], *, level: int = 1) -> Marking:
        """Grade a level's regions, each a list of states given as for `explain_regions`.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> hq.decompose(hq.domains.taxi()).check_regions([range(10), range(10, 25)]).mistakes[0].kind
        'split'
        """
        return check_regions(find_level(self, level), answer)

    def check_value(self, state: State, answer: float | str | Iterable[float | str], *, terms: bool = False) -> Marking:
        """Grade a state's value, or the list of its terms, bottom first. Two decimals are enough.

        With ``terms=True``, only the list of terms is accepted.

        Examples
        --------
        >>> import hexq_graph as hq
        >>> print(hq.decompose(hq.domains.rooms()).check_value({"position": 3, "room": 0}, [-3, -6]).headline)
        Not yet: the term of level 2 is not -6.
        """
        return check_value(self, state, answer, terms)

    def __str__(self) -> str:
        return str(self.summary())

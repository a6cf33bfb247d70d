"""Select the parts of a level that fit a size budget, and convert them to the payload."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

from hexq_graph.explain.entries import explain_entry
from hexq_graph.explain.regions import explain_regions
from hexq_graph.hierarchy.labels import format_level_state
from hexq_graph.hierarchy.level import Level
from hexq_graph.hierarchy.pair import Pair
from hexq_graph.utils.formatting import format_count, format_list, format_number
from hexq_graph.utils.progress import track_progress
from hexq_viz.components.labels import format_level_title
from hexq_viz.components.level_graph import is_drawable
from hexq_viz.explorer import item_data
from hexq_viz.explorer.construction import iter_steps, list_practice_views
from hexq_viz.explorer.pictures import THEME, DrawFunction, draw_with_variants, format_css_colour
from hexq_viz.explorer.schema import ConstructionStepData, ExplanationData, LevelData, PictureData, SubMDPData
from hexq_viz.layout.graph_spec import LayoutLimitError
from hexq_viz.views.level.construction import list_exits_before_cuts
from hexq_viz.views.level.graph import draw_level_graph

MAX_ILLUSTRATED_STATES, MAX_TRACE_STEPS, MAX_WITNESS_PICTURES, MAX_STATE_COMPARISONS = 400, 60, 24, 600
MAX_SUB_MDPS, MAX_SUB_MDP_STATES, MIN_DRAWN_SUB_MDPS = 40, 1_200, 2
MAX_SUMMARY_REGIONS, MAX_SUMMARY_EXITS = 16, 20
MAX_CUT_EXPLANATIONS = 200
_REGION_NUMBER_PATTERN = re.compile(r"(?<!=)\bregion (\d+)\b(?! of level)")


class SizeBudget(NamedTuple):
    """Characters of SVG and a number of explanations. Unlike a timeout, it gives the same page on every machine."""

    characters: float
    explanations: float


def get_level_data(level: Level, budget: SizeBudget, detail: float = 1) -> tuple[LevelData, list[str], SizeBudget]:
    """Return a level's payload, phrases that name the omitted parts, and the unused part of `budget`.

    `detail` multiplies the limits on the numbers of states, trace steps, sub-MDPs and witness pictures.
    """
    builder = _LevelDataBuilder(level, budget, detail)
    return builder.build_data(), builder.omissions, SizeBudget(builder.character_budget, builder.explanation_budget)


class _LevelDataBuilder:
    """Adds the parts of a level in order of importance, until the budget is used up."""

    def __init__(self, level: Level, budget: SizeBudget, detail: float) -> None:
        self.level, self.detail, self.omissions = level, detail, list[str]()
        self.character_budget, self.explanation_budget = budget
        self.is_drawable = is_drawable(level)
        self.is_illustrated = self.is_drawable and len(level.states) <= self._scale_limit(MAX_ILLUSTRATED_STATES)
        self.max_trace_steps = self._scale_limit(MAX_TRACE_STEPS) if self.is_drawable else 0
        if self.is_drawable:
            self.regions, self.pairs = list(level.regions), list(level.pairs)
        else:
            self.regions = list(level.regions[:MAX_SUMMARY_REGIONS])
            self.pairs = [pair for region in self.regions for pair in region.exits[:MAX_SUMMARY_EXITS]]
            self.omissions.append(f"its {format_count(len(level.states), 'state')}, which are summarised by region")
        self.pair_data = {pair.index: item_data.get_pair_data(pair) for pair in self.pairs}
        self.state_data = [item_data.get_state_data(level, state) for state in level.states] if self.is_drawable else []

    def build_data(self) -> LevelData:
        level = self.level
        graph = self._count_picture(draw_with_variants(partial(draw_level_graph, level)))
        self._explain_pairs(pair for pair in self.pairs if pair.is_exit)
        for state, state_data in self._limit_explanations(zip(level.states, self.state_data)):
            state_data["explanation"] = item_data.get_explanation_data(explain_entry(level, state))
        region_explanations = self._explain_regions() if self.is_illustrated and not level.is_top else {}
        self._explain_pairs(pair for pair in self.pairs if not pair.is_exit)

        practice_pictures = [] if level.is_top else self._draw_practice_pictures()
        steps = list(iter_steps(level, self.max_trace_steps, self._scale_limit(MAX_CUT_EXPLANATIONS)))
        sub_mdp_data = list(self._iter_sub_mdps())
        step_data = [self._complete_step(data, draw_step) for data, draw_step in steps]
        self._draw_witnesses()

        self._record_omissions(step_data, sub_mdp_data)
        if not (practice_pictures or level.is_top):
            self.omissions.append("practice")
        return {
            "number": level.number,
            "name": level.name,
            "title": format_level_title(level),
            "colour": format_css_colour(THEME.get_level_colour(level.number)),
            "isTop": level.is_top,
            "context": format_list(level.context),
            "exitRules": _list_exit_rules(level),
            "entryDescription": _describe_entries(level, list_exits_before_cuts(level) if practice_pictures else ()),
            "counts": {
                "States": f"{len(level.states):,}",
                "Regions": f"{len(level.regions):,}",
                "Exits": f"{len(level.exits):,}",
                "Sub-MDPs": f"{len(level.sub_mdps):,}",
                "E values": f"{level.storage:,}",
            },
            "graph": graph,
            "states": self.state_data,
            "pairs": self.pair_data,
            "regionDescriptions": list(map(item_data.describe_region, self.regions)),
            "subMdps": sub_mdp_data,
            "steps": step_data,
            "regionExplanations": region_explanations,
            "practicePictures": practice_pictures,
        }

    def _scale_limit(self, limit: int) -> int:
        return max(1, int(limit * self.detail))

    def _count_picture(self, picture: PictureData) -> PictureData:
        """Subtract a picture's length, which is about proportional to its drawing time, from the budget."""
        self.character_budget -= sum(len(layout["markup"]) for layout in [picture, *picture.get("variants", ())])
        return picture

    def _limit_explanations[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield items while the budget lasts, and subtract one explanation for each."""
        for item in items:
            if self.explanation_budget <= 0:
                return
            self.explanation_budget -= 1
            yield item

    def _explain_pairs(self, pairs: Iterable[Pair]) -> None:
        for pair in self._limit_explanations(pairs):
            self.pair_data[pair.index]["explanation"] = item_data.get_pair_explanation(pair)

    def _explain_regions(self) -> dict[str, ExplanationData]:
        """Explain the comparisons of two states that a wrong answer in Practice can require.

        Each state is compared with the first state of its region, and with every state of another region. If
        there are too many of the second kind, only the regions' first states are compared with each other.
        """
        level, limit = self.level, self._scale_limit(MAX_STATE_COMPARISONS)
        region_indices = [state["region"] for state in self.state_data]
        first_states = [level.find_state_index(region.states[0]) for region in level.regions]
        comparisons = [
            (first_states[region], b) for b, region in enumerate(region_indices) if b != first_states[region]
        ]
        across = [
            (a, b) for a, b in combinations(range(len(level.states)), 2) if region_indices[a] != region_indices[b]
        ]
        comparisons += across if len(across) <= limit else combinations(sorted(first_states), 2)
        explanations = {
            f"{a}-{b}": _explain_comparison(level, level.states[a], level.states[b])
            for a, b in self._limit_explanations(comparisons[: len(level.states) + limit])
        }
        if len(explanations) < len(comparisons):
            self.omissions.append("some explanations of why two states are in one region or two")
        return explanations

    def _draw_illustration(self, draw_view: DrawFunction) -> PictureData | None:
        """Return a picture for Build or Practice, or None if it exceeds a limit."""
        if self.is_illustrated and self.character_budget > 0:
            with suppress(LayoutLimitError):
                return self._count_picture(draw_with_variants(draw_view))
        return None

    def _draw_practice_pictures(self) -> list[PictureData]:
        """Return the pictures of both tasks, or no pictures if one exceeds a limit."""
        pictures = []
        for draw_view in list_practice_views(self.level):
            if (picture := self._draw_illustration(draw_view)) is None:
                return []
            pictures.append(picture)
        return pictures

    def _complete_step(self, data: ConstructionStepData, draw_step: DrawFunction | None) -> ConstructionStepData:
        data["pairs"] = [index for index in data["pairs"] if index in self.pair_data]
        if draw_step and (picture := self._draw_illustration(draw_step)):
            data["picture"] = picture
        return data

    def _iter_sub_mdps(self) -> Iterator[SubMDPData]:
        state_budget = self._scale_limit(MAX_SUB_MDP_STATES)
        sub_mdps = self.level.sub_mdps[: self._scale_limit(MAX_SUB_MDPS)]
        for sub_mdp in track_progress(sub_mdps, "drawing", "sub-MDPs"):
            data = item_data.get_sub_mdp_data(sub_mdp)
            data["exits"] = [index for index in data["exits"] if index in self.pair_data]
            if self.is_drawable and state_budget > 0 and self.character_budget > 0:
                data["solution"] = item_data.get_solution_data(sub_mdp)
                self._count_picture(data["solution"]["picture"])
            if sub_mdp.index >= MIN_DRAWN_SUB_MDPS:
                state_budget -= len(sub_mdp.region)
            yield data

    def _draw_witnesses(self) -> None:
        """Illustrate the first exits' explanations. The pictures repeat the text, so they have the lowest priority."""
        for pair in self.level.exits[: self._scale_limit(MAX_WITNESS_PICTURES)] if self.is_drawable else ():
            if self.character_budget > 0 and (explanation := self.pair_data[pair.index].get("explanation")):
                explanation["picture"] = self._count_picture(item_data.get_witness_picture(pair))

    def _record_omissions(self, steps: list[ConstructionStepData], sub_mdps: list[SubMDPData]) -> None:
        level, steps = self.level, [step for step in steps if step["kind"] != "skipped"]
        explained_pair_count = sum("explanation" in pair for pair in self.pair_data.values())
        explained_state_count = sum("explanation" in state for state in self.state_data)
        illustrated_exit_count = sum("picture" in pair.get("explanation", ()) for pair in self.pair_data.values())
        for prefix, included_count, total_count, noun in [
            ("", sum("solution" in sub_mdp for sub_mdp in sub_mdps), len(level.sub_mdps), "sub-MDP"),
            ("the explanations of ", explained_pair_count, len(level.pairs), "pair"),
            ("the explanations of ", explained_state_count, len(self.state_data), "state"),
            ("the pictures of ", illustrated_exit_count, len(level.exits), "exit"),
            ("", self.max_trace_steps, len(level.trace), "trace step"),
            ("the pictures of ", sum("picture" in step for step in steps), len(steps), "step"),
        ]:
            if included_count < total_count:
                fraction = f"{total_count - included_count:,} of " if included_count else ""
                self.omissions.append(f"{prefix}{fraction}its {format_count(total_count, noun)}")


def _explain_comparison(level: Level, a: Hashable, b: Hashable) -> ExplanationData:
    """Explain the regions of `a` and `b`. Each is named after its state, because a student's regions have letters."""
    explanation = explain_regions(level, a, b)
    data = item_data.get_explanation_data(explanation)
    if not explanation.is_same_region:
        names = {str(level.region_of(state).index): format_level_state(level, state) for state in (a, b)}

        def format_region(match: re.Match[str]) -> str:
            return f"the region of {names[match[1]]}" if match[1] in names else match[0]

        # The first sentence only gives the regions' numbers.
        data["details"] = [_REGION_NUMBER_PATTERN.sub(format_region, sentence) for sentence in data["details"][1:]]
    return data


def _list_exit_rules(level: Level) -> list[str]:
    """Return the conditions that make a pair an exit before any cut, as the clauses of one sentence."""
    rules = [
        "may change the context",
        "may end the episode",
        "has other transitions or rewards than in another context",
    ]
    if level.mdp.discount < 1:
        step_reward = "the step reward" + (
            "" if level.step_reward is None else f" of {format_number(level.step_reward)}"
        )
        rules += [
            f"may change the prefix at a reward other than {step_reward}",
            "may change the prefix where a delay may be optimal, since no cycle at the step reward can be reached",
        ]
    return [f"{rule}," for rule in rules[:-2]] + [f"{rules[-2]}, or", f"{rules[-1]}."]


def _describe_entries(level: Level, exits: Iterable[Pair]) -> str:
    """Describe the entries before any cut, which a student needs to apply the rule "no other entry"."""

    def format_location(states: Sequence[Hashable]) -> str:
        names = format_list(states, partial(format_level_state, level), 12, "or")
        return "in any state" if len(states) == len(level.states) else f"at {names}"

    targets = sorted({target for pair in exits for target in pair.targets}, key=level.find_state_index)
    exit_sentence = f" An exit may end {format_location(targets)}." if targets else ""
    return f"An episode may start {format_location(level.starts)}.{exit_sentence}"

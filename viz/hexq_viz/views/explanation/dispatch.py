"""Select the panel for each type of explanation."""

from copy import replace

import hexq_graph as hq
from hexq_viz.components.explanation_panel import ExplanationPanel, build_explanation_diagram, make_paragraphs
from hexq_viz.figure.picture import Picture
from hexq_viz.scene.canvas import stack_vertically
from hexq_viz.theme import Theme
lazy from hexq_viz.views.explanation.comparison import build_comparison_panel
lazy from hexq_viz.views.explanation.entries import build_entry_panel
lazy from hexq_viz.views.explanation.exits import build_pair_panel
lazy from hexq_viz.views.explanation.ranking import build_ranking_panel
lazy from hexq_viz.views.explanation.regions import build_region_panel
lazy from hexq_viz.views.hierarchy.value import draw_value_decomposition


def draw_explanation(explanation: hq.Explanation, theme: Theme) -> Picture:
    """Draw `explanation` with its text. The text is omitted if `theme.titles` is false.

    >>> draw_explanation(hq.decompose(hq.domains.taxi()).explain({"taxi": 0}, "pickup"), Theme())
    <diagram: (taxi=0, pickup) is an exit>
    """
    if isinstance(explanation, hq.ValueExplanation) and explanation.terms:
        return draw_value_decomposition(explanation.hierarchy, theme, state=explanation.state)
    return build_explanation_diagram(_build_panel(explanation, theme), explanation, theme)


def _build_panel(explanation: hq.Explanation, theme: Theme) -> ExplanationPanel:
    match explanation:
        case hq.PairExplanation():
            return build_pair_panel(explanation, theme)
        case hq.RegionExplanation():
            return build_region_panel(explanation, theme)
        case hq.EntryExplanation():
            return build_entry_panel(explanation, theme)
        case hq.Comparison():
            return build_comparison_panel(explanation, theme)
        case hq.Ranking():
            return build_ranking_panel(explanation, theme)
        case hq.Marking() if explanation.mistakes:
            return _build_marking_panel(explanation, theme)
    return ExplanationPanel(None, explanation.details)


def _build_marking_panel(marking: hq.Marking, theme: Theme) -> ExplanationPanel:
    """Build the panel of the first mistake, and list the other mistakes as text."""
    mistake = marking.mistakes[0]
    panel = _build_panel(mistake.explanation, theme)
    if panel.body is None:
        return ExplanationPanel(None, [mistake.description, *panel.sentences, *marking.remaining_details])
    body = stack_vertically([make_paragraphs(theme, [mistake.description], panel.get_width(theme)), panel.body], 14)
    return replace(panel, body=body, sentences=marking.remaining_details)

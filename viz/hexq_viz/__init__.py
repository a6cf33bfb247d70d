"""Diagrams, plots and the explorer for `hexq_graph`.

>>> import hexq_graph as hq
>>> import hexq_viz as viz
>>> viz.draw(hq.decompose(hq.domains.taxi()))
<diagram: The HexQ DAG of Taxi>
"""

lazy from hexq_viz.components.environment.world import World
lazy from hexq_viz.explorer.page import Explorer, explore
lazy from hexq_viz.exporting.directory import export
lazy from hexq_viz.figure.picture import Diagram, Picture
lazy from hexq_viz.homework.create import create_homework
lazy from hexq_viz.homework.grade import grade_homework
lazy from hexq_viz.registry import draw
lazy from hexq_viz.slides.deck import export_slides
lazy from hexq_viz.theme import THEMES, Theme
lazy from hexq_viz.widget.editor import Editor, edit_model

__all__ = [
    "THEMES",
    "Diagram",
    "Editor",
    "Explorer",
    "Picture",
    "Theme",
    "World",
    "create_homework",
    "draw",
    "edit_model",
    "explore",
    "export",
    "export_slides",
    "grade_homework",
]

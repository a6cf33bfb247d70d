"""Converts a canvas to DOT with fixed positions. The y axis is negated, so the SVG keeps the canvas coordinates."""

import re
from collections.abc import Mapping
from html import escape

lazy import graphviz

from hexq_viz.scene.canvas import DEFAULT_FONT_SIZE, Canvas, Line, Shape, Stroke, Tag
from hexq_viz.scene.fonts import escape_control_characters
from hexq_viz.scene.geometry import Box
from hexq_viz.scene.outlines import PANEL_KINDS, ROUNDED_KINDS, sort_by_z_order, split_arrowheads

# Graphviz rejects a token of more than 16,384 bytes. A chunk never ends inside a backslash escape or an entity.
_CHUNK_PATTERN = re.compile(r"(?:\\.|&#?\w+;|.){1,2000}")


def quote_label(text: str, *, bold: bool = False, align: str = "centre", width: float = 0) -> str:
    r"""Return a DOT label that renders `text` literally. All user text must pass through this function.

    >>> print(quote_label('<s> \\N "x&y"'))
    "&lt;s&gt; \\N &quot;x&amp;y&quot;"
    """
    lines = [escape(line).replace("\\", "\\\\") for line in escape_control_characters(text).split("\n")]
    if text or bold or align != "centre":
        lines = [line or " " for line in lines]  # an empty line can crash Graphviz
    if bold:
        html_align = align.replace("centre", "center")
        lines = ["<!---->".join(_CHUNK_PATTERN.findall(line.replace("]", "&#93;"))) for line in lines]
        content = "<br/>".join(f"<b>{line}</b>" for line in lines)
        cell = f'<td align="{html_align}" balign="{html_align}" width="{min(int(width), 65535)}">{content}</td>'
        return f'<<table border="0" cellpadding="0" cellspacing="0"><tr>{cell}</tr></table>>'
    end = {"left": r"\l", "centre": "", "right": r"\r"}[align]
    return '"' + '" + "'.join(_CHUNK_PATTERN.findall((end or r"\n").join(lines) + end)) + '"'


def format_attributes(values: Mapping[str, object]) -> str:
    """Return a DOT attribute list. Labels and tooltips must already be quoted; other values must need no escaping."""
    return " ".join(
        f"{name}={value}" if name in ("label", "tooltip") else f'{name}="{value}"'
        for name, value in values.items()
        if value != ""
    )


def to_graphviz(canvas: Canvas, frame: Box) -> graphviz.Digraph:
    """Return `canvas` as a graph whose page is `frame`. The id of a shape is the name of its node."""
    theme = canvas.theme
    graph = graphviz.Digraph(
        engine="neato",
        graph_attr={
            "layout": "nop2",
            "notranslate": "true",
            "outputorder": "edgesfirst",
            "bgcolor": "transparent" if theme.transparent else theme.background,
            "pad": "0",
            "margin": "0",
        },
        node_attr={
            "fontname": ",".join(theme.font.families),
            "fontsize": str(DEFAULT_FONT_SIZE),
            "fixedsize": "shape",
            "margin": "0",
        },
    )
    if theme.scale != 1:
        graph.graph_attr["dpi"] = f"{72 * theme.scale:g}"
    for name, corner in (("origin", frame.top_left), ("corner", frame.top_left + frame.size)):
        graph.node(name, "", pos=_format_point(corner), shape="point", width="0", style="invis")
    elements = sorted(sort_by_z_order(canvas), key=lambda element: isinstance(element, Line))  # nodes before edges
    for index, element in enumerate(elements):
        if isinstance(element, Line):
            tail, head = (end or "origin" for end in element.ends)
            statement = f'"{tail}" -> "{head}" [{format_attributes(_get_edge_attributes(element))}]'
        elif element.kind in PANEL_KINDS:
            statement = f"subgraph cluster{index} {{graph [{format_attributes(_get_panel_attributes(element))}]}}"
        else:
            statement = f'"{element.tag.id or index}" [{format_attributes(_get_node_attributes(element))}]'
        graph.body.append(f"\t{statement}\n")
    return graph


def _format_point(point: complex) -> str:
    return f"{point.real:.1f},{0 - point.imag:.1f}"


def _get_tag_attributes(tag: Tag) -> dict[str, object]:
    # Graphviz unescapes the backslashes of a tooltip twice.
    return {
        "id": tag.id,
        "class": tag.classes,
        "tooltip": tag.tooltip and quote_label(tag.tooltip.replace("\\", "\\\\")),
    }


def _get_style_attributes(shape: Shape) -> dict[str, object]:
    stroke = shape.stroke or Stroke("", 0)
    styles = ["filled"] * bool(shape.fill) + ["rounded"] * (shape.kind in ROUNDED_KINDS)
    if stroke.style != "solid":
        styles.append(stroke.style)
    outline = {"color": stroke.colour or "transparent", "penwidth": stroke.width}
    return {"style": ",".join(styles), "fillcolor": shape.fill or ""} | outline | _get_tag_attributes(shape.tag)


def _get_panel_attributes(shape: Shape) -> dict[str, object]:
    box = shape.box
    corners = f"{_format_point(complex(box.left, box.bottom))},{_format_point(complex(box.right, box.top))}"
    return {"bb": corners, "bgcolor": "" if shape.fill else "transparent"} | _get_style_attributes(shape)


def _get_node_attributes(shape: Shape) -> dict[str, object]:
    # Graphviz aligns text only in a node wider than the text, and its text metrics differ slightly: add padding.
    shift_sign = {"left": 1, "centre": 0, "right": -1}[shape.align]
    padding = abs(shift_sign) * (2 + 0.06 * shape.size.real)
    width = shape.size.real + padding
    return {
        "label": quote_label(shape.label, bold=shape.bold, align=shape.align, width=width),
        "pos": _format_point(shape.centre + shift_sign * padding / 2),
        "fixedsize": "false" if shift_sign else "",
        "shape": {"text": "box" if shape.fill else "none", "rounded": "box"}.get(shape.kind, shape.kind),
        "width": f"{width / 72:.3f}",
        "height": f"{shape.size.imag / 72:.3f}",
        "fontsize": "" if shape.font_size == DEFAULT_FONT_SIZE else shape.font_size,
        "fontcolor": shape.colour,
    } | _get_style_attributes(shape)


def _get_edge_attributes(line: Line) -> dict[str, object]:
    stroke, (curve, _) = line.stroke, split_arrowheads(line)
    ends = ((stroke.tail, "s", line.curve[0]), (stroke.head, "e", line.curve[-1]))
    arrow_tips = [f"{marker},{_format_point(point)}" for arrow, marker, point in ends if arrow]
    return {
        "pos": " ".join(arrow_tips + [_format_point(point) for point in curve]),
        "dir": {(True, True): "both", (False, True): "", (True, False): "back", (False, False): "none"}[
            bool(stroke.tail), bool(stroke.head)
        ],
        "arrowhead": stroke.head.removeprefix("normal"),
        "arrowtail": stroke.tail.removeprefix("normal"),
        "arrowsize": stroke.arrow_size if arrow_tips else "",
        "color": stroke.colour,
        "penwidth": stroke.width,
        "style": stroke.style.removeprefix("solid"),
    } | _get_tag_attributes(line.tag)

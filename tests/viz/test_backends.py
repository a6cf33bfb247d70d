"""TikZ, PDF and PNG show what the SVG shows, according to independent renderers."""

import re
from base64 import b64decode
from copy import replace
from io import BytesIO
from xml.etree import ElementTree

import pytest
from PIL import Image

import hexq_graph as hq
import hexq_viz as viz
from hexq_viz.backends.graphviz import render_dot
from hexq_viz.backends.painter import to_pdf
from hexq_viz.figure.frame import build_diagram
from hexq_viz.registry import VIEWS
from hexq_viz.scene.canvas import Canvas, Stroke, make_text, stack_vertically
from support import rendering
from support.svg_document import SVG, SvgDocument, get_hierarchy

MAX_MISMATCH = 0.002
MARKUP = [r"\input{x}", "100%", "a_b^c", "$x$", "#1&~", "<a|b>", '"q"', "a--b", "[1]", "}{", "x,y=z;", "\\", "\\\\"]


@pytest.fixture(scope="module")
def pictures():
    """One picture of each view but the animation, by name."""
    taxi, rooms = get_hierarchy("taxi"), get_hierarchy("rooms")
    level, small_model = taxi.levels[0], hq.domains.rooms(size=3)
    objects = [taxi.mdp, taxi, level, level.regions[0], level.trace[0], level.sub_mdps[0], taxi.run()]
    objects += [taxi.explain(level.exits[0]), hq.learn(small_model, steps=600)]
    objects.append(hq.run_trials(small_model, trials=2, episodes=5, jobs=1))
    objects.append(hq.compare_subgoals(small_model))
    special_objects = {"map": rooms, "abstract": taxi.levels[1], "regions": get_hierarchy("corridors").levels[0]}
    special_objects["variables"] = get_hierarchy("corridors").mdp
    return {
        f"{type_name} {view}": viz.draw(
            special_objects.get(view) or next(obj for obj in objects if isinstance(obj, getattr(hq, type_name))),
            view,
            font_size=8,
        )
        for type_name, views in VIEWS.items()
        for view in views
        if view != "animation"
    }


def rasterize_without_text(picture):
    return rendering.rasterize_svg(re.sub(rb"<text.*?</text>", b"", picture.render("svg"), flags=re.DOTALL))


def find_misplaced_words(diagram, words):
    """Return the alphanumeric words of the SVG that are not in `words` within the box of their line."""
    scale, origin, misplaced = diagram.canvas.theme.scale, diagram.page_box.top_left, []
    for box in SvgDocument(diagram).iter_text_boxes():
        left, right = ((x - origin.real) * scale for x in (box.left, box.right))
        y = ((box.top + box.bottom) / 2 - origin.imag) * scale
        line = "".join(
            text
            for text, word_left, top, word_right, bottom in words
            if word_left < right + 2 and word_right > left - 2 and abs((top + bottom) / 2 - y) < 3
        )
        misplaced += [word for word in re.findall("[A-Za-z0-9]+", box.text) if word not in line]
    return misplaced


@pytest.mark.slow
def test_view_compiles_to_geometry_of_its_svg(pictures, tmp_path):
    pdf = rendering.compile_pictures([picture.render("tex") for picture in pictures.values()], tmp_path, hide_text=True)
    for index, ((name, picture), page) in enumerate(
        zip(pictures.items(), rendering.extract_pdf_text(pdf), strict=True)
    ):
        assert page.size == pytest.approx(picture.size, abs=0.05), name
        mismatch = rendering.measure_mismatch(rendering.rasterize_pdf(pdf, index), rasterize_without_text(picture))
        assert mismatch < MAX_MISMATCH, name
        if isinstance(picture, viz.Diagram):
            assert find_misplaced_words(picture, page.words) == [], name
        else:
            page_text = "".join(word[0] for word in page.words)
            assert all(word in page_text for word in re.findall(r"\w+", " ".join(SvgDocument(picture).get_texts())))


@pytest.mark.slow
def test_pdf_and_png_of_every_view_match_its_svg(pictures):
    pdf = to_pdf(picture.make_pdf_page() for picture in pictures.values())
    for index, ((name, picture), page) in enumerate(
        zip(pictures.items(), rendering.extract_pdf_text(pdf), strict=True)
    ):
        assert page.size == pytest.approx(picture.size, abs=0.01), name
        png = Image.open(BytesIO(picture.render("png", rendering.DPI)))
        mismatch = rendering.measure_mismatch(rendering.rasterize_pdf(pdf, index), png)
        assert mismatch < (MAX_MISMATCH if isinstance(picture, viz.Diagram) else 0.01), name  # a plot's PNG has kerning
        if isinstance(picture, viz.Diagram):
            assert find_misplaced_words(picture, page.words) == [], name
            canvas = replace(picture.canvas, shapes=[replace(shape, label="") for shape in picture.canvas.shapes])
            png = Image.open(BytesIO(viz.Diagram("", canvas, picture.page_box).render("png", rendering.DPI)))
            assert rendering.measure_mismatch(png, rasterize_without_text(picture)) < MAX_MISMATCH, name


def test_image_comparison_detects_moved_node():
    original, changed = (viz.draw(get_hierarchy("taxi").levels[0]) for _ in range(2))
    centre = next(shape.centre for shape in changed.canvas.shapes if shape.tag.id == "state-12")
    changed.canvas.move_shape("state-12", centre + 5 + 5j)
    assert rendering.measure_mismatch(*map(rasterize_without_text, (original, changed))) > MAX_MISMATCH


@pytest.mark.slow
def test_user_text_stays_text_in_tex_and_pdf(tmp_path):
    theme, texts = viz.Theme(), [*MARKUP, "é", "中"]
    canvas = Canvas(theme)
    for index, text in enumerate(texts):
        canvas.add_shape("rounded", 40j * index, 80 + 30j, text, stroke=Stroke("#000000"))
    plot = viz.draw(get_hierarchy("taxi"), "storage")
    for index, text in enumerate(texts):
        plot.figure.text(0.6, 0.03 + index / 16, text, parse_math=False)
    text_list = stack_vertically([make_text(theme, "\n".join(texts))])
    pictures = [build_diagram(canvas, "shapes"), build_diagram(text_list, "lines"), plot]
    pdf = rendering.compile_pictures([picture.render("tex") for picture in pictures], tmp_path)
    for page in rendering.extract_pdf_text(pdf):
        assert {*MARKUP, "é", "[U+4E2D]"} <= {word[0] for word in page.words}
    for picture in pictures:
        (page,) = rendering.extract_pdf_text(picture.render("pdf"))
        assert {*MARKUP, "é"} <= {word[0] for word in page.words}


def test_tikz_names_nodes_and_styles_and_attaches_edges():
    source = viz.draw(get_hierarchy("taxi")).render("tex").decode()
    assert re.search(r"\\node\[hexq sub-mdp[^\n]* \(sub-1-0\) at ", source)
    assert "hexq sub-mdp/.style=" in source
    assert re.search(r"\\path\[hexq call.*sub-3-0\.center\).*sub-2-0\.center\);", source)


def test_translucent_colour_is_written_with_opacity():
    canvas = Canvas(viz.Theme())
    canvas.add_shape("box", 0, 20 + 20j, fill="#ff000033")
    diagram = build_diagram(canvas, "")
    assert 'fill="#ff0000" fill-opacity="0.2"' in diagram.svg()
    assert b"fill opacity=0.2" in diagram.render("tex")
    for image in (rendering.rasterize_pdf(diagram.render("pdf")), Image.open(BytesIO(diagram.render("png")))):
        assert any(
            colour == pytest.approx((255, 204, 204), abs=1) for count, colour in image.getcolors() if count > 400
        )


def test_graphviz_edits_apply_to_images_and_are_not_dropped_from_tex():
    diagram = viz.draw(get_hierarchy("taxi"), font_size=7)
    unedited_svg = diagram.svg()
    diagram.render("dot")
    assert diagram.svg() == unedited_svg
    diagram.graphviz.node("sub-1-0", fillcolor="#ffd700")
    for image in (rendering.rasterize_pdf(diagram.render("pdf")), Image.open(BytesIO(diagram.render("png", 100)))):
        assert image.width == pytest.approx(diagram.size[0] / 72 * 100, abs=2)
        assert (255, 215, 0) in {colour for _, colour in image.convert("RGB").getcolors(1 << 24)}
    with pytest.raises(hq.ModelError, match=r"diagram\.graphviz"):
        diagram.render("tex")


@pytest.mark.slow
@pytest.mark.parametrize("value", ["x" * 20_000, "é\\ " * 7_000], ids=["one word", "escapes"])
def test_very_long_value_is_drawn(value, tmp_path):
    def step(state, action):
        if state["position"] != value:
            return hq.Outcome({"position": value}, -1)
        return hq.Outcome({"position": "a", "lap": 1}, -1, done=state["lap"] == 1)

    hierarchy = hq.decompose(hq.MDP({"position": ["a", value], "lap": [0, 1]}, ["go"], step))
    for path in viz.export(hierarchy, tmp_path, "svg,pdf,dot"):
        if path.suffix == ".dot":
            assert b"<svg" in render_dot(path.read_text("utf-8"), "svg")


def test_wide_picture_takes_width_of_notebook_output():
    taxi = get_hierarchy("taxi")
    wide, narrow = (
        ElementTree.fromstring(picture._repr_mimebundle_()["image/svg+xml"])
        for picture in (viz.draw(taxi), viz.draw(taxi, "storage", width="4in"))
    )
    assert (wide.tag, wide.get("width"), wide.get("height")) == (f"{SVG}svg", "100%", None)
    assert narrow.get("width") == "288.0pt"


@pytest.mark.slow
def test_animation_survives_nbconvert():
    import nbconvert
    import nbformat

    bundle = viz.draw(get_hierarchy("taxi").run(), "animation")._repr_mimebundle_()
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", bundle)])
    page, _ = nbconvert.HTMLExporter().from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))
    gif = b64decode(re.search(r'<img [^>]*src="data:image/gif;base64,([^"]+)"', page)[1])
    assert Image.open(BytesIO(gif)).n_frames > 1

import re
import shutil
import subprocess
from functools import cache

import gymnasium
import pytest
from pptx import Presentation

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main
from hexq_viz.figure.frame import build_diagram
from hexq_viz.scene.canvas import Canvas, Stroke, make_text
from hexq_viz.scene.legend import make_line_entry
from hexq_viz.slides.content import Slide, iter_slides
from hexq_viz.slides.deck import build_pages
from hexq_viz.slides.page import PAGE_BOX, add_page_text, lay_out_slides

SPECIAL_TEXT = r"50% & <b>$x_1$</b> \end{frame} #{"


@cache
def get_pages(name):
    return build_pages(hq.decompose(hq.domains.BUILT_IN[name]()), viz.Theme())


def build_special_text_hierarchy():
    def step(state, action):
        return hq.Outcome({SPECIAL_TEXT: 1}, reward=-1, done=state[SPECIAL_TEXT] == 1)

    return hq.decompose(hq.MDP({SPECIAL_TEXT: range(2), "other": range(2)}, ["go"], step, name=SPECIAL_TEXT))


def index_slides_by_title(hierarchy):
    return {slide.title: slide for slide in iter_slides(hierarchy, lambda slide: False)}


@cache
def get_lake_slides():
    mdp = hq.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    return index_slides_by_title(hq.decompose(mdp, order=["row", "col"]))


@cache
def get_maze_slides():
    rows = ["#" * 19, "#S" + "." * 16 + "#", *["#" + "." * 17 + "#"] * 7, "#" + "." * 16 + "G#", "#" * 19]
    return index_slides_by_title(hq.decompose(hq.from_maze("\n".join(rows))))


def lay_out_slide(slide):
    return lay_out_slides([slide], viz.Theme())[0]


def list_labels(page):
    return [shape.label.replace("\n", " ") for shape in page.canvas.shapes if shape.label]


def read_pdf_pages(path):
    text = subprocess.run(["pdftotext", path, "-"], check=True, capture_output=True, encoding="utf-8").stdout
    return text.split("\f")[:-1]


def test_slides_follow_the_construction():
    titles = [page.title.removeprefix("Level 1: position. ") for page in get_pages("one_way_doors")]
    assert titles[:11] == [
        "One-way doors",
        "The order of the variables",
        "Projection",
        "Exits",
        "An exit may change the context",
        "An exit may end the episode",
        "SCCs",
        "Cuts",
        "Join: no other exit",
        "Join: no other entry",
        "Regions",
    ]
    assert (
        titles.index("The HexQ DAG") < titles.index("The value of a state") < titles.index("An episode, after 0 steps")
    )


def test_states_keep_their_position_size_and_colour_between_steps():
    pages = [page for page in get_pages("one_way_doors") if re.match(r"Level 1: position. (?!Sub-MDP)", page.title)]
    layouts = {
        tuple(
            (shape.tag.id, round(shape.centre.real, 3), round(shape.centre.imag, 3), shape.size, shape.fill)
            for shape in page.canvas.shapes
            if "state" in shape.tag.classes.split()
        )
        for page in pages
    }
    assert (len(pages), [len(layout) for layout in layouts]) == (7, [12])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["taxi", "four_rooms", "one_way_doors", "key_and_door", "patrol"])
def test_text_is_at_least_14_points_and_on_the_page(name):
    for page in get_pages(name):
        canvas = add_page_text(page, has_title=True)
        assert not page.omits_labels, page.title
        assert min(shape.font_size for shape in canvas.shapes if shape.label) >= 14 - 1e-6
        assert min(canvas.box[:2]) >= 0 and canvas.box.right <= PAGE_BOX.right and canvas.box.bottom <= PAGE_BOX.bottom


@pytest.mark.slow
def test_tall_dag_continues_with_every_label_and_call():
    hierarchy = hq.decompose(hq.domains.hanoi(6))
    pages = [page for page in build_pages(hierarchy, viz.Theme()) if page.title.startswith("The HexQ DAG")]
    assert len(pages) > 1 and not any(page.omits_labels for page in pages)
    calls = {line.tag.id for page in pages for line in page.canvas.lines if line.tag.classes == "call"}
    assert len(calls) == hierarchy.dag.number_of_edges()


def test_witness_that_fits_no_slide_is_shown_as_text():
    def draw(theme):
        return build_diagram(make_text(theme, "line\n" * 100), "")

    (page,) = lay_out_slide(Slide("Title", "Caption.", draw, ["The witness."], kind="witness"))
    assert list_labels(page) == ["The witness."]


@pytest.mark.slow
def test_level_that_fits_no_slide_is_summarized_once_with_labels():
    pages = build_pages(hq.decompose(hq.domains.taxi(16)), viz.Theme())
    summaries = [page for page in pages if page.title.startswith("Level 1: taxi. Sub") and "Summarised" in page.notes]
    assert len(summaries) == 1
    pages = [page for page in pages if re.match(r"Level 1: taxi. (?!Sub-MDP)", page.title)]
    assert [(page.title, page.omits_labels) for page in pages] == [("Level 1: taxi. Regions", False)]


def test_last_slide_shows_the_agent_on_the_goal():
    (page,) = lay_out_slide(get_maze_slides()["An episode, after 24 steps"])
    (agent,) = (shape for shape in page.canvas.shapes if shape.tag.id == "agent")
    (goal,) = (shape for shape in page.canvas.shapes if shape.label == "G")
    assert agent.centre == pytest.approx(goal.centre)


def test_value_on_a_wide_map_fits_one_slide():
    (page,) = lay_out_slide(get_maze_slides()["The value of a state"])
    assert not page.omits_labels and "−24" in list_labels(page)
    assert sum(line.tag.classes == "step" for line in page.canvas.lines) == 24


def test_witness_slide_shows_the_contexts_of_the_reason_in_its_title():
    (page,) = lay_out_slide(get_lake_slides()["An exit's reward may depend on the context"])
    assert page.caption.endswith("0 with col=0, but 0.333333 with col=2.")
    highlighted = {
        shape.label for shape in page.canvas.shapes if shape.stroke and shape.stroke.colour == viz.Theme().exit
    }
    assert {label.replace("\n", " ") for label in highlighted} == {"", "reward 0", "reward 1", "mean reward 0.333333"}
    assert [label for label in list_labels(page) if label.startswith("with ")] == ["with col=0", "with col=2"]


def test_stochastic_witnesses_show_the_world_in_both_contexts():
    pages = [page for slide in get_lake_slides().values() if slide.kind == "witness" for page in lay_out_slide(slide)]
    assert [sum(shape.tag.id.endswith("agent") for shape in page.canvas.shapes) for page in pages] == [2] * 4


def test_column_of_states_keeps_its_labels():
    pages = lay_out_slides(
        [slide for slide in get_lake_slides().values() if slide.sequence == "Level 1: row"], viz.Theme()
    )
    labels = [
        [shape.label for shape in page.canvas.shapes if "state" in shape.tag.classes.split()] for (page,) in pages
    ]
    assert labels == [["0", "1", "2", "3"]] * 4


def test_key_defines_every_action_number():
    (page,) = lay_out_slide(get_lake_slides()["Level 2: col. Projection"])
    numbers = [shape for shape in page.canvas.shapes if re.fullmatch(r"a\d+", shape.label)]
    assert {shape.label for shape in numbers if shape.bold} >= {shape.label for shape in numbers} != set()


def test_key_that_fits_no_sidebar_continues_on_further_slides():
    entries = [f"entry {index} of a key that is too long" for index in range(60)]

    def draw(theme):
        return build_diagram(make_text(theme, "body"), "", "", [make_text(theme, entry, 9) for entry in entries])

    pages = lay_out_slide(Slide("Title", "Caption.", draw))
    assert [label for page in pages for label in list_labels(page) if label.startswith("entry")] == entries
    assert {page.title for page in pages[1:]} == {"Title: key"}


def test_split_diagram_parts_have_separate_legends():
    strokes = {"red": Stroke("#ff0000"), "blue": Stroke("#0000ff")}

    def draw(theme):
        body = Canvas(theme)
        for index, stroke in enumerate(strokes.values()):
            body.add_line([300j * index, 300j * index + 200j], stroke)
            body.add_text(300j * index + 100j + 30, "label", 9)
        return build_diagram(body, "", "", [make_line_entry(theme, stroke, name) for name, stroke in strokes.items()])

    assert list(map(list_labels, lay_out_slide(Slide("Title", "Caption.", draw)))) == [
        ["label", "red"],
        ["label", "blue"],
    ]


def test_model_without_a_solvable_start_has_no_episode():
    pages = build_pages(hq.decompose(hq.from_maze("#######\n#S.#.G#\n#######")), viz.Theme())
    assert pages[-1].title == "The HexQ DAG"


@pytest.mark.slow
def test_powerpoint_has_real_titles_and_speaker_notes(tmp_path):
    hierarchy = build_special_text_hierarchy()
    deck = Presentation(viz.export_slides(hierarchy, tmp_path / "deck.pptx"))
    assert deck.slide_width * 9 == deck.slide_height * 16
    assert deck.slides[0].shapes.title.text == SPECIAL_TEXT
    notes = [slide.notes_slide.notes_text_frame.text for slide in deck.slides]
    assert all(notes)
    assert any(hierarchy.explain(hierarchy.levels[0].exits[0]).headline in text for text in notes)


@pytest.mark.slow
@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs pdflatex and Poppler")
def test_beamer_compiles_to_the_pages_of_the_pdf(tmp_path):
    hierarchy = build_special_text_hierarchy()
    expected = read_pdf_pages(viz.export_slides(hierarchy, tmp_path / "painted.pdf"))
    viz.export_slides(hierarchy, tmp_path / "deck.tex")
    subprocess.run(["pdflatex", "-halt-on-error", "deck.tex"], cwd=tmp_path, check=True, capture_output=True)
    actual = read_pdf_pages(tmp_path / "deck.pdf")
    assert len(actual) == len(expected)
    assert SPECIAL_TEXT in actual[0] and SPECIAL_TEXT in expected[0]


def test_command_keeps_a_users_file_and_refuses_other_formats(tmp_path, capsys):
    (tmp_path / "mine.tex").write_text("mine")
    statuses = [
        main(["slides", "one_way_doors", "-o", str(tmp_path / name)]) for name in ("a.tex", "mine.tex", "a.odp")
    ]
    assert statuses == [0, 1, 1]
    assert (tmp_path / "mine.tex").read_text() == "mine"
    assert ".pptx" in capsys.readouterr().err

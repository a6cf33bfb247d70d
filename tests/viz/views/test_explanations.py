import pytest

import hexq_graph as hq
import hexq_viz as viz
from hexq_cli.main import main
from support.oracle import generate_random_model
from support.svg_document import SvgDocument, get_hierarchy


def get_texts(subject, **options):
    """Return the lines of text in the SVG of `subject`."""
    return SvgDocument(viz.draw(subject, **options)).get_texts()


@pytest.fixture(scope="module")
def taxi():
    return get_hierarchy("taxi")


def test_exit_explanation_shows_both_witnesses(taxi):
    rendered = get_texts(taxi.explain({"taxi": 0}, "pickup"))
    assert {"with passenger=0", "with passenger=4", "passenger=taxi", "reward −1", "reward −10"} <= set(rendered)


def test_unlikely_outcome_that_causes_the_exit_is_shown():
    def compute_outcomes(state, action):
        likely_outcomes = [hq.Outcome({"x": x}, -1, 0.111) for x in range(9)]
        return [*likely_outcomes, hq.Outcome({"y": 1 - state["y"]}, -1, 0.001)]

    h = hq.decompose(hq.MDP({"x": range(10), "y": range(2)}, ["go"], compute_outcomes), ["x", "y"])
    assert {"0.001", "y=1", "and 6 more outcomes"} <= set(get_texts(h.explain({"x": 9}, "go")))


def test_terminal_move_ends_on_the_goal_cell():
    h = get_hierarchy("rooms")
    world, step = viz.World(h.mdp), h.run({"position": 22, "room": 1})[-1]
    assert world.get_pieces_after(step)["agent"] == world.grid.cell_size * (7 + 5j)
    assert (5, 7) in h.mdp.hints.marks


def test_title_false_omits_the_explanation_text(taxi):
    explanation = taxi.explain({"taxi": 0}, "pickup")
    assert explanation.details[0] in get_texts(explanation)
    assert explanation.details[0] not in get_texts(explanation, title=False)


def test_marking_shows_its_first_mistake(taxi):
    assert {"Not yet", "in every context", "taxi=7"} <= set(get_texts(taxi.check_exits([(12, "north")])))
    assert "Level 1 has 1 region." in get_texts(taxi.check_regions([range(25)]))


@pytest.mark.slow
def test_large_level_falls_back_to_an_outline():
    h = hq.decompose(hq.domains.taxi(60))
    assert {"118 steps", "region 0: 3,600 states"} <= set(get_texts(h.explain_regions(0, 3599)))
    assert "The level that changed is too large to draw." in get_texts(
        hq.compare(h, hq.decompose(hq.domains.taxi(60, stands=3)))
    )


def test_ranking_shows_orders_with_their_storage(taxi):
    assert {"taxi, passenger, destination", "776", "default", "flat table"} <= set(get_texts(hq.rank_orders(taxi.mdp)))


@pytest.mark.parametrize("name", ["<s>", "x&y", "a::b", '"', "\\N", "λ", ""])
def test_names_are_rendered_verbatim(name):
    def compute_outcomes(state, action):
        return hq.Outcome({"at": name}, -1 - state["day"], done=state["at"] == name)

    h = hq.decompose(hq.MDP({"at": ["here", name], "day": [0, 1]}, [name], compute_outcomes), ["at", "day"])
    assert f"at={name}" in get_texts(h.explain({"at": "here"}, name))
    assert f"at={name}" in get_texts(h.explain_entry(name))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_all_explanation_types_render_for_random_models(seed):
    model = generate_random_model(seed, stochastic=seed % 2)
    h, other = hq.decompose(model.to_mdp()), hq.decompose(generate_random_model(seed + 1, stochastic=True).to_mdp())
    state, level = model.decode_state(model.states[0]), h.levels[0]
    explanations = [h.explain(state, action, level=number) for action in model.actions for number in (1, 2)]
    explanations += [h.explain_entry(state), h.explain_regions(level.states[0], level.states[-1]), h.check_exits([])]
    explanations += [hq.compare(h, other), hq.rank_orders(h.mdp)]
    for explanation in explanations:
        rendered = " ".join(get_texts(explanation, theme="thesis" if seed % 3 else "default"))
        assert explanation.title in rendered


def test_value_explanation_uses_the_value_view():
    h = get_hierarchy("rooms")
    assert "−8" in " ".join(get_texts(h.explain_value({"position": 3, "room": 0})))


def test_mime_bundle_contains_the_explanation_svg(taxi):
    assert "is an exit" in taxi.explain({"taxi": 0}, "pickup")._repr_mimebundle_()["image/svg+xml"]


def test_explain_command_saves_the_picture(tmp_path):
    assert main(["explain", "taxi", "taxi=0", "pickup", "-o", str(tmp_path / "why.svg")]) == 0
    assert "with passenger=4" in (tmp_path / "why.svg").read_text(encoding="utf-8")

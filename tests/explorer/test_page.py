"""Features of all tabs: saving, keys, themes, window sizes, escaping, notebooks and large models."""

import json
from xml.etree import ElementTree

import pytest

import hexq_graph as hq
import hexq_viz as viz

pytestmark = pytest.mark.slow

SVG = "{http://www.w3.org/2000/svg}"
TABS = ["Explore", "Build", "Play", "Practice"]
MARKUP_NAME = "</script><img src=x onerror=alert(1)>"


def save_svg(page, scope=None):
    with page.expect_download() as download:
        (scope or page).get_by_role("button", name="Save SVG").click()
    return download.value.suggested_filename, ElementTree.parse(download.value.path()).getroot()


def test_saved_svg_keeps_highlights_and_zoom(open_explorer):
    ui = open_explorer("taxi")
    ui.select_option("Level", "Level 1: taxi")
    ui.click_elements("state-12")
    name, full_view = save_svg(ui.page)
    assert name == "level-1-taxi.svg"
    assert {str(cell) for cell in range(25)} <= {text.text for text in full_view.iter(f"{SVG}text")}
    assert full_view.find(".//*[@data-highlight='state-12']") is not None
    assert full_view.find(".//*[@class='hit-area']") is None
    ui.press_keys("+", "+")
    heights = [float(root.find(f"{SVG}svg").get("viewBox").split()[3]) for root in (full_view, save_svg(ui.page)[1])]
    assert heights[1] == pytest.approx(heights[0] / 1.4**2, rel=0.01)
    ui.open_tab("Play")
    assert len(save_svg(ui.page)[1].findall(f"{SVG}svg")) == 2  # the world and the DAG


def test_tabs_are_operable_by_keyboard(open_explorer, get_explorer):
    ui, h = open_explorer("taxi"), get_explorer("taxi").hierarchy

    def focus_by_tab_key(selector):
        for _ in range(30):
            ui.press_keys("Tab")
            if ui.page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    focus_by_tab_key("[data-id=sub-3-0]")
    ui.press_keys("ArrowDown", "ArrowDown", "ArrowLeft", "Enter")
    assert ui.panel.locator("h2").inner_text().startswith("to taxi=")
    ui.press_keys("ArrowRight", "ArrowDown", "Enter")
    assert ui.shows_explanation(h.explain_entry({"taxi": 6}))
    focus_by_tab_key(".rows button")
    ui.press_keys("Enter")
    assert ui.shows_explanation(h.explain({"taxi": 6}, "north"))

    ui.press_keys("2", "PageDown")
    assert ui.caption.inner_text().startswith("Exits.")
    ui.press_keys("3", "ArrowRight")
    assert ui.caption.inner_text().startswith("Step 1 of")
    ui.press_keys("4")
    focus_by_tab_key("[data-id=state-0]")
    ui.press_keys("Enter", "Space", "Escape", "ArrowRight", "Enter", "Space")
    assert ui.panel.locator(".rows button").all_inner_texts() == ["(taxi=0, north)", "(taxi=1, north)"]
    ui.press_keys("?")
    assert ui.page.get_by_role("dialog").is_visible()
    ui.press_keys("Escape")
    with ui.page.expect_download():
        ui.press_keys("s")


def test_theme_follows_preference_and_toggle(open_explorer):
    ui = open_explorer("taxi", color_scheme="dark")

    def measure_brightness():
        """Return the brightness, from 0 to 255, of the page's background, a node's fill and its text."""
        colours = ui.get_element("sub-3-0").evaluate(
            """node => [getComputedStyle(document.body).backgroundColor,
                        ...["rect", "text"].map(part => getComputedStyle(node.querySelector(part)).fill)]"""
        )
        return [sum(map(int, colour[4:-1].split(","))) / 3 for colour in colours]

    page, fill, text = measure_brightness()
    assert page == fill < 50 and text > 200
    image = save_svg(ui.page)[1]
    saved_colours = {element.get(name, "none") for element in image.iter() for name in ("fill", "stroke")}
    assert image.find(f"{SVG}rect").get("fill") == "rgb(23, 28, 35)"
    assert not any("var(" in colour or "light-dark(" in colour for colour in saved_colours)
    ui.click_button("Dark or light")
    page, fill, text = measure_brightness()
    assert page == fill == 255 and text < 50


@pytest.mark.parametrize("size", [(1024, 768), (1920, 1080)])
def test_controls_fit_viewport(open_explorer, size):
    ui = open_explorer("taxi", size)
    for tab in TABS:
        ui.open_tab(tab)
        overflow = ui.page.evaluate(
            """() => [...document.querySelectorAll("header button, .toolbar > *, .footer button, .stage, aside")]
                .map(element => element.getBoundingClientRect())
                .filter(box => box.right > innerWidth + 1 || box.bottom > innerHeight + 1).length"""
        )
        assert overflow == 0
        assert ui.stage.bounding_box()["height"] > size[1] / 10


def collect_all_text(ui):
    """Open every picture of every tab, select the first and last element of each kind, and return the text."""
    return ui.page.evaluate(
        """() => {
          const findAll = (selector) => [...document.querySelectorAll(`section:not([hidden]) ${selector}`)];
          const pressKey = (key, target = document.body) =>
            target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
          const texts = [];
          const forEachOption = (selectIndex, callback) =>
            [...(findAll("select")[selectIndex]?.options ?? [0])].forEach((_, index) => {
            const list = findAll("select")[selectIndex];
            if (list) Object.assign(list, { selectedIndex: index }).dispatchEvent(new Event("change"));
            callback();
          });
          const readText = () => texts.push(findAll("aside")[0].textContent, findAll(".footer")[0].textContent);
          const selectTargets = () => ["state", "edge.target", "exit", "cut", "region"].forEach((kind) => {
            for (const index of [0, -1]) {
              const target = findAll(`.stage .target.${kind}`).at(index);
              if (target && !target.dataset.id.startsWith("sub")) pressKey("Enter", target);
              readText();
            }
          });
          forEachOption(0, () => forEachOption(1, () => { readText(); selectTargets(); }));
          pressKey("2");
          for (let step = 0; step < 30; step++) selectTargets(), pressKey("PageDown");
          pressKey("3");
          forEachOption(0, () => { for (let step = 0; step < 4; step++) readText(), pressKey("PageDown"); });
          pressKey("4");
          forEachOption(0, () => { selectTargets(); findAll(".footer button")[0]?.click(); readText(); });
          return texts.join(" ");
        }"""
    )


@pytest.mark.parametrize("name", ["hanoi", "valves", "flat", "learned", "patrol"])
def test_views_render_without_missing_values(open_explorer, name):
    text = collect_all_text(open_explorer(name))
    assert "is an entry" in text
    assert not any(word in text for word in ("undefined", "null", "NaN", "[object"))


def test_markup_in_names_is_escaped(open_explorer, get_explorer):
    ui, h = open_explorer("markup"), get_explorer("markup").hierarchy
    assert ui.page.locator("h1").inner_text() == h.mdp.name
    assert ui.page.title().startswith(h.mdp.name)
    ui.select_option("Level", "Level 1: </script>")
    assert " ".join(ui.get_element("state-0").locator("text").all_text_contents()).split() == MARKUP_NAME.split()
    assert "<!--<script>" in [text.text for text in save_svg(ui.page)[1].iter(f"{SVG}text")]
    assert h.explain({"</script>": MARKUP_NAME}, "</iframe>").headline in collect_all_text(ui)
    assert ui.page.locator("img, iframe").count() == 0
    assert ui.page.locator("script").count() == 3


def test_mounts_in_one_document_are_independent(open_explorer, get_explorer, read_payload):
    page = open_explorer(get_explorer("doors").html.split('<script type="module">')[0]).page
    page.evaluate(
        """async (payloads) => {
          const { mount } = await import("hexq/main.js");
          window.unmounts = [];
          for (const data of payloads) {
            const element = document.body.appendChild(document.createElement("div"));
            element.style.height = "360px";
            unmounts.push(await mount(element, { loadData: async () => JSON.parse(data) }));
          }
        }""",
        [json.dumps(read_payload(get_explorer(name))) for name in ("doors", "valves")],
    )
    first, second = page.locator(".hexq-root").all()
    second.locator("main").press("2")
    second.locator("main").press("d")
    assert page.get_by_role("tab", selected=True).all_inner_texts() == ["Explore", "Build"]
    assert [root.get_attribute("data-theme") for root in (first, second)] == ["light", "dark"]
    page.evaluate("unmounts[0]()")
    assert page.get_by_role("tab", selected=True).all_inner_texts() == ["Build"]


def test_notebook_frames_are_independent_and_have_fallback(open_explorer, get_explorer):
    bundles = [get_explorer(name)._repr_mimebundle_() for name in ("doors", "markup")]
    page = open_explorer("<meta charset=utf-8>" + "".join(bundle["text/html"] for bundle in bundles)).page
    first, second = (page.frame_locator("iframe").nth(index) for index in range(2))
    first.get_by_role("tab", name="Build").click()
    assert second.get_by_role("tab", selected=True).inner_text() == "Explore"
    assert second.locator("h1").inner_text().endswith(MARKUP_NAME)
    assert save_svg(page, first)[0] == "level-1-position-projection.svg"

    # A notebook that is not trusted drops the frames.
    assert page.locator("img:visible").count() == 0
    page.evaluate("document.querySelector('iframe').remove()")
    assert page.locator("img:visible").evaluate("image => image.naturalWidth") > 200
    assert bundles[0]["image/png"] in page.locator("img:visible").get_attribute("src")


@pytest.mark.parametrize(
    ("model", "omissions"),
    [
        (lambda: hq.domains.taxi(50, stands=20), ["of its 20 sub-MDPs", "of the 1,050,000 states"]),
        (lambda: hq.domains.hanoi(50), ["of the 7.2 × 10²³ states", "Long episodes stop after"]),
    ],
    ids=["million-state taxi", "hanoi 50"],
)
def test_large_model_fits_budget_and_lists_omissions(open_explorer, model, omissions):
    page = viz.explore(hq.decompose(model()), tab="play", detail=0.1)
    assert len(page.html.encode()) < 1_500_000  # The default budget gives about 2.5 MB, so this bound tests `detail`.
    ui = open_explorer(page)
    ui.press_keys("ArrowRight")
    assert ui.caption.inner_text().startswith("Step 1 of")
    ui.click_button("parts left out")
    listed_omissions = ui.page.locator("dialog li").all_inner_texts()
    assert listed_omissions == list(page.left_out)
    assert all(omission in " ".join(listed_omissions) for omission in omissions)


def test_omitted_parts_show_python_call(open_explorer, get_explorer):
    ui = open_explorer(viz.explore(get_explorer("taxi").hierarchy, detail=0.004))
    text = collect_all_text(ui)
    assert "This page leaves out the reason. In Python: h.explain(h.levels[0].pairs[" in text
    assert "This page leaves out its policy and values" in text
    assert "undefined" not in text

"""What a lecturer and a student rely on, in Chromium and in Firefox. Each browser has one page for all tests."""

import re
import shutil
import time

import pytest

import hexq_viz as viz
from support.browser_drivers import TIMEOUT_SECONDS, VISIBLE_TAB, ChromiumDriver, FirefoxDriver

pytestmark = pytest.mark.slow

PROJECTOR = 1024, 768


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request):
    if request.param == "firefox" and not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("no firefox and geckodriver on PATH")
    driver = FirefoxDriver() if request.param == "firefox" else ChromiumDriver(request.getfixturevalue("browser"))
    yield driver
    driver.close()


@pytest.fixture
def open_page(driver, get_explorer, tmp_path):
    """Open a key of `MODELS` at a URL fragment, from a file:// URL."""

    def open_page(name, fragment="", size=PROJECTOR):
        driver.set_size(*size)
        driver.open_url(f"{get_explorer(name).save(tmp_path / f'{name}.html').as_uri()}#{fragment}")
        driver.wait_for_picture()
        return driver

    yield open_page
    driver.evaluate_script("() => localStorage.clear()")
    errors, driver.errors[:] = list(driver.errors), []
    assert not errors


def mark_exit(ui, state_index, action):
    ui.click_element(f"state-{state_index}")
    ui.click_selector(".choice label", action)


def reload_page(ui):
    ui.reload()
    ui.wait_for_picture()


def test_marks_survive_reload_and_start_again_clears_one_task(open_page):
    ui = open_page("valves", "tab=practice")
    mark_exit(ui, 0, "open")
    mark_exit(ui, 3, "open")
    ui.click_selector("button", "Check my answer")
    ui.click_selector("button", "Now the regions")
    ui.click_element("state-0")
    reload_page(ui)
    assert (ui.get_tab_name(), ui.get_text(".caption")) == ("Practice", "Mark the regions. 4 states to go.")
    ui.click_selector("button", "Start again")
    assert ui.get_text(".caption") == "Mark the regions. 5 states to go."
    ui.go_back()
    ui.wait_until("() => !!document.querySelector('.result.success')")
    assert ui.get_text(".caption") == "Mark the exits. You have marked 2 pairs."
    assert open_page("doors", "tab=practice").get_text(".caption") == "Mark the exits. You have marked 0 pairs."


def test_answers_of_format_version_1_are_loaded(open_page):
    ui = open_page("valves", "tab=practice")
    exits = '{"markedPairs": [2], "mistakes": null}'
    regions = '{"groups": [0, 0, 1, null, null], "activeGroup": 1, "groupCount": 2, "mistakes": null}'
    stored = f'{{"1": {{"exits": {exits}, "regions": {regions}}}}}'
    ui.evaluate_script("(text) => localStorage.setItem('hexq-practice:1:d63f8b6f68400c1e', text)", stored)
    reload_page(ui)
    assert ui.get_texts(".rows button") == ["(pipe=a, open)"]
    ui.click_selector("button", "2. Regions")
    assert ui.get_texts("[data-marker]") == ["A", "A", "B"]


def test_url_restores_view_and_back_returns(open_page):
    ui = open_page("taxi")
    ui.click_element("sub-1-0")
    ui.click_element("state-7")
    reload_page(ui)
    assert ui.get_text("aside h2") == "taxi=7"
    for heading in ("to taxi=0 (R)", "Sub-MDPs and their calls"):
        ui.go_back()
        ui.wait_until("(heading) => document.querySelector('aside h2').textContent === heading", heading)
    ui.press_key("3")
    ui.press_key("PageDown")
    ui.wait_until("() => location.hash.endsWith('step=1')")
    reload_page(ui)
    assert ui.get_text(".caption").startswith("Step 1 of")
    assert open_page("taxi", "tab=build&level=2&step=2").get_text(".caption").startswith("Exits.")
    assert open_page("taxi", "tab=toString&level=1&view=99&state=-1&pairs=x").get_text("aside h2") == "taxi"


def test_dag_keeps_its_zoom_and_scroll_position(open_page):
    ui = open_page("taxi", size=(1024, 400))
    read_view = """() => [
      document.querySelector(".stage > svg").getAttribute("viewBox"), document.querySelector("aside").scrollTop]"""
    ui.press_key("+")
    ui.evaluate_script("() => document.querySelector('aside').scrollTo(0, 9999)")
    ui.evaluate_script("() => document.querySelector('.rows button:last-child').scrollIntoView({ block: 'nearest' })")
    view = ui.evaluate_script(read_view)
    ui.click_selector(".rows button", "Level 1")
    ui.click_selector("button", "Back to the DAG")
    assert ui.evaluate_script(read_view) == view
    assert view[1] > 0


@pytest.mark.parametrize("key", ["PageDown", "ArrowRight"])
def test_clicker_steps_whichever_control_has_focus(open_page, key):
    for tab, selectors, caption in [
        ("build", ["select", ".steps button", ".footer button"], "Regions."),
        ("play", ["select", "[type=range]", ".toolbar button", ".footer select"], "Step 4 of 18"),
    ]:
        ui = open_page("taxi", f"tab={tab}")
        for selector in selectors:
            ui.evaluate_script("(selector) => document.querySelector(selector).focus()", f"{VISIBLE_TAB} {selector}")
            ui.press_key(key)
        assert ui.get_text(".caption").startswith(caption)
    ui.click_selector("[aria-label='Step back']")
    ui.press_key("Space")
    assert ui.get_text(".primary") == "Pause" or not ui.get_text(".caption").startswith(("Step 2 ", "Step 3 "))


@pytest.mark.parametrize(("name", "fragment"), [("taxi", "level=3&view=0"), ("patrol", "tab=play&step=3")])
def test_panel_breaks_no_word_or_number(open_page, name, fragment):
    broken_words = open_page(name, fragment).evaluate_script(
        """(tab) => {
          const walker = document.createTreeWalker(document.querySelector(`${tab} aside`), NodeFilter.SHOW_TEXT);
          const brokenWords = [];
          for (let node; (node = walker.nextNode()); ) {
            for (const match of node.data.matchAll(/[\\w=.−]+/g)) {
              const range = new Range();
              range.setStart(node, match.index);
              range.setEnd(node, match.index + match[0].length);
              if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) brokenWords.push(match[0]);
            }
          }
          return brokenWords;
        }""",
        VISIBLE_TAB,
    )
    assert broken_words == []


@pytest.mark.parametrize(
    ("name", "fragments"),
    [
        ("taxi", ["", "level=2", "level=2&view=0", "tab=build&step=2", "tab=play", "tab=practice"]),
        ("maze", ["", "level=1", "level=1&view=rooms", "level=2", "tab=play"]),
        ("lake", ["", "level=2", "level=2&view=0", "tab=play"]),
    ],
)
def test_projector_shows_readable_text_and_every_node(open_page, name, fragments):
    for fragment in fragments:
        font_size, cropped_ids = open_page(name, fragment).evaluate_script(
            """(tab) => {
              const findAll = (selector) => [...document.querySelectorAll(`${tab} .stage > svg ${selector}`)];
              const isCropped = (node) => {
                const [box, stage] = [node, node.closest(".stage")].map((element) => element.getBoundingClientRect());
                const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
                return x < stage.left || x > stage.right || y < stage.top || y > stage.bottom;
              };
              return [
                Math.min(...findAll("text").map((text) => text.getAttribute("font-size") * text.getScreenCTM().a)),
                findAll(":is(.state, .sub-mdp, .action)").filter(isCropped).map((node) => node.dataset.id),
              ];
            }""",
            VISIBLE_TAB,
        )
        assert (fragment, font_size >= 12, cropped_ids) == (fragment, True, [])


def test_whole_diagram_button_shows_detailed_layout(open_page):
    ui = open_page("four rooms", "level=1")
    assert "State labels are omitted" in ui.get_text(".stage > svg")
    ui.click_selector("button", "Whole diagram")
    ui.wait_for_picture()
    assert "State labels are omitted" not in ui.get_text(".stage > svg")


@pytest.mark.parametrize("size", [(375, 553), (667, 331)])
def test_phone_shows_every_control(open_page, size):
    for fragment in ("level=1", "tab=build", "tab=play", "tab=practice"):
        hidden_controls, stage_height = open_page("taxi", fragment, size).evaluate_script(
            """(tab) => {
              const isHidden = (control) => {
                const { left, right, top, bottom, height } = control.getBoundingClientRect();
                const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
                return height < 12 || corners.some((corner) => !control.contains(document.elementFromPoint(...corner)));
              };
              const selector = `header button, ${tab} :is(.toolbar, .footer) :is(button, select, input)`;
              return [
                [...document.querySelectorAll(selector)].filter(isHidden).map((control) => control.outerHTML),
                document.querySelector(`${tab} .stages`).clientHeight,
              ];
            }""",
            VISIBLE_TAB,
        )
        assert hidden_controls == []
        assert stage_height > 150


def test_sub_mdp_links_to_its_callees_and_callers(open_page):
    ui = open_page("taxi", "level=3&view=0")
    for label, level_number in [("to passenger=taxi (aboard), taxi=4 (G)", 2), ("to taxi=20 (Y)", 1)]:
        ui.click_selector(".rows button", label)
        assert (ui.get_text("aside .overline"), ui.get_text("aside h2")) == (f"Sub-MDP of level {level_number}", label)
    ui.click_selector(".rows button", "to passenger=taxi (aboard), taxi=0 (R)")
    assert ui.get_text("aside .overline") == "Sub-MDP of level 2"


def test_diagnosis_and_omissions_are_shown(open_page, get_explorer):
    ui, h = open_page("lake"), get_explorer("lake").hierarchy
    assert h.summary().diagnosis in ui.get_texts(".notice")
    ui.click_selector("header button", "parts left out")
    assert "the pictures of 8 of its 32 exits" in ui.evaluate_script(
        "() => document.querySelector('dialog[open]').textContent"
    )
    ui = open_page("lake", f"level=1&pairs={h.levels[0].exits[-1].index}")
    assert ui.get_text(".notice").startswith("This page leaves out its picture. In Python: viz.draw(h.explain(")


def test_notebook_frame_follows_theme_and_keeps_marks(driver, get_explorer, tmp_path):
    def wait_in_frame(function):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not driver.evaluate_in_frame(function):
            assert time.monotonic() < deadline, function
            time.sleep(0.05)

    output = viz.explore(get_explorer("valves").hierarchy, tab="practice")._repr_mimebundle_()["text/html"]
    (tmp_path / "lab.html").write_text(f'<meta charset=utf-8><body data-jp-theme-light="false">{output}', "utf-8")
    driver.set_size(*PROJECTOR)
    driver.open_url((tmp_path / "lab.html").as_uri())
    wait_in_frame("() => document.body?.dataset.theme === 'dark'")
    driver.evaluate_script("() => { document.body.dataset.jpThemeLight = 'true'; }")
    wait_in_frame("() => document.body.dataset.theme === 'light'")
    driver.evaluate_in_frame(
        """() => {
          for (const text of ["2. Regions", "Put the rest in region A"])
            [...document.querySelectorAll("button")].find((button) => button.textContent === text).click();
        }"""
    )
    driver.wait_until("() => localStorage.length === 1")
    driver.reload()
    wait_in_frame(
        """() => {
          [...document.querySelectorAll("button")].find((button) => button.textContent === "2. Regions")?.click();
          return document.querySelectorAll("[data-marker]").length === 5;
        }"""
    )
    driver.evaluate_script("() => localStorage.clear()")


def test_explanations_stay_while_mistakes_are_corrected(open_page):
    ui = open_page("valves", "tab=practice")
    ui.click_selector("button", "Check my answer")
    explanations = ui.get_texts(".mistake .headline")
    mark_exit(ui, 0, "open")
    assert ui.get_texts(".mistake .headline") == explanations
    assert ui.get_texts(".mistake .tag") == ["Corrected", "Missed"]

    ui.click_selector("button", "2. Regions")
    ui.click_selector("button", "Put the rest in region A")
    ui.click_selector("button", "Check my answer")
    ui.click_element("state-2")
    assert "You put both pipe=a and pipe=c in region A." in ui.get_text(".mistake")
    assert "leads from the region of pipe=a to the region of pipe=c" in ui.get_text(".mistake")
    assert not re.search(r"region \d", ui.get_text("aside"))


def test_cut_is_explained_without_later_join(open_page):
    for step, expected in [
        (3, "is not an exit before any cut"),
        (4, "is cut: it may lead from position=1 to position=2"),
    ]:
        ui = open_page("doors", f"tab=build&step={step}")
        ui.click_element("state-1")
        ui.click_selector(".rows button", "east")
        assert f"(position=1, east) {expected}" in ui.get_text("aside")
        assert "restored" not in ui.get_text("aside")


def test_rollouts_differ_and_slips_are_described(open_page, get_explorer):
    h, start = get_explorer("slippery rooms").hierarchy, {"position": 0, "room": 0}
    ui, paths = open_page("slippery rooms", "tab=play&start=0.0"), set()
    assert "the mean return of all episodes" in ui.get_text("aside")
    for _ in range(5):
        episode = h.run(start, seed=int(ui.get_text(".toolbar .hint").split()[-1]))
        assert ui.get_text(".caption").startswith(f"{len(episode)} steps.")
        paths.add(tuple(step.next_state["position"] for step in episode))
        ui.click_selector("button", "Next rollout")
    assert len(paths) == 5
    index = next(index for index, step in enumerate(episode) if step.next_state == step.state)
    caption = open_page("slippery rooms", f"tab=play&start=0.0&rollout=5&step={index + 1}").get_text(".caption")
    assert "changes nothing; the most likely one leads to position=" in caption


def test_continuing_episode_stops_at_horizon(open_page, get_explorer):
    h, start = get_explorer("patrol").hierarchy, {"position": 5, "checkpoint": 0, "floor": 0}
    codes = ".".join(map(str, h.mdp.get_codes(start)))
    ui = open_page("patrol", f"tab=play&start={codes}&horizon=7")
    expression, value = ui.get_text(".sum p").replace("−", "-").replace("×", "*").split(" = ")[1:]
    assert "*" in expression
    assert eval(expression) == pytest.approx(float(value), abs=1e-3) == pytest.approx(h.value(start), abs=1e-3)
    ui = open_page("patrol", f"tab=play&start={codes}&horizon=7&step=50")
    assert ui.get_text(".caption").startswith("Step 7 of 7") and ui.get_text(".caption").endswith("the horizon.")
    discounted_return = float(ui.get_text(".total-reward b").replace("−", "-"))
    assert discounted_return == pytest.approx(h.run(start, max_steps=7).discounted_return, abs=1e-3)

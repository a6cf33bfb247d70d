// The Explore tab: the HexQ DAG, and the levels and sub-MDPs that it opens.

import { LevelDetails, renderHeading, renderOmission, renderRows } from "./details.js";
import { showOmissions } from "./dialogs.js";
import {
  createBackLink,
  createButton,
  createHtml,
  createIcon,
  createParagraph,
  createSelect,
  createTabLayout,
  setChildren,
} from "./dom.js";
import { parseIndex } from "./router.js";
import { findPairs, getSelection, highlightSelection, isExit, LEVEL_ID_PATTERN, parseSelection } from "./selection.js";
import { Stage } from "./stage.js";

const DAG_ID_PATTERN = /^(?:sub-(\d+)-(\d+)|(?:level|rest)-(\d+)|action-\d+|call-.*)$/;
const SELECTABLE_ID_PATTERN = /^(?:call-.*-)?(?:action-(\d+)|sub-(\d+)-(\d+)|rest-\d+)$/;

export function createExploreTab(data) {
  const targetPattern = new RegExp(`${DAG_ID_PATTERN.source}|${LEVEL_ID_PATTERN.source}`);
  const stage = new Stage({ colours: data.colours, targetPattern, onSelect: selectElement, keepsTextReadable: true });
  const layout = createTabLayout("Explore", stage);
  let level = null; // The DAG is shown while this is null.
  let view = "graph"; // "graph", "regions", "rooms", or the index of a sub-MDP.
  let selection = null; // In the DAG, the id of an action or a call.
  const panelScrollTops = new Map(); // by route
  const getRouteKey = () => JSON.stringify(getRoute());

  /** Level number 0 opens the DAG. A sub-MDP that is not in the payload opens its level's graph. */
  function openView(levelNumber, nextView = "graph", nextSelection = null) {
    panelScrollTops.set(getRouteKey(), layout.panel.scrollTop);
    level = data.levels[levelNumber - 1] ?? null;
    view = level && listViews().some(({ key }) => key === nextView) ? nextView : "graph";
    selection = nextSelection;
    render();
    layout.panel.scrollTop = panelScrollTops.get(getRouteKey()) ?? 0;
  }

  const getRoute = () => (level ? { level: level.number, view, ...selection } : { node: selection });

  function setRoute(route) {
    const nextLevel = data.levels[route.level - 1];
    if (!nextLevel) return openView(0, "graph", SELECTABLE_ID_PATTERN.test(route.node) ? route.node : null);
    openView(nextLevel.number, parseIndex(route.view, Infinity) ?? route.view, parseSelection(nextLevel, route));
  }

  const setSelection = (nextSelection) => openView(level?.number ?? 0, view, nextSelection);

  function selectElement(id) {
    if (level) return setSelection(getSelection(level, stage, id, level.subMdps[view]?.solution));
    const [, subMdpLevel, subMdpIndex, levelNumber] = id.match(DAG_ID_PATTERN);
    if (subMdpIndex) openView(Number(subMdpLevel), Number(subMdpIndex));
    else if (levelNumber) openView(Number(levelNumber));
    else setSelection(id);
  }

  function render() {
    const titles = ["HexQ DAG", ...data.levels.map(({ title }) => title)];
    const levelSelect = createSelect("Level", titles, level?.number ?? 0, openView);
    if (level) renderLevel(levelSelect);
    else renderDag(levelSelect);
    layout.reportRoute();
  }

  function listViews() {
    const regionsPicture = level.steps.find((step) => step.kind === "regions")?.picture;
    return [
      { key: "graph", label: "Transition graph" },
      regionsPicture && { key: "regions", label: "Regions and SCCs", picture: regionsPicture },
      level.number === 1 && data.map && { key: "rooms", label: "Regions on the map", picture: data.map },
      ...level.subMdps.map(({ name, solution }, key) => ({
        key,
        label: `Sub-MDP ${name}`,
        picture: solution?.picture,
      })),
    ].filter(Boolean);
  }

  function renderLevel(levelSelect) {
    const views = listViews();
    const viewIndex = views.findIndex(({ key }) => key === view);
    const labels = views.map(({ label }) => label);
    setChildren(
      layout.toolbar,
      levelSelect,
      createIcon("next"),
      createSelect("View", labels, viewIndex, (index) => openView(level.number, views[index].key)),
      createButton(".end", () => openView(0), createIcon("back"), "Back to the DAG"),
    );
    stage.showPicture(views[viewIndex].picture ?? level.graph);
    highlightSelection(stage, level, selection);

    const subMdp = level.subMdps[view];
    const details = new LevelDetails(level, {
      levels: data.levels,
      onSelect: setSelection,
      onOpenSubMdp: openView,
      solution: subMdp?.solution,
    });
    if (selection) setChildren(layout.panel, details.renderSelection(selection, subMdp ? "The sub-MDP" : "The level"));
    else setChildren(layout.panel, subMdp ? renderSubMdpOverview(details, subMdp) : renderLevelOverview(details));
  }

  function renderDag(levelSelect) {
    setChildren(layout.toolbar, levelSelect);
    stage.showPicture(data.dag);
    if (!selection) return setChildren(layout.panel, renderHierarchyOverview());
    stage.addHighlight(selection, data.colours.exit);
    stage.fadeElements((id) => id.startsWith("call-") && id !== selection && !id.endsWith(`-${selection}`), 0.2);
    const backLink = createBackLink("The hierarchy", () => setSelection(null));
    setChildren(layout.panel, backLink, renderCallee(selection));
  }

  function renderHierarchyOverview() {
    const link = createButton(".link", () => showOmissions(layout.element, data.omissions), "See what is left out.");
    return [
      renderHeading(null, "The hierarchy", "Sub-MDPs and their calls"),
      createParagraph(
        "Each box is a sub-MDP: a small task whose actions are the exits of the level below. ",
        "Click one for its policy and values, or a row for its level.",
      ),
      data.diagnoses.map((sentence) => createHtml("p.notice", {}, sentence)),
      data.summary.map((sentence) => createParagraph(sentence)),
      data.omissions.length > 0 && createHtml("p.notice", {}, "This model is too large to show in full. ", link),
      renderRows("Levels", data.levels.toReversed(), ({ number, colour, title, counts }) => [
        () => openView(number),
        createHtml("span.dot", { style: `background: ${colour}` }),
        createHtml("span", {}, title),
        createHtml("span.aside", {}, `${counts["Sub-MDPs"]} sub-MDP${counts["Sub-MDPs"] === "1" ? "" : "s"}`),
      ]),
    ];
  }

  /** Describe a primitive action, or the target of a call, with the exits that use it. */
  function renderCallee(id) {
    const [, action, levelNumber = 1, subMdpIndex] = id.match(SELECTABLE_ID_PATTERN);
    const calleeLevel = data.levels[levelNumber - 1];
    const subMdp = calleeLevel?.subMdps[subMdpIndex];
    if (!action && !subMdp) return renderOmission("the sub-MDPs that this arrow leads to");
    const exits =
      subMdp?.exits ?? findPairs(calleeLevel, (pair) => isExit(pair) && pair.primitiveAction === Number(action));
    const description = subMdp
      ? `The caller runs this sub-MDP of level ${levelNumber} ${exits.length ? "until it reaches its goal, and then takes one of the exits there" : "forever"}.`
      : "One step in the environment. A sub-MDP of level 1 may choose it wherever it is not an exit, or is its own exit.";
    return [
      renderHeading(
        calleeLevel,
        subMdp ? "A call to the sub-MDP" : "Primitive action",
        subMdp?.name ?? data.actions[action],
      ),
      createParagraph(description),
      subMdp &&
        createButton("", () => openView(calleeLevel.number, Number(subMdpIndex)), "Open it", createIcon("next")),
      renderRows(subMdp ? "Its exits" : "Exits that use it", exits, (index) => [
        () => openView(calleeLevel.number, "graph", { pairs: [index] }),
        calleeLevel.pairs[index].name,
      ]),
    ];
  }

  function renderLevelOverview(details) {
    const counts = Object.entries(level.counts).map(([name, count]) =>
      createHtml("div", {}, createHtml("b", {}, count), name),
    );
    return [
      renderHeading(level, `Level ${level.number}`, level.name),
      createParagraph("Click a state, an arrow or an exit for its explanation."),
      createHtml("div.counts", {}, counts),
      details.renderPairRows("Exits", findPairs(level, isExit)),
      details.renderSubMdpRows("Sub-MDPs"),
      !level.isTop && details.renderRegionRows("Regions", [...level.regionDescriptions.keys()]),
    ];
  }

  function renderSubMdpOverview(details, { name, description, exits, calls, solution }) {
    const formatChoice = (pair) => (exits.includes(pair) ? "take the exit" : (level.pairs[pair]?.action ?? "dead end"));
    const getPolicyRow = ([state, [bestPair]]) => {
      const staysBelow = solution.staysBelow.includes(Number(state));
      return [
        ...details.getStateRow(Number(state)),
        createHtml(
          level.number > 1 ? "span.aside.below" : "span.aside",
          {},
          staysBelow ? "stay forever below" : formatChoice(bestPair),
        ),
        createHtml("span.number", {}, staysBelow ? "0" : (solution.eValues[bestPair] ?? "−∞")),
      ];
    };
    const above = data.levels[level.number];
    const policyTitle = level.number > 1 ? "Best action and its E value" : "Policy and values";
    const pythonCall = `h.levels[${level.number - 1}].sub_mdps[${view}].policy`;
    return [
      renderHeading(level, `Sub-MDP of level ${level.number}`, name),
      createParagraph(description),
      !solution && renderOmission("its policy and values, and shows its level instead", pythonCall),
      details.renderPairRows("Its exits", exits),
      details.renderCalleeRows(calls),
      solution && renderRows(policyTitle, Object.entries(solution.policy), getPolicyRow),
      above &&
        details.renderSubMdpRows(`Called by, on level ${above.number}`, (caller) => caller.calls.includes(view), above),
    ];
  }

  return {
    ...layout,
    render,
    openView,
    getRoute,
    setRoute,
    goBack: () => (selection ? setSelection(null) : openView(0)),
  };
}

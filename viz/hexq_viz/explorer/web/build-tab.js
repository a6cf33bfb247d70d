// The Build tab: each level's construction, one step at a time.

import { LevelDetails, renderHeading } from "./details.js";
import {
  clamp,
  createBadge,
  createButton,
  createHtml,
  createIcon,
  createSelect,
  createTabLayout,
  setChildren,
  setEnabled,
  updateElement,
} from "./dom.js";
import { getLevelAtStep } from "./level-history.js";
import { parseIndex } from "./router.js";
import { getSelection, highlightSelection, LEVEL_ID_PATTERN } from "./selection.js";
import { Stage } from "./stage.js";

const PAIR_LIST_TITLES = { exits: "The exits, and why", cut: "Cut in this step", join: "Restored in this step" };

export function createBuildTab(data, openSubMdp) {
  const stage = new Stage({
    colours: data.colours,
    targetPattern: LEVEL_ID_PATTERN,
    onSelect: selectElement,
    keepsTextReadable: true,
  });
  const layout = createTabLayout("Build", stage);
  const steps = data.levels.flatMap((level) =>
    level.steps.map((step, indexInLevel) => ({ ...step, level, indexInLevel })),
  );
  let stepIndex = 0;
  let selection = null;

  const stepBy = (offset) => showStep(stepIndex + offset);
  const backButton = createButton("", () => stepBy(-1), createIcon("back"), "Back");
  const nextButton = createButton(".primary", () => stepBy(1), "Next", createIcon("next"));
  const caption = createHtml("p.caption", { "aria-live": "polite" });
  setChildren(layout.footer, caption, createHtml("div.controls", {}, backButton, nextButton));

  function showStep(index) {
    stepIndex = clamp(index, 0, steps.length - 1);
    setSelection(null);
    layout.panel.querySelector("[aria-current]").scrollIntoView({ block: "nearest", container: "nearest" });
  }

  function setSelection(nextSelection) {
    selection = nextSelection;
    render();
    if (selection) layout.panel.scrollTop = 0;
  }

  /** Return the level as it is known at the current step. */
  function getShownLevel() {
    const { level, indexInLevel, kind } = steps[stepIndex];
    return kind === "skipped" ? level : getLevelAtStep(level, indexInLevel);
  }

  const getRoute = () => ({ level: steps[stepIndex].level.number, step: steps[stepIndex].indexInLevel + 1 });

  function setRoute(route) {
    const level = data.levels[route.level - 1] ?? data.levels[0];
    const stepNumber = parseIndex(route.step, level.steps.length + 1) || 1;
    showStep(steps.findIndex((step) => step.level === level) + stepNumber - 1);
  }

  function selectElement(id) {
    const { kind, picture } = steps[stepIndex];
    const level = getShownLevel();
    const [, subMdpIndex, elementKind] = id.match(LEVEL_ID_PATTERN);
    const nextSelection = getSelection(level, stage, id, level.subMdps[subMdpIndex]?.solution);
    const isIntermediateGroup = elementKind === "region" && kind !== "regions" && picture;
    if (subMdpIndex in level.subMdps) openSubMdp(level.number, Number(subMdpIndex), nextSelection);
    else if (!isIntermediateGroup) setSelection(nextSelection);
  }

  function render() {
    const { level, indexInLevel, name, description, picture } = steps[stepIndex];
    stage.showPicture(picture ?? level.graph);
    highlightSelection(stage, getShownLevel(), selection);

    const titles = data.levels.map(({ title }) => title);
    const showLevel = (index) => showStep(steps.findIndex((step) => step.level === data.levels[index]));
    setChildren(
      layout.toolbar,
      createSelect("Level", titles, level.number - 1, showLevel),
      createHtml("span.hint", {}, `Step ${indexInLevel + 1} of ${level.steps.length}`),
      !picture && createBadge("Picture left out: this is the finished level", ".exit"),
    );
    setChildren(caption, createHtml("strong", { style: `color: ${level.colour}` }, `${name}. `), description);
    setEnabled(backButton, stepIndex > 0);
    setEnabled(nextButton, stepIndex < steps.length - 1);
    setChildren(layout.panel, renderPanel(steps[stepIndex]));
    layout.reportRoute();
  }

  function renderPanel({ level, indexInLevel, kind, pairs }) {
    const details = new LevelDetails(getShownLevel(), {
      levels: data.levels,
      onSelect: setSelection,
      onOpenSubMdp: openSubMdp,
    });
    if (selection) return details.renderSelection(selection, "The steps");
    const items = level.steps.map((step, index) => {
      const button = createButton("", () => stepBy(index - indexInLevel), step.name);
      return createHtml("li", {}, updateElement(button, { "aria-current": index === indexInLevel ? "step" : null }));
    });
    return [
      renderHeading(level, `Building level ${level.number}`, level.name),
      createHtml("ol.steps", { style: `--level: ${level.colour}` }, items),
      details.renderPairRows(PAIR_LIST_TITLES[kind], pairs),
      kind === "sub-mdps" && details.renderSubMdpRows("Open one"),
    ];
  }

  return { ...layout, render, stepBy, getRoute, setRoute, goBack: () => setSelection(null) };
}

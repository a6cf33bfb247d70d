// The measures, the status line, and the side panel for the data of detail_data.py.

import { renderExplanation, renderHeading, renderRows } from "../../explorer/web/details.js";
import { createBackLink, createBadge, createHtml, createList, createParagraph } from "../../explorer/web/dom.js";
import { createThumbnail } from "../../explorer/web/pictures.js";

const HINTS = {
  map: "Click or drag on the map to paint, and watch the hierarchy change.",
  taxi: "Click between two cells to add or remove a wall, or drag a stand.",
  other: "Move a slider, or drag a variable to another level.",
};

export const renderMeasures = (measures) =>
  measures.map(({ name, value, previous, note }) =>
    createHtml(
      previous === null ? "div.measure" : "div.measure.is-changed",
      { "data-measure": name },
      createHtml("span", {}, name),
      createHtml("div", {}, createHtml("b", {}, value), previous !== null && createHtml("s", {}, previous)),
      createHtml("span", { title: note }, note),
    ),
  );

/** Return the class and the text of the status line. */
export function getStatus({ error, warning, change, kind }) {
  if (error) return ["is-error", `The model is invalid: ${error}. Keep editing or undo: nothing is lost.`];
  if (warning) return ["is-error", `Now ${warning}`];
  return change ? ["is-changed", change.sentence] : ["", HINTS[kind]];
}

/** Render the panel without a selection: the details of the last change. */
export function renderOverview({ change }) {
  const advice = "Click a level or a sub-MDP above, or a state or an exit, for its explanation or policy.";
  return [
    change && [createHtml("p.overline", {}, "What changed"), createList(change.details)],
    createHtml("p.hint", {}, advice),
  ];
}

export function renderDetails(details, { getRegionColour }, onSelect, onBack) {
  const getRow = ({ label, target, region, badge, note, value }) => [
    () => onSelect(target),
    Number.isInteger(region) && createHtml("span.dot", { style: `background: ${getRegionColour(region)}` }),
    createHtml("span", {}, label),
    badge && createBadge(badge, ".exit"),
    note && createHtml("span.aside", {}, note),
    value && createHtml("span.number", {}, value),
  ];
  return [
    createBackLink("Back", onBack),
    renderHeading(null, details.overline, details.title),
    details.paragraphs.map((text) => createParagraph(text)),
    details.explanations.map((explanation) => renderExplanation(explanation)),
    details.picture && createThumbnail(details.picture),
    details.sections.map(({ title, rows }) => renderRows(title, rows, getRow)),
  ];
}

/** Render the key of the grid's colours and symbols. */
export function renderLegend({ overlay, change, regionColours }, policy, { getRegionColour, valueColours }) {
  const createEntry = (classes, style, text) => createHtml("span", {}, createHtml(`i${classes}`, { style }), text);
  if (policy) {
    const ramp = createHtml("i.ramp", { style: `background: linear-gradient(90deg, ${valueColours})` });
    return createHtml("span", {}, `Value ${policy.low}`, ramp, policy.high);
  }
  if (!overlay) return null;
  if (!overlay.regions.some((region) => region >= 0)) return "A cell does not determine the state of level 1.";
  const swatches = regionColours
    .slice(0, 6)
    .map((_, index) => createHtml("i.swatch", { style: `--tone: ${getRegionColour(index)}` }, index));
  return [
    createHtml("span", {}, swatches, regionColours.length > 6 && "… ", regionColours.length > 1 ? "regions" : "region"),
    createEntry(".arrow", null, "exit"),
    change?.newExits.length > 0 && createEntry(".arrow.new", null, "new"),
    change?.lostExits.length > 0 && createEntry(".arrow.lost", null, "lost"),
  ];
}

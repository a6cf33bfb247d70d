// The contents of the side panel: explanations, lists, and the details of a selection.

import {
  createBackLink,
  createBadge,
  createButton,
  createHtml,
  createList,
  createParagraph,
  formatCount,
} from "./dom.js";
import { createThumbnail } from "./pictures.js";
import { findPairs, isExit } from "./selection.js";

const MAX_ROWS = 150;

/** Render an `ExplanationData` with its title in bold. */
export function renderExplanation({ title, cause, details = [] }, { isBrief = false } = {}) {
  const headline = [createHtml("strong", {}, `${title}${cause ? ":" : "."}`), cause && ` ${cause}.`];
  return [createHtml("p.headline", {}, headline), !isBrief && details.length > 0 && createList(details)];
}

export const renderOmission = (subject, pythonCall) =>
  createHtml(
    "p.notice",
    {},
    `This page leaves out ${subject}.`,
    pythonCall && [" In Python: ", createHtml("code", {}, pythonCall)],
  );

export const renderHeading = (level, overline, title) => [
  createHtml("p.overline", { style: level && `color: ${level.colour}` }, overline),
  createHtml("h2", {}, title),
];

/** Render up to `MAX_ROWS` buttons. `getRow(item)` returns a click handler followed by the button's children. */
export function renderRows(title, items, getRow) {
  if (!items.length) return null;
  const buttons = items.slice(0, MAX_ROWS).map((item) => createButton("", ...getRow(item)));
  return [
    createHtml("h3", {}, title),
    createHtml("div.rows", {}, buttons),
    items.length > MAX_ROWS && createHtml("p.hint", {}, `And ${(items.length - MAX_ROWS).toLocaleString("en")} more.`),
  ];
}

export function renderPairExplanation(level, index, { isBrief = false } = {}) {
  const pair = level.pairs[index];
  const { text, picture } = pair.explanation ?? {};
  const pythonCall = `h.explain(h.levels[${level.number - 1}].pairs[${index}])`;
  if (text) {
    const notice = isExit(pair) && !pair.hasNoPicture && renderOmission("its picture", `viz.draw(${pythonCall})`);
    return [renderExplanation(text, { isBrief }), !isBrief && (picture ? createThumbnail(picture) : notice)];
  }
  return [
    renderExplanation({ title: `${pair.name} is ${isExit(pair) ? "" : "not "}an exit` }),
    renderOmission("the reason", pythonCall),
  ];
}

/**
 * Renders the parts of one level. `solution` is that of the sub-MDP in view, if there is one.
 * `onOpenSubMdp(levelNumber, index)` may name a sub-MDP of any of `levels`.
 */
export class LevelDetails {
  constructor(level, { levels, onSelect, onOpenSubMdp, solution }) {
    Object.assign(this, { level, levels, onSelect, onOpenSubMdp, solution });
  }

  renderSelection({ state, region, pairs }, backLabel) {
    const backLink = createBackLink(backLabel, () => this.onSelect(null));
    if (pairs) return [backLink, pairs.length === 1 ? this.#renderPair(pairs[0]) : this.#renderEdge(pairs)];
    return [backLink, state === undefined ? this.#renderRegion(region) : this.#renderState(state)];
  }

  renderPairRows(title, indices) {
    return renderRows(title, indices, (index) => [
      () => this.onSelect({ pairs: [index] }),
      this.level.pairs[index].name,
    ]);
  }

  renderRegionRows(title, indices) {
    return renderRows(title, indices, (region) => [() => this.onSelect({ region }), `Region ${region}`]);
  }

  renderSubMdpRows(title, predicate = () => true, level = this.level) {
    const entries = [...level.subMdps.entries()].filter(([index, subMdp]) => predicate(subMdp, index));
    return renderRows(title, entries, ([index, { name, solution }]) => [
      () => this.onOpenSubMdp(level.number, index),
      createHtml("span", {}, name),
      !solution && createBadge("left out"),
    ]);
  }

  /** Render links to the sub-MDPs of the level below that have these `indices`. */
  renderCalleeRows(indices) {
    if (!indices.length) return null;
    const below = this.levels[this.level.number - 2];
    const omittedCount = indices.filter((index) => !below.subMdps[index]).length;
    return [
      this.renderSubMdpRows(`It calls, on level ${below.number}`, (_, index) => indices.includes(index), below),
      omittedCount > 0 && renderOmission(`${formatCount(omittedCount, "sub-MDP")} that it calls`),
    ];
  }

  getStateRow(index) {
    return [() => this.onSelect({ state: index }), createHtml("span", {}, this.level.states[index].name)];
  }

  #renderState(index) {
    const { level, solution } = this;
    const { name, region, explanation, originalNames } = level.states[index];
    const firstState = level.states.findIndex((state) => state.region === region);
    const regionExplanation = level.regionExplanations[`${firstState}-${index}`];
    const pythonCall = `h.explain_entry(h.levels[${level.number - 1}].states[${index}], level=${level.number})`;
    const pairs = findPairs(level, (pair) => pair.source === index);
    const actions = renderRows(solution ? "Its actions and their E values" : "Its actions", pairs, (pairIndex) => {
      const pair = level.pairs[pairIndex];
      return [
        () => this.onSelect({ pairs: [pairIndex] }),
        createHtml("span", {}, pair.action),
        solution?.policy[index]?.includes(pairIndex) && createBadge("policy", ".success"),
        isExit(pair) && createBadge(pair.kind === "cut" ? "exit (cut)" : "exit", ".exit"),
        solution && createHtml("span.number", {}, solution.eValues[pairIndex]),
      ];
    });
    const heading = renderHeading(level, `State of level ${level.number}`, name);
    if (level.isUnfinished) return [heading, originalNames.map((sentence) => createParagraph(sentence)), actions];
    return [
      heading,
      solution?.staysBelow.includes(index) && createParagraph("Here it calls the non-terminating sub-MDP below."),
      solution && actions,
      explanation ? renderExplanation(explanation) : renderOmission("whether it is an entry", pythonCall),
      !solution && actions,
      !level.isTop && this.renderRegionRows("Its region", [region]),
      regionExplanation && renderExplanation(regionExplanation),
    ];
  }

  #renderEdge(indices) {
    const { level } = this;
    const renderCard = (index) => {
      const link = createButton(
        ".link",
        () => this.onSelect({ pairs: [index] }),
        "More about ",
        level.pairs[index].name,
      );
      return createHtml("article", {}, renderPairExplanation(level, index, { isBrief: true }), link);
    };
    return [
      renderHeading(level, `Arrow of level ${level.number}`, formatCount(indices.length, "pair")),
      indices.slice(0, MAX_ROWS).map(renderCard),
    ];
  }

  #renderPair(index) {
    const { level } = this;
    const pair = level.pairs[index];
    const eValue = this.solution?.eValues[index];
    const discount = this.solution?.eDiscounts[index];
    return [
      renderHeading(level, `${isExit(pair) ? "Exit" : "Pair"} of level ${level.number}`, pair.name),
      renderPairExplanation(level, index),
      eValue &&
        createParagraph(
          "Its E value in this sub-MDP is ",
          createHtml("strong", {}, eValue),
          discount && [", and D is ", createHtml("strong", {}, discount)],
          ".",
        ),
      pair.calls !== null && this.renderCalleeRows([pair.calls]),
      this.renderSubMdpRows("Its sub-MDP", (subMdp) => subMdp.exits.includes(index)),
      level.states.length > 0 && renderRows("Taken in", [pair.source], (state) => this.getStateRow(state)),
    ];
  }

  #renderRegion(index) {
    const { level } = this;
    const states = [...level.states.keys()].filter((state) => level.states[state].region === index);
    const exits = findPairs(level, (pair) => pair.region === index && isExit(pair));
    return [
      renderHeading(level, level.title, `Region ${index}`),
      createParagraph(level.regionDescriptions[index]),
      this.renderPairRows("Exits", exits),
      this.renderSubMdpRows("Sub-MDPs", (subMdp) => subMdp.region === index),
      renderRows("States", states, (state) => this.getStateRow(state)),
    ];
  }
}

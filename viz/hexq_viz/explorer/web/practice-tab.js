// The Practice tab: the student marks a level's exits, then its regions.

import { openAnswerStore } from "./answer-store.js";
import { renderExplanation, renderHeading, renderOmission, renderPairExplanation, renderRows } from "./details.js";
import {
  createBackLink,
  createBadge,
  createButton,
  createHtml,
  createIcon,
  createList,
  createParagraph,
  createSelect,
  createTabLayout,
  formatCount,
  setChildren,
  setEnabled,
  updateElement,
} from "./dom.js";
import { findExitMistakes, findRegionMistakes } from "./grading.js";
import { getLevelAtStep } from "./level-history.js";
import { createThumbnail } from "./pictures.js";
import { findPairs } from "./selection.js";
import { Stage } from "./stage.js";

const MISTAKE_LABELS = {
  wrong: "Not an exit",
  missed: "Missed",
  merged: "Should be apart",
  split: "Should be together",
};
const MAX_MISTAKES = 30;
const REGION_RULES = [
  "States that can reach each other without an exit are together: a strongly connected component.",
  "A pair that may lead from one component to another is cut, and counts as an exit.",
  "A and B are joined if A has no exit but to B, or B has no entry but from A.",
];

const formatGroup = (group) => (group < 26 ? String.fromCharCode(65 + group) : String(group + 1));

const createToggle = (isPressed, onclick, ...children) =>
  updateElement(createButton("", onclick, children), { "aria-pressed": isPressed });

/** Return the empty work of one task. A group is a region as the student marks it, and `mistakes` the last grading. */
const createWork = (level, task) =>
  task === "exits"
    ? { markedPairs: [], mistakes: null }
    : { groups: level.states.map(() => null), activeGroup: 0, groupCount: 1, mistakes: null };

/** Return an empty answer for a level. Its `exits` and `regions` are kept in browser storage. */
const createAnswer = (level) => ({
  level,
  task: "exits",
  exits: createWork(level, "exits"),
  regions: createWork(level, "regions"),
  openHints: new Set(),
  selectedState: null,
});

/** Say in which of the student's regions two states were when the answer was graded. */
function describeGroups(level, states, groups) {
  const [[a, b], [groupA, groupB]] = [states.map((state) => level.states[state].name), groups.map(formatGroup)];
  if (groupA === groupB) return `You put both ${a} and ${b} in region ${groupA}.`;
  return `You put ${a} in region ${groupA}, and ${b} in region ${groupB}.`;
}

/** Explain two states' regions. If the payload lacks that comparison, use the one of the regions' first states. */
function renderRegionExplanation(level, stateIndices) {
  const explanation = level.regionExplanations[stateIndices.join("-")];
  if (explanation) return renderExplanation(explanation);
  const formatStates = (indices) => indices.map((index) => level.states[index].name).join(" and ");
  const firstStates = stateIndices.map((index) =>
    level.states.findIndex(({ region }) => region === level.states[index].region),
  );
  const substitute = level.regionExplanations[firstStates.toSorted((a, b) => a - b).join("-")];
  const title = `${formatStates(stateIndices)} are in ${firstStates[0] === firstStates[1] ? "one region" : "different regions"}`;
  if (!substitute) return [renderExplanation({ title }), renderOmission("the reason")];
  const details = [`Their regions are those of ${formatStates(firstStates)}.`];
  return [renderExplanation({ title, details }), renderExplanation(substitute)];
}

export function createPracticeTab({ modelId, levels, colours, episodes }, signal) {
  const targetPattern = /^(state-\d+|edge-\d+-\d+(_\w+)?)$/;
  const stage = new Stage({ colours, targetPattern, onSelect: selectElement, keepsTextReadable: true });
  const layout = createTabLayout("Practice", stage);
  const answers = levels.filter((level) => level.practicePictures.length).map(createAnswer);
  let answer = answers[0];
  let isSaved = true;
  const saveAnswers = openAnswerStore(modelId, loadAnswers, signal);
  let storedAnswers = {}; // By level number. A page with more detail may have stored other levels too.

  function loadAnswers(nextStoredAnswers) {
    storedAnswers = nextStoredAnswers;
    for (const other of answers) Object.assign(other, storedAnswers[other.level.number]);
    if (!layout.element.hidden) render();
  }

  /** Change what is shown, and keep the work. */
  function updateView(changes) {
    Object.assign(answer, changes);
    render();
  }

  /** Change the work on the current task. Its mistakes stay until the next grading, so that they can be corrected. */
  function updateWork(changes) {
    const { level, task, exits, regions } = answer;
    Object.assign(answer[task], { mistakes: answer[task].mistakes?.length ? answer[task].mistakes : null }, changes);
    storedAnswers[level.number] = { exits, regions };
    isSaved = saveAnswers(storedAnswers);
    render();
  }

  function showAnswer(index) {
    answer = answers[index];
    render();
  }

  const getRoute = () => ({ level: answer?.level.number, task: answer?.task });

  function setRoute(route) {
    answer = answers.find(({ level }) => level.number === Number(route.level)) ?? answers[0];
    if (answer) answer.task = route.task === "regions" ? "regions" : "exits";
    render();
  }

  function selectElement(id, isKeyboard) {
    const [kind, index] = id.split("-");
    if (answer.task === "exits") {
      selectState(Number(index));
      if (isKeyboard) layout.panel.querySelector("input")?.focus();
    } else if (kind === "state") {
      const { groups, activeGroup } = answer.regions;
      updateWork({ groups: groups.with(index, groups[index] === activeGroup ? null : activeGroup) });
    }
  }

  function selectState(selectedState) {
    updateView({ selectedState });
    layout.panel.scrollTop = 0;
  }

  const isComplete = () => answer.task === "exits" || !answer.regions.groups.includes(null);

  function checkAnswer() {
    if (!isComplete()) return;
    const { level, task, exits, regions } = answer;
    const mistakes =
      task === "exits"
        ? findExitMistakes(level, new Set(exits.markedPairs))
        : findRegionMistakes(level, regions.groups);
    const getGroups = ({ states }) => (task === "regions" ? states.map((state) => regions.groups[state]) : []);
    answer.selectedState = null;
    updateWork({ mistakes: mistakes.map((mistake) => ({ ...mistake, groups: getGroups(mistake) })) });
    layout.panel.scrollTop = 0;
    layout.panel.focus({ preventScroll: true });
  }

  /** Return whether the student has changed the marks that `mistake` is about so that they are right. */
  function isCorrected({ kind, pair, states }) {
    if (answer.task === "exits") return answer.exits.markedPairs.includes(pair) === (kind === "missed");
    const [first, second] = states.map((state) => answer.regions.groups[state]);
    return first !== null && second !== null && (first === second) === (kind === "split");
  }

  function clearTask() {
    answer.selectedState = null;
    updateWork(createWork(answer.level, answer.task));
  }

  function render() {
    layout.reportRoute();
    if (!answer) return renderPlaceholder();
    const { level, task } = answer;
    const { mistakes } = answer[task];
    stage.showPicture(level.practicePictures[task === "exits" ? 0 : 1]);
    const titles = answers.map((other) => other.level.title);
    const createTaskToggle = (name, label) => createToggle(task === name, () => updateView({ task: name }), label);
    setChildren(
      layout.toolbar,
      createSelect("Level", titles, answers.indexOf(answer), showAnswer),
      createHtml("div.segments", {}, createTaskToggle("exits", "1. Exits"), createTaskToggle("regions", "2. Regions")),
      !isSaved && createBadge("This browser does not store your marks", ".exit"),
      createButton(".end", clearTask, "Start again"),
    );
    const { progress, panel } = task === "exits" ? renderExitsTask() : renderRegionsTask();
    const checkButton = createButton(".primary", checkAnswer, "Check my answer");
    setEnabled(checkButton, isComplete());
    const caption = createHtml("p.caption", {}, createHtml("strong", {}, `Mark the ${task}. `), progress);
    setChildren(layout.footer, caption, createHtml("div.controls", {}, checkButton));
    const isRight = mistakes?.length === 0 && (task === "regions" || answer.selectedState === null);
    setChildren(layout.panel, isRight ? renderSuccess() : panel);
    for (const state of new Set(mistakes?.flatMap((mistake) => (isCorrected(mistake) ? [] : mistake.states)))) {
      stage.addMarker(`state-${state}`, "!", colours.exit, { isAtBottom: true });
    }
  }

  function renderPlaceholder() {
    stage.showPicture(episodes.worlds[0].picture);
    const reason =
      levels.length > 1
        ? "Its levels have too many states or edges to mark by hand."
        : "It has one level. That is the top, which has no context, and so no exits or regions to find.";
    setChildren(
      layout.panel,
      renderHeading(null, "Practice", "Nothing to mark in this model"),
      createParagraph(reason),
    );
  }

  // The two tasks. Each highlights the answer on the stage, and returns a progress sentence and the panel's contents.

  function renderExitCheckbox(index) {
    const { level, openHints } = answer;
    const { markedPairs } = answer.exits;
    const { action, name, explanation } = level.pairs[index];
    const isMarked = markedPairs.includes(index);
    const onchange = () =>
      updateWork({ markedPairs: isMarked ? markedPairs.filter((other) => other !== index) : [...markedPairs, index] });
    const ontoggle = (event) => (event.target.open ? openHints.add(index) : openHints.delete(index));
    const checked = isMarked ? "" : null;
    const checkbox = createHtml("input", { type: "checkbox", "aria-label": name, checked, onchange });
    const hints = explanation?.hints.map((hint) => createParagraph(`${hint}.`));
    const open = openHints.has(index) ? "" : null;
    const disclosure = hints && createHtml("details", { open, ontoggle }, createHtml("summary", {}, "Hint"), hints);
    return createHtml("div.choice", {}, createHtml("label", {}, checkbox, action), disclosure);
  }

  function renderExitsTask() {
    const { level, selectedState } = answer;
    const { markedPairs, mistakes } = answer.exits;
    for (const [source, pairs] of Map.groupBy(markedPairs, (index) => level.pairs[index].source)) {
      stage.addHighlight(`state-${source}`, colours.exit, { width: 7, opacity: 0.8 });
      stage.addMarker(`state-${source}`, pairs.length, colours.exit);
    }
    if (selectedState !== null) stage.addHighlight(`state-${selectedState}`, level.colour, { width: 15, opacity: 0.4 });
    const contents =
      selectedState === null
        ? !mistakes && [
            renderHeading(level, `Practice on level ${level.number}`, "Mark the exits"),
            createParagraph(
              `The diagram shows only ${level.name}. The context is ${level.context}. A pair is an exit if, in some context, it`,
            ),
            createList(level.exitRules),
            createParagraph("Click a state, and tick the actions that are exits there."),
            createThumbnail(episodes.worlds[0].picture),
          ]
        : [
            createBackLink(mistakes ? "The result" : "The task", () => selectState(null)),
            renderHeading(level, "Which actions are exits in", level.states[selectedState].name),
            level.states[selectedState].originalNames.map((sentence) => createParagraph(sentence)),
            findPairs(level, (pair) => pair.source === selectedState).map(renderExitCheckbox),
          ];
    const markedRows = renderRows("Marked so far", markedPairs, (index) => [
      () => selectState(level.pairs[index].source),
      level.pairs[index].name,
    ]);
    return {
      progress: `You have marked ${formatCount(markedPairs.length, "pair")}.`,
      panel: [contents, renderMistakes(), markedRows],
    };
  }

  function renderRegionsTask() {
    const { level } = answer;
    const { groups, activeGroup, groupCount, mistakes } = answer.regions;
    const getColour = (group) => colours.regions[group % colours.regions.length];
    for (const [state, group] of groups.entries()) {
      if (group === null) continue;
      stage.addHighlight(`state-${state}`, getColour(group), { width: 13, opacity: 0.75 });
      stage.addMarker(`state-${state}`, formatGroup(group), colours.text);
    }
    const groupToggles = Array.from({ length: groupCount }, (_, group) => {
      const dot = createHtml("span.dot", { style: `background: ${getColour(group)}` });
      return createToggle(
        group === activeGroup,
        () => updateWork({ activeGroup: group }),
        dot,
        `Region ${formatGroup(group)}`,
      );
    });
    const addGroup = () => updateWork({ activeGroup: groupCount, groupCount: groupCount + 1 });
    const assignUnmarked = () => updateWork({ groups: groups.map((group) => group ?? activeGroup) });
    const unmarkedCount = groups.filter((group) => group === null).length;
    const panel = [
      renderHeading(level, `Practice on level ${level.number}`, "Mark the regions"),
      !mistakes && createParagraph("The exits are now shown. Choose a region, and click the states that belong to it."),
      createHtml("div.palette", {}, groupToggles, createButton("", addGroup, createIcon("plus"), "New region")),
      unmarkedCount > 0 && createButton(".link", assignUnmarked, `Put the rest in region ${formatGroup(activeGroup)}`),
      renderMistakes(),
      createHtml("h3", {}, "The rules"),
      createList(REGION_RULES),
      createHtml("p.hint", {}, level.entryDescription),
    ];
    const progress = unmarkedCount
      ? `${formatCount(unmarkedCount, "state")} to go.`
      : `Every state has one of ${formatCount(new Set(groups).size, "region")}.`;
    return { progress, panel };
  }

  // The result of grading

  const findPairsOfKind = (kind) => findPairs(answer.level, (pair) => pair.kind === kind);

  const renderResult = (classes, title, ...text) =>
    createHtml(`div.result${classes}`, { role: "status" }, createHtml("h2", {}, title), text);

  function renderSuccess() {
    const { level, task } = answer;
    const renderCount = (count) => renderResult(".success", "Right", `Level ${level.number} has ${count}.`);
    const createNextButton = (label, onclick) => createButton(".primary", onclick, label, createIcon("next"));
    if (task === "exits") {
      const qualifier = findPairsOfKind("cut").length ? " before any cut" : "";
      return [
        renderCount(formatCount(findPairsOfKind("exit").length, "exit") + qualifier),
        createNextButton("Now the regions", () => updateView({ task: "regions" })),
      ];
    }
    const nextIndex = answers.indexOf(answer) + 1;
    return [
      renderCount(formatCount(level.regionDescriptions.length, "region")),
      nextIndex in answers &&
        createNextButton(`On to level ${answers[nextIndex].level.number}`, () => showAnswer(nextIndex)),
    ];
  }

  /** Render the mistakes of the last grading, with those of the selected state first. */
  function renderMistakes() {
    const { level, task, selectedState } = answer;
    const { mistakes } = answer[task];
    if (!mistakes?.length) return null;
    const exitCount = findPairsOfKind("exit").length;
    const foundCount = exitCount - mistakes.filter(({ kind }) => kind === "missed").length;
    const score = task === "exits" && `You found ${foundCount} of ${formatCount(exitCount, "exit")}. `;
    const levelBeforeCuts = getLevelAtStep(level, 1);
    const renderCard = (mistake) => {
      const { kind, pair, states, groups } = mistake;
      const explanation =
        task === "exits"
          ? renderPairExplanation(levelBeforeCuts, pair)
          : [createParagraph(describeGroups(level, states, groups)), renderRegionExplanation(level, states)];
      const badge = isCorrected(mistake)
        ? createBadge("Corrected", ".success")
        : createBadge(MISTAKE_LABELS[kind], ".exit");
      return createHtml("article.mistake", {}, badge, explanation);
    };
    const isSelected = ({ states }) => task === "exits" && states[0] === selectedState;
    const sortedMistakes = mistakes.toSorted((a, b) => isSelected(b) - isSelected(a));
    return [
      renderResult(
        "",
        "Not yet",
        score,
        `${formatCount(mistakes.length, "mistake")}. Change your marks, and check again.`,
      ),
      sortedMistakes.slice(0, MAX_MISTAKES).map(renderCard),
      mistakes.length > MAX_MISTAKES && createHtml("p.hint", {}, `And ${mistakes.length - MAX_MISTAKES} more.`),
    ];
  }

  function goBack() {
    if (!answer) return;
    if (layout.panel.contains(document.activeElement)) stage.focusTarget();
    updateView({ selectedState: null });
  }

  return { ...layout, render, getRoute, setRoute, goBack };
}

// The Play tab: a recorded episode in the world, with the running sub-MDPs highlighted in the DAG.

import { renderExplanation } from "./details.js";
import {
  clamp,
  createButton,
  createHtml,
  createIcon,
  createIconButton,
  createParagraph,
  createSelect,
  createSvg,
  createTabLayout,
  formatCount,
  setChildren,
  setEnabled,
} from "./dom.js";
import { parseIndex } from "./router.js";
import { arrangeStages, Stage } from "./stage.js";

const STEP_MILLISECONDS = { Slow: 1400, Normal: 650, Fast: 140 };
const MAX_SUM_TERMS = 6;
const MAX_CLICK_DISTANCE = 37; // In the picture's points.

const formatReward = (reward, digits = 10) => String(Number(reward.toPrecision(digits))).replace(/^-/, "−");
const findMinimum = (items, getCost) => items.reduce((best, item) => (getCost(item) < getCost(best) ? item : best));

export function createPlayTab({ episodes, levels, actions, colours, dag }, openSubMdp) {
  const { worlds, variables, states, terms, transitions, starts } = episodes;
  const worldStage = new Stage({ colours, onBackgroundClick: moveNearestPiece, keepsTextReadable: true });
  const onSelect = (id) => openSubMdp(...id.split("-").slice(1).map(Number));
  const dagStage = new Stage({ colours, targetPattern: /^sub-\d+-\d+$/, onSelect, keepsTextReadable: true });
  const layout = createTabLayout("Play", worldStage, dagStage);
  let start = starts[episodes.initialStart];
  let rolloutIndex = 0;
  let stepIndex = 0; // The number of steps taken.
  let horizon = episodes.horizon;
  let world = worlds[0];
  let timer = null;

  const getEpisodeLength = () => Math.min(start.rollouts[rolloutIndex].length, start.isUnbounded ? horizon : Infinity);
  const isDiscounted = episodes.discount < 1;
  const getCodes = ({ state }) => states[state].codes;
  const stepBy = (offset) => showStep(stepIndex + offset);

  const rewindButton = createIconButton("first", "Back to the start", () => showStep(0));
  const backButton = createIconButton("back", "Step back", () => stepBy(-1));
  const nextButton = createIconButton("next", "Step forward", () => stepBy(1));
  const playButton = createButton(".primary", togglePlayback);
  const slider = createHtml("input", {
    type: "range",
    min: 0,
    "aria-label": "Step",
    oninput: () => showStep(slider.valueAsNumber),
  });
  const speedSelect = createSelect("Speed", Object.keys(STEP_MILLISECONDS), 1, () => {});
  const caption = createHtml("p.caption", { "aria-live": "polite" });
  caption.classList.toggle(
    "long",
    transitions.some(({ outcome }) => outcome),
  );
  const controls = createHtml(
    "div.controls",
    {},
    rewindButton,
    backButton,
    playButton,
    nextButton,
    slider,
    speedSelect,
  );
  setChildren(layout.footer, caption, controls);
  new ResizeObserver(() => requestAnimationFrame(() => !layout.element.hidden && renderStep())).observe(
    layout.stageContainer,
  );

  function getRoute() {
    return {
      start: getCodes(start).join("."),
      rollout: rolloutIndex + 1,
      horizon: start.isUnbounded ? horizon : null,
      step: stepIndex,
    };
  }

  function setRoute(route) {
    start = starts.find((other) => getCodes(other).join(".") === route.start) ?? starts[episodes.initialStart];
    rolloutIndex = (parseIndex(route.rollout, start.rollouts.length + 1) || 1) - 1;
    horizon = parseIndex(route.horizon, episodes.horizon) || episodes.horizon;
    stepIndex = Math.min(parseIndex(route.step, Infinity) ?? 0, getEpisodeLength());
    render();
  }

  // Selecting a start

  function selectStart(nextStart, nextRolloutIndex = 0) {
    [start, rolloutIndex] = [nextStart, nextRolloutIndex];
    renderToolbar();
    showStep(0);
  }

  /** Not every combination of values is a state, so this changes as few other variables as possible. */
  function setVariable(column, code) {
    const countChanges = (other) => getCodes(other).filter((value, index) => value !== getCodes(start)[index]).length;
    const candidates = starts.filter((other) => getCodes(other)[column] === code);
    selectStart(findMinimum(candidates, countChanges));
  }

  /** Of the starts that differ in one piece's variables, select the one that puts its piece nearest to (x, y). */
  function moveNearestPiece([x, y]) {
    const candidates = world.pieces.flatMap(({ origin, columns }, pieceIndex) => {
      const isAllowed = (code, column) => columns.includes(column) || code === getCodes(start)[column];
      return starts
        .filter((other) => columns.length && getCodes(other).every(isAllowed))
        .map((other) => {
          const [offsetX, offsetY] = world.offsets[other.state][pieceIndex];
          return { start: other, distance: Math.hypot(origin[0] + offsetX - x, origin[1] + offsetY - y) };
        });
    });
    const nearest = candidates.length && findMinimum(candidates, ({ distance }) => distance);
    if (nearest && nearest.distance < MAX_CLICK_DISTANCE) selectStart(nearest.start);
  }

  function renderVariableSelect({ name, labels }, column) {
    const codes = [...new Set(starts.map((other) => getCodes(other)[column]))].sort((a, b) => a - b);
    const options = codes.map((code) => labels[code]);
    const select = createSelect(name, options, codes.indexOf(getCodes(start)[column]), (index) =>
      setVariable(column, codes[index]),
    );
    return createHtml("label", {}, name, select);
  }

  function renderStartSelect() {
    const names = starts.map(({ state }) => states[state].name);
    return createSelect("Start", names, starts.indexOf(start), (index) => selectStart(starts[index]));
  }

  function renderHorizonInput() {
    const onchange = ({ target }) => {
      horizon = clamp(Math.round(target.valueAsNumber) || horizon, 1, episodes.horizon);
      target.value = horizon;
      showStep(stepIndex);
    };
    const attributes = {
      type: "number",
      min: 1,
      max: episodes.horizon,
      value: horizon,
      "aria-label": "Horizon",
      onchange,
    };
    return createHtml("label", {}, "Horizon", createHtml("input", attributes));
  }

  function renderToolbar() {
    const rolloutCount = start.rollouts.length;
    setChildren(
      layout.toolbar,
      createHtml("b", {}, "Start"),
      variables.length ? variables.map(renderVariableSelect) : renderStartSelect(),
      createButton("", () => selectStart(starts[Math.floor(Math.random() * starts.length)]), "Random"),
      start.isUnbounded && renderHorizonInput(),
      rolloutCount > 1 && [
        createButton("", () => selectStart(start, (rolloutIndex + 1) % rolloutCount), "Next rollout"),
        createHtml("span.hint", {}, `${rolloutIndex + 1} of ${rolloutCount}, seed ${start.seeds[rolloutIndex]}`),
      ],
    );
  }

  // Playback

  function stopPlayback() {
    clearTimeout(timer);
    timer = null;
  }

  function showStep(index) {
    stopPlayback();
    stepIndex = clamp(index, 0, getEpisodeLength());
    renderStep();
  }

  function togglePlayback() {
    if (timer || !getEpisodeLength()) showStep(stepIndex);
    else playFromStep(stepIndex < getEpisodeLength() ? stepIndex + 1 : 0);
  }

  function playFromStep(index) {
    stepIndex = index;
    timer =
      index < getEpisodeLength() ? setTimeout(playFromStep, STEP_MILLISECONDS[speedSelect.value], index + 1) : null;
    renderStep();
  }

  // Rendering one step

  function renderStep() {
    const episode = start.rollouts[rolloutIndex].slice(0, getEpisodeLength()).map((index) => transitions[index]);
    const [history, transition] = [episode.slice(0, stepIndex), episode[stepIndex]];
    const visitedStates = [start.state, ...history.map(({ nextState }) => nextState)];
    setChildren(caption, renderCaption(episode));
    setChildren(playButton, createIcon(timer ? "pause" : "play"), timer ? "Pause" : "Play");
    Object.assign(slider, { max: episode.length, value: stepIndex });
    for (const button of [rewindButton, backButton]) setEnabled(button, stepIndex > 0);
    setEnabled(nextButton, stepIndex < episode.length);
    setEnabled(playButton, episode.length > 0);
    const worldPictures = worlds.map(({ picture }) => picture);
    world = worlds[arrangeStages(layout.stageContainer, layout.stages, worldPictures, dag)];
    renderWorld(visitedStates);
    renderDag(transition);
    const reward = history.reduce((sum, step, index) => sum + episodes.discount ** index * step.reward, 0);
    const totalReward = createHtml("b", {}, formatReward(reward, isDiscounted ? 5 : 10));
    const rewardLabels = isDiscounted
      ? ["Discounted return so far", "Discounted return"]
      : ["Reward so far", "Total reward"];
    setChildren(
      layout.panel,
      createHtml("p.overline", {}, stepIndex ? `After ${formatCount(stepIndex, "step")}` : "At the start"),
      createHtml("h2.small", {}, states[visitedStates[stepIndex]].name),
      transition && renderValueSum(transition),
      episode.length > 0 &&
        createHtml("p.total-reward", {}, rewardLabels[transition || !episode.at(-1).done ? 0 : 1], totalReward),
      transition && renderCallStack(transition),
      (!stepIndex || !transition) && [
        createHtml("h3", {}, "The value of the start"),
        renderExplanation(start.explanation, { isBrief: stepIndex > 0 }),
        episode.some(({ outcome }) => outcome) &&
          createParagraph(
            "This value is the mean return of all episodes from the start. One rollout may get more or less.",
          ),
      ],
    );
    layout.reportRoute();
  }

  function renderWorld(visitedStates) {
    worldStage.showPicture(world.picture);
    for (const [index, { id, origin }] of world.pieces.entries()) {
      const element = worldStage.getElement(id);
      const [offsetX, offsetY] = world.offsets[visitedStates[stepIndex]][index];
      element.setAttribute("transform", `translate(${offsetX} ${offsetY})`);
      if (id !== "agent") continue;
      const points = visitedStates
        .map((state) => world.offsets[state][index].map((offset, axis) => origin[axis] + offset))
        .join(" ");
      const stroke = {
        stroke: levels[0].colour,
        "stroke-width": 4,
        "stroke-linejoin": "round",
        "stroke-linecap": "round",
      };
      worldStage.addOverlay(createSvg("polyline", { points, fill: "none", opacity: 0.4, ...stroke }), element);
      if (worldStage.isFitted) worldStage.revealPoint([origin[0] + offsetX, origin[1] + offsetY]);
    }
  }

  function renderDag(transition) {
    dagStage.showPicture(dag);
    if (!transition) return;
    // A large DAG has one node, "rest-N", for the nodes of level N that it omits.
    const getDrawnId = (id, levelNumber) => (dagStage.getElement(id) ? id : `rest-${levelNumber}`);
    const subMdpIds = transition.terms.map((term, index) =>
      getDrawnId(`sub-${index + 1}-${terms[term].subMdp}`, index + 1),
    );
    const nodeIds = [getDrawnId(`action-${transition.action}`, 0), ...subMdpIds];
    const callIds = subMdpIds.map((id, index) => `call-${id}-${nodeIds[index]}`);
    const activeIds = new Set([...nodeIds, ...callIds]);
    dagStage.fadeElements((id) => id.startsWith("call-") && !activeIds.has(id), 0.15);
    dagStage.fadeElements((id) => /^(sub|action|rest)-/.test(id) && !activeIds.has(id), 0.5);
    dagStage.addHighlight(nodeIds[0], colours.text, { width: 8, opacity: 0.6 });
    for (const [index, { colour }] of levels.entries()) {
      dagStage.addHighlight(subMdpIds[index], colour, { width: 10, opacity: 0.7 });
      dagStage.addHighlight(callIds[index], colour, { width: 3.5, opacity: 1 });
    }
    dagStage.revealElement(nodeIds[0]);
  }

  function renderCaption(episode) {
    if (!episode.length)
      return createHtml(
        "strong",
        {},
        isDiscounted
          ? "No policy always has an available action from here."
          : "No policy ends the episode from here with probability 1.",
      );
    const [previous, next] = [episode[stepIndex - 1], episode[stepIndex]];
    const length = `${episode.at(-1).done ? "" : "The first "}${formatCount(episode.length, "step")}. `;
    if (!previous) return [createHtml("strong", {}, length), "Press Play, or choose another start."];
    return [
      createHtml("strong", {}, `Step ${stepIndex} of ${episode.length}: ${actions[previous.action]}`),
      ` gives reward ${formatReward(previous.reward)}.`,
      previous.outcome && ` ${previous.outcome}`,
      next && previous.level > 1 && ` It is an exit, so control returns to level ${previous.level}.`,
      next && ` Next: ${actions[next.action]}.`,
      !next && previous.done && " The episode ends.",
      !next && !previous.done && (start.isUnbounded ? " This is the horizon." : " The recording stops here."),
    ];
  }

  /** Render V as R + R + … or, with a discount, as R + D × (R + D × …). A call that never returns adds nothing. */
  function renderValueSum(transition) {
    const addends = transition.terms
      .map((term, index) => ({ ...terms[term], style: `color: ${levels[index].colour}` }))
      .filter(({ choice }) => choice !== null);
    const isLong = addends.length > MAX_SUM_TERMS;
    const createNumber = (text, style) => createHtml("b", { style }, text);
    const lastTerm = createNumber(addends.at(-1).value, addends.at(-1).style);
    const sum = addends.slice(0, isLong ? MAX_SUM_TERMS - 2 : -1).reduceRight(
      (rest, { value, discount, style }) => {
        const operand = discount && Array.isArray(rest) ? ["(", rest, ")"] : rest;
        return [createNumber(value, style), " + ", discount && [createNumber(discount, style), " × "], operand];
      },
      isLong ? (isDiscounted ? "…" : ["… + ", lastTerm]) : lastTerm,
    );
    const equation = createParagraph("V = ", addends.length > 1 && [sum, " = "], createHtml("b", {}, transition.value));
    const label = isDiscounted ? "Discounted value: R + D × E" : "Expected reward from here";
    return createHtml("div.sum", {}, createHtml("span.hint", {}, label), equation);
  }

  function renderCallStack(transition) {
    const items = transition.terms.map((term, index) => {
      const { task, choice, value, discount } = terms[term];
      const heading = [createHtml("b.number", {}, value), createHtml("b", {}, `Level ${index + 1} `), task];
      return createHtml(
        "li",
        { style: `--level: ${levels[index].colour}` },
        heading,
        createHtml(
          "div.hint",
          {},
          choice ?? "calls the non-terminating sub-MDP below",
          Number(discount) > 0 && `; D = ${discount}`,
        ),
      );
    });
    return [createHtml("h3", {}, "Running sub-MDPs and E values"), createHtml("ol.stack", {}, items.reverse())];
  }

  function render() {
    renderToolbar();
    renderStep();
  }

  return { ...layout, render, getRoute, setRoute, stepBy, togglePlayback, stopPlayback };
}

// A stage shows one picture, reports which element the user selects, and draws highlights.
// Highlights use SVG attributes and no style sheet, so that they appear in a saved view.

import { createButton, createSvg, updateElement } from "./dom.js";
import { getCentre, parsePicture } from "./pictures.js";
import { Viewport } from "./viewport.js";

export const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const MIN_TEXT_PIXELS = 12.05; // The excess covers the rounding of sizes to whole pixels.
const MIN_RATIO_GAIN = 1.08; // A smaller gain in size is not worth the details that a narrower layout omits.
const MAX_CROPPED_PIXELS = 12; // It is less than a picture's margins.

const isPhone = () => matchMedia("(max-width: 720px), (max-height: 480px)").matches;
const listLayouts = (picture) => [picture, ...(picture.variants ?? [])];

/** Return the size in pixels at which the smallest text of `layout` has `MIN_TEXT_PIXELS`. */
const getReadableSize = ({ box, minFontSize }) =>
  box.slice(2).map((length) => (length * MIN_TEXT_PIXELS) / minFontSize);

/** Return the first of `candidates` whose ratio of available to required space is at least 1, or else the best. */
const findBestFit = (candidates, getRatio) =>
  candidates.find((candidate) => getRatio(candidate) >= 1) ??
  candidates.reduce((best, candidate) => (getRatio(candidate) > MIN_RATIO_GAIN * getRatio(best) ? candidate : best));

/**
 * Arrange two stages in a row or a column, whichever shows them larger. Return the index of the first of
 * `firstLayouts` that is readable beside a layout of `secondPicture`, or else of the one that is nearest to it.
 */
export function arrangeStages(container, stages, firstLayouts, secondPicture) {
  const available = [container.clientWidth, container.clientHeight];
  const combinations = firstLayouts.flatMap((first) => listLayouts(secondPicture).map((second) => [first, second]));
  const candidates = combinations.map((layouts) => {
    const sizes = layouts.map(getReadableSize);
    const ratios = [0, 1].map((axis) =>
      Math.min(
        available[axis] / (sizes[0][axis] + sizes[1][axis]),
        ...sizes.map((size) => available[1 - axis] / size[1 - axis]),
      ),
    );
    return { layouts, sizes, ratio: Math.max(...ratios), axis: ratios[1] > ratios[0] ? 1 : 0 };
  });
  const { layouts, sizes, axis } = findBestFit(candidates, ({ ratio }) => ratio);
  container.style.flexDirection = axis ? "column" : "row";
  for (const [index, stage] of stages.entries()) stage.element.style.flexGrow = sizes[index][axis];
  return firstLayouts.indexOf(layouts[0]);
}

export class Stage extends Viewport {
  #drawings = new WeakMap();
  #drawing = null;
  #undoActions = [];
  #viewsByBox = new Map();
  #showsOverview = isPhone(); // A phone is held close, and would crop nearly every picture.
  #overviewButton = null;

  /**
   * `onSelect(id, isKeyboard)` is called for an element whose id matches `targetPattern`, and
   * `onBackgroundClick(point)` for any other click. With `keepsTextReadable`, a fitted picture has no text below
   * `MIN_TEXT_PIXELS`, and the stage fires "layoutchange" when its picture must be shown again.
   */
  constructor({ colours, targetPattern, onSelect, onBackgroundClick, keepsTextReadable = false }) {
    super();
    Object.assign(this, { colours, targetPattern, onSelect, onBackgroundClick, keepsTextReadable });
    if (keepsTextReadable) {
      const reportChange = () => this.element.dispatchEvent(new Event("layoutchange", { bubbles: true }));
      this.#overviewButton = createButton(".overview", () => {
        [this.#showsOverview, this.isFitted, this.box] = [!this.#showsOverview, true, null];
        this.#viewsByBox.clear();
        reportChange();
      });
      this.element.querySelector(".zoom").prepend(this.#overviewButton);
      new ResizeObserver(() => {
        if (!this.picture || !this.element.clientWidth) return;
        if (this.#drawings.get(this.#selectLayout(this.picture)) !== this.#drawing) reportChange();
      }).observe(this.element);
    }
    this.svg.addEventListener("keydown", (event) => this.#handleKey(event));
  }

  /** Show a picture without highlights. Pictures with the same box share their zoom, which is remembered. */
  showPicture(picture) {
    for (const undo of this.#undoActions.splice(0)) undo();
    const layout = this.keepsTextReadable ? this.#selectLayout(picture) : picture;
    if (String(layout.box) !== String(this.box)) this.#changeBox(layout.box); // It forces a reflow, so it is first.
    this.picture = picture;
    if (!this.#drawings.has(layout)) this.#drawings.set(layout, this.#createDrawing(layout));
    if (this.#drawing === this.#drawings.get(layout)) return;
    const hadFocus = this.svg.contains(document.activeElement);
    this.#drawing = this.#drawings.get(layout);
    this.svg.setAttribute("aria-label", picture.title);
    this.svg.replaceChildren(this.#drawing.group);
    if (hadFocus) this.focusTarget();
  }

  /** Return the most detailed layout that is readable on this stage, and offer the overview if that hides something. */
  #selectLayout(picture) {
    const available = [this.element.clientWidth, this.element.clientHeight].map((side) => side + MAX_CROPPED_PIXELS);
    const getRatio = (layout) => Math.min(...getReadableSize(layout).map((length, axis) => available[axis] / length));
    const layout = this.#showsOverview && !isPhone() ? picture : findBestFit(listLayouts(picture), getRatio);
    this.minFitScale = this.#showsOverview ? 0 : MIN_TEXT_PIXELS / layout.minFontSize;
    this.#overviewButton.hidden = getRatio(picture) >= 1;
    this.#overviewButton.textContent = this.#showsOverview ? "Larger text" : "Whole diagram";
    return layout;
  }

  #changeBox(box) {
    const { centre, scale, isFitted } = this;
    if (this.box) this.#viewsByBox.set(String(this.box), isFitted ? null : { centre, scale });
    this.box = box;
    this.fitPicture();
    const view = this.#viewsByBox.get(String(box));
    if (view) Object.assign(this, view).panBy(0, 0);
  }

  /** Pan to an element if the fitted view crops it. */
  revealElement(id) {
    if (this.isFitted && this.getElement(id)) this.revealPoint(getCentre(this.getElement(id)));
  }

  getElement(id) {
    return this.#drawing.elements.get(id);
  }

  /** Give each edge a wide, transparent hit area, and make the other targets focusable. */
  #createDrawing(picture) {
    const group = parsePicture(picture);
    const elements = new Map([...group.querySelectorAll("[data-id]")].map((element) => [element.dataset.id, element]));
    const focusTargets = [];
    for (const [id, element] of elements) {
      if (!this.targetPattern?.test(id)) continue;
      element.classList.add("target");
      const path = element.classList.contains("edge") && element.querySelector("path");
      if (path) path.after(createSvg("path", { class: "hit-area", d: path.getAttribute("d") }));
      else if (!id.endsWith("-label")) focusTargets.push(element);
    }
    const firstTarget = focusTargets.find((target) => target.classList.contains("node")) ?? focusTargets[0];
    for (const target of focusTargets) {
      const lines = [...target.querySelectorAll("text")].map((text) => text.textContent);
      const label = lines.join(" ").trim() || target.dataset.id.replace("-", " ");
      updateElement(target, { role: "button", "aria-label": label, tabindex: target === firstTarget ? 0 : -1 });
    }
    return { group, elements, focusTargets };
  }

  // Selection by pointer and keyboard

  handleClick(element, point) {
    const target = element.closest(".target");
    if (target) this.onSelect(target.dataset.id.replace(/-label$/, ""), false);
    else this.onBackgroundClick?.(point);
  }

  #handleKey(event) {
    const target = event.target.closest(".target");
    if (!target || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") this.onSelect(target.dataset.id, true);
    else if (event.key in ARROW_DIRECTIONS)
      this.focusTarget(this.#findNeighbour(target, ...ARROW_DIRECTIONS[event.key]));
    else return;
    event.preventDefault();
  }

  /** Left and right follow reading order, and so reach every target. Up and down find the nearest target. */
  #findNeighbour(current, directionX, directionY) {
    this.#drawing.centres ??= new Map(
      this.#drawing.focusTargets.map((target) => [target, getCentre(target).map(Math.round)]),
    );
    const { focusTargets, centres } = this.#drawing;
    const getOffset = (target, origin) => centres.get(target).map((value, axis) => value - centres.get(origin)[axis]);
    if (directionX) {
      const sorted = focusTargets.toSorted((a, b) => getOffset(a, b)[1] || getOffset(a, b)[0]);
      return sorted[sorted.indexOf(current) + directionX] ?? current;
    }
    const getDistance = (target) =>
      2 * Math.abs(getOffset(target, current)[0]) + Math.abs(getOffset(target, current)[1]);
    const candidates = focusTargets.filter((target) => getOffset(target, current)[1] * directionY > 4);
    return candidates.sort((a, b) => getDistance(a) - getDistance(b))[0] ?? current;
  }

  /** Focus `target`, or by default the target that last had the focus. */
  focusTarget(target) {
    const previous = this.#drawing.focusTargets.find((candidate) => candidate.tabIndex === 0);
    if (!previous) return this.element.closest("main").focus();
    previous.tabIndex = -1;
    target ??= previous;
    target.tabIndex = 0;
    target.focus({ preventScroll: true });
    this.revealPoint(getCentre(target));
  }

  // Highlights, which the next `showPicture` removes

  /** Insert `element` behind `foreground`, or by default in front of everything. */
  addOverlay(element, foreground) {
    if (foreground) foreground.before(element);
    else this.#drawing.group.append(element);
    this.#undoActions.push(() => element.remove());
  }

  /** Draw a wide outline behind an element. A node's outline goes behind the edges too. */
  addHighlight(id, colour, { width = 9, opacity = 0.45 } = {}) {
    const element = this.getElement(id);
    if (!element) return;
    const stroke = { fill: "none", stroke: colour, "stroke-width": width, "stroke-dasharray": "none" };
    const shapes = [...element.querySelectorAll("path:not(.hit-area), ellipse, rect, polygon")];
    const outlines = shapes.map((shape) => updateElement(shape.cloneNode(), stroke));
    const attributes = { "data-highlight": id, opacity, "stroke-linecap": "round", "stroke-linejoin": "round" };
    const foreground = (element.matches(".node") && this.#drawing.group.querySelector(".edge")) || element;
    this.addOverlay(createSvg("g", attributes, outlines), foreground);
  }

  /** Draw a small disc with `text` at an element's top left corner, or its bottom left. */
  addMarker(id, text, colour, { isAtBottom = false } = {}) {
    const box = this.getElement(id)?.getBBox();
    if (!box) return;
    const [x, y] = [box.x, box.y + (isAtBottom ? box.height : 0)];
    const font = { "font-size": 9, "font-weight": "bold", "font-family": "sans-serif", "text-anchor": "middle" };
    const disc = createSvg("circle", { cx: x, cy: y, r: 7.5, fill: colour, stroke: this.colours.background });
    const label = createSvg("text", { x, y: y + 3, fill: this.colours.background, ...font }, text);
    this.addOverlay(createSvg("g", { "data-marker": id }, disc, label));
  }

  /** Set the opacity of the elements whose id satisfies `predicate`. */
  fadeElements(predicate, opacity) {
    for (const [id, element] of this.#drawing.elements) {
      if (!predicate(id)) continue;
      for (const name of ["fill-opacity", "stroke-opacity"]) {
        element.setAttribute(name, opacity);
        this.#undoActions.push(() => element.removeAttribute(name));
      }
    }
  }

  /** Return the visible part of the picture as a new <svg>, without the margin around it. */
  createSnapshot() {
    const { viewBox, box } = this;
    const origin = [0, 1].map((axis) => Math.max(viewBox[axis], box[axis]));
    const size = [0, 1].map(
      (axis) => Math.min(viewBox[axis] + viewBox[axis + 2], box[axis] + box[axis + 2]) - origin[axis],
    );
    const copy = this.#drawing.group.cloneNode(true);
    for (const hitArea of copy.querySelectorAll(".hit-area")) hitArea.remove();
    for (const target of copy.querySelectorAll("[tabindex]")) {
      target.removeAttribute("tabindex");
      target.removeAttribute("role");
    }
    const [width, height] = size.map((length) => Math.round(length * this.scale));
    return createSvg("svg", { viewBox: [...origin, ...size].join(" "), width, height }, copy);
  }
}

// Zooming and panning. The view is a `centre` and a `scale`, in pixels per point, over a picture's `box`.
// A subclass sets `box`, and implements `handleClick(element, point)`.

import { clamp, createHtml, createIconButton, createSvg } from "./dom.js";

export const ZOOM_FACTOR = 1.4;
const MAX_SCALE = 12;
const DRAG_THRESHOLD_PIXELS = 5;

export class Viewport {
  isFitted = true;
  minFitScale = null; // A subclass that sets it decides what is readable.
  svg = createSvg("svg", { role: "group" });

  constructor() {
    const buttons = [
      createIconButton("plus", "Zoom in", () => this.zoomBy(ZOOM_FACTOR)),
      createIconButton("minus", "Zoom out", () => this.zoomBy(1 / ZOOM_FACTOR)),
      createIconButton("fit", "Fit", () => this.fitPicture()),
    ];
    this.element = createHtml("div.stage", {}, this.svg, createHtml("div.zoom", {}, buttons));
    new ResizeObserver(() => this.box && (this.isFitted ? this.fitPicture() : this.#updateViewBox())).observe(
      this.element,
    );
    this.svg.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    this.#trackPointers();
  }

  /** Show the whole picture, or only its top if it is so tall that it would be unreadable or needs `minFitScale`. */
  fitPicture() {
    const [x, y, width, height] = this.box;
    const { clientWidth, clientHeight } = this.element;
    if (!clientWidth || !clientHeight) return;
    const maxFitScale = parseFloat(getComputedStyle(this.element).fontSize) / 8;
    this.fitScale = Math.min(clientWidth / width, clientHeight / height, maxFitScale);
    const isTooTall = this.minFitScale === null && this.fitScale < 0.45 && height > 2.5 * width;
    const scale = isTooTall ? Math.min(clientWidth / width, maxFitScale * 0.7) : this.fitScale;
    this.scale = Math.max(scale, this.minFitScale ?? 0);
    this.centre = [x + width / 2, y + Math.min(clientHeight / this.scale, height) / 2];
    this.isFitted = true;
    this.#updateViewBox();
  }

  /** Zoom by `factor`. The picture's point `anchor` keeps its position on the screen. */
  zoomBy(factor, anchor = this.centre) {
    const scale = clamp(this.scale * factor, this.fitScale / 2, MAX_SCALE);
    this.centre = this.centre.map((value, axis) => anchor[axis] + ((value - anchor[axis]) * this.scale) / scale);
    this.scale = scale;
    this.panBy(0, 0);
  }

  /** Move the view by x and y pixels, keeping its centre within the picture. */
  panBy(...pixels) {
    const { box, scale } = this;
    this.centre = this.centre.map((value, axis) =>
      clamp(value + pixels[axis] / scale, box[axis], box[axis] + box[axis + 2]),
    );
    this.isFitted = false;
    this.#updateViewBox();
  }

  /** Pan to `point` if it is outside the view. */
  revealPoint(point) {
    if (!this.viewBox) return;
    this.centre = this.centre.map((value, axis) => {
      const [halfSize, start] = [this.viewBox[axis + 2] / 2, this.box[axis]];
      if (Math.abs(point[axis] - value) < 0.96 * halfSize) return value;
      return clamp(point[axis], start + halfSize, start + this.box[axis + 2] - halfSize);
    });
    this.#updateViewBox();
  }

  #updateViewBox() {
    const [width, height] = [this.element.clientWidth / this.scale, this.element.clientHeight / this.scale];
    if (width && height) {
      this.viewBox = [this.centre[0] - width / 2, this.centre[1] - height / 2, width, height];
      this.svg.setAttribute("viewBox", this.viewBox.join(" "));
    }
  }

  getPicturePoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  #handleWheel(event) {
    const isEmbedded = window.parent !== window || this.element.closest("[data-embedded]");
    if (isEmbedded && !event.ctrlKey && !event.metaKey) return; // The enclosing notebook scrolls.
    event.preventDefault();
    this.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 300), this.getPicturePoint(event));
  }

  /** One pointer drags or clicks, and two pointers pinch to zoom. */
  #trackPointers() {
    const lastEvents = new Map();
    const getDistance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let clickStart = null;
    this.svg.onmousedown = (event) => event.preventDefault(); // A focused element would capture the arrow keys.
    this.svg.onpointerdown = (event) => {
      if (event.button) return;
      clickStart = lastEvents.size ? null : event;
      lastEvents.set(event.pointerId, event);
      this.svg.setPointerCapture(event.pointerId);
      this.element.closest("main").focus({ preventScroll: true });
    };
    this.svg.onpointermove = (event) => {
      const previous = lastEvents.get(event.pointerId);
      if (!previous || (clickStart && getDistance(clickStart, event) < DRAG_THRESHOLD_PIXELS)) return;
      clickStart = null;
      lastEvents.set(event.pointerId, event);
      const other = [...lastEvents.values()].find((candidate) => candidate !== event);
      if (other) this.zoomBy(getDistance(event, other) / getDistance(previous, other), this.getPicturePoint(other));
      else this.panBy(previous.clientX - event.clientX, previous.clientY - event.clientY);
    };
    this.svg.onpointerup = this.svg.onpointercancel = (event) => {
      if (!lastEvents.delete(event.pointerId) || !clickStart || event.type === "pointercancel") return;
      this.handleClick(clickStart.target, this.getPicturePoint(event));
    };
  }
}

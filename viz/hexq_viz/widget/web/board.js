// The editable grid. It turns pointer and key events into edits, and previews an edit until Python has applied it.

import { clamp, createSvg, updateElement } from "../../explorer/web/dom.js";
import { Viewport } from "../../explorer/web/viewport.js";
import {
  CELL,
  createPath,
  createStand,
  DIRECTIONS,
  drawBoard,
  traceCell,
  traceOutline,
  traceWall,
} from "./board-drawing.js";
import { createId } from "./channel.js";

const KEY_DIRECTIONS = { ArrowUp: 0, ArrowDown: 1, ArrowRight: 2, ArrowLeft: 3 };
const SIGNS = { wall: "#", start: "S", goal: "G", hole: "H" };
const ONE_WAY_TYPES = ["north", "south", "east", "west"];
const NEXT_ONE_WAY_TYPES = { ">": "south", v: "west", "<": "north", "^": "floor" };
const EDGE_REACH = 0.17;

const addOffset = ([row, column], [down, right]) => [row + down, column + right];
const sortCells = (cells) => cells.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);

/** Return the direction index that is closest to an offset. */
const getDirection = (down, right) => (Math.abs(down) > Math.abs(right) ? +(down > 0) : 2 + +(right < 0));

/** Return the cells after `from` on a path of single steps to `to`, so that a fast drag leaves no gap. */
function listCellsBetween(from, to) {
  const [cells, distances] = [[], to.map((value, axis) => value - from[axis])];
  const getProgress = (cell, axis) => (Math.abs(cell[axis] - from[axis]) + 0.5) / Math.abs(distances[axis]);
  for (let cell = from; String(cell) !== String(to); cells.push(cell)) {
    const axis = getProgress(cell, 0) < getProgress(cell, 1) ? 0 : 1;
    cell = cell.with(axis, cell[axis] + Math.sign(distances[axis]));
  }
  return cells;
}

export class Board extends Viewport {
  tool = "wall";
  #view = null;
  #stroke = null;
  #cursor = [0, 0];
  #layers = Object.fromEntries(["picture", "selection", "preview", "hover"].map((name) => [name, createSvg("g")]));

  /** `onEdit(name, args, gesture)` receives the name of a function of edits.py, and `onSelect` a target. */
  constructor({ palette, onEdit, onSelect, onHover }) {
    super();
    Object.assign(this, { palette, onEdit, onSelect, onHover });
    this.element.classList.add("board");
    updateElement(this.svg, { tabindex: 0, role: "application", "aria-label": "Grid" }, Object.values(this.#layers));
    // In the capture phase, a stroke takes precedence over panning.
    this.element.addEventListener("pointerdown", (event) => this.#startStroke(event), { capture: true });
    this.svg.addEventListener("pointermove", (event) => this.#handleMove(event));
    this.svg.addEventListener("pointerup", (event) => this.#endStroke(event));
    this.svg.addEventListener("pointercancel", (event) => this.#endStroke(event));
    this.svg.addEventListener("pointerleave", () => this.#showHover(null));
    this.svg.addEventListener("keydown", (event) => this.#handleKey(event));
  }

  showView(view, details) {
    this.#view = view;
    this.shape = [view.board.rows.length, view.board.rows[0].length];
    const box = [-6, -6, this.shape[1] * CELL + 12, this.shape[0] * CELL + 12];
    if (String(box) !== String(this.box)) {
      this.box = box;
      this.fitPicture();
    }
    this.#setLayer("picture", drawBoard(view, details?.policy, this.palette));
    this.#setLayer("selection", createPath("selected", traceOutline(details?.cells ?? [])));
  }

  clearPreview() {
    if (!this.#stroke) this.#setLayer("preview");
  }

  handleClick(_element, [x, y]) {
    const point = [y / CELL, x / CELL];
    const cell = point.map(Math.floor);
    if (!this.#contains(cell)) return this.onSelect(null);
    const exit = this.#findExit(point);
    this.onSelect(exit ? { cell: exit.slice(0, 2), direction: exit[2] } : { cell });
  }

  /** Return the exit whose symbol is at `point`. */
  #findExit([y, x]) {
    const isAt = ([row, column, direction], forward, sideways, radius) => {
      const [down, right] = DIRECTIONS[direction] ?? [0, 1];
      [forward, sideways] = direction in DIRECTIONS ? [forward, sideways] : [0.3, -0.3];
      const centre = [row + 0.5 + forward * down + sideways * right, column + 0.5 + forward * right - sideways * down];
      return Math.hypot(y - centre[0], x - centre[1]) < radius;
    };
    const { crossings = [], exits = [] } = this.#view.overlay ?? {};
    return crossings.find((exit) => isAt(exit, 0.53, 0.23, 0.29)) ?? exits.find((exit) => isAt(exit, 0.33, 0, 0.17));
  }

  #setLayer(name, ...children) {
    this.#layers[name].replaceChildren();
    updateElement(this.#layers[name], {}, children);
  }

  #contains(cell) {
    return cell.every((value, axis) => value >= 0 && value < this.shape[axis]);
  }

  #clampCell(point) {
    return point.map((value, axis) => clamp(Math.floor(value), 0, this.shape[axis] - 1));
  }

  #getPoint(event) {
    const [x, y] = this.getPicturePoint(event);
    return [y / CELL, x / CELL];
  }

  #findStand(cell) {
    return this.#view.board.marks.find(([row, column]) => row === cell[0] && column === cell[1]);
  }

  #hasWall(wall) {
    return this.#view.board.walls.some((other) => String(other) === String(wall));
  }

  /** Return the two cells of the inner edge that is near `point`, or null. */
  #findEdge(point) {
    const cell = point.map(Math.floor);
    const offset = point.map((value, axis) => value - cell[axis] - 0.5);
    const wall = sortCells([cell, addOffset(cell, DIRECTIONS[getDirection(...offset)])]);
    const isNear = Math.max(...offset.map(Math.abs)) > 0.5 - EDGE_REACH;
    return isNear && wall.every((side) => this.#contains(side)) ? wall : null;
  }

  // A stroke is one drag. Its `extend(point)` sends the whole stroke so far, which replaces its previous version.

  #startStroke(event) {
    if (event.button || event.altKey || this.#stroke || !this.svg.contains(event.target)) return;
    const point = this.#getPoint(event);
    this.#stroke = this.#contains(point) ? this.#createStroke(point) : null;
    if (!this.#stroke) return;
    event.stopPropagation();
    this.svg.setPointerCapture(event.pointerId);
    this.element.closest("main").focus({ preventScroll: true });
    this.#cursor = this.#clampCell(point);
    this.#stroke.extend(point);
  }

  #createStroke(point) {
    const [{ kind }, cell] = [this.#view, point.map(Math.floor)];
    if (kind === "map") return this.tool === "inspect" ? null : this.#createPaintStroke(cell);
    if (kind !== "taxi" || this.#findExit(point)?.[2] === DIRECTIONS.length) return null;
    const wall = this.#findEdge(point);
    if (wall) return this.#createWallStroke(wall);
    return this.#findStand(cell) ? this.#createStandStroke(cell) : null;
  }

  /** Paint with the tool, or paint floor if the first cell already has the tool's type. */
  #createPaintStroke(first) {
    const [gesture, cells, { tool }] = [createId(), [], this];
    const sign = this.#view.board.rows[first[0]][first[1]];
    let cellType = tool === "one-way" ? (NEXT_ONE_WAY_TYPES[sign] ?? "east") : SIGNS[tool] === sign ? "floor" : tool;
    const extend = (point) => {
      const cell = this.#clampCell(point);
      if (String(cell) === String(cells.at(-1))) return;
      cells.push(...(cells.length ? listCellsBetween(cells.at(-1), cell) : [cell]));
      if (tool === "one-way" && cells.length > 1)
        cellType = ONE_WAY_TYPES[getDirection(cell[0] - first[0], cell[1] - first[1])];
      this.#setLayer(
        "preview",
        createPath(`preview ${cellType}-preview`, cells.map((item) => traceCell(item)).join("")),
      );
      this.onEdit("paint_cells", [[...cells], cellType], gesture);
    };
    return { extend };
  }

  /** Add or remove the walls between `first` and the pointer, along the grid line of `first`. */
  #createWallStroke(first) {
    const [gesture, isPresent, axis] = [createId(), !this.#hasWall(first), first[0][0] === first[1][0] ? 0 : 1];
    let previousEnd = null;
    const extend = (point) => {
      const [start, end] = [first[0][axis], this.#clampCell(point)[axis]];
      if (end === previousEnd) return;
      previousEnd = end;
      const walls = Array.from({ length: Math.abs(end - start) + 1 }, (_, index) =>
        first.map((cell) => cell.with(axis, Math.min(start, end) + index)),
      );
      this.#setLayer("preview", createPath(`thin-wall${isPresent ? "" : " erased"}`, walls.map(traceWall).join("")));
      this.onEdit("set_walls", [walls, isPresent], gesture);
    };
    return { extend };
  }

  #createStandStroke(source) {
    const [gesture, label] = [createId(), this.#findStand(source)[2]];
    let [target, hasMoved] = [source, false];
    const extend = (point) => {
      if (String(this.#clampCell(point)) === String(target)) return;
      [target, hasMoved] = [this.#clampCell(point), true];
      this.#setLayer("preview", createStand(...target, label));
      this.onEdit("move_stand", [source, target], gesture);
    };
    return { extend, finish: () => hasMoved || this.onSelect({ cell: source }) };
  }

  #handleMove(event) {
    const point = this.#getPoint(event);
    this.#stroke?.extend(point);
    this.#showHover(this.#contains(point) ? point : null);
  }

  #endStroke(event) {
    const stroke = this.#stroke;
    if (!stroke) return;
    this.#stroke = null;
    if (event.type === "pointerup") stroke.finish?.();
    this.element.dispatchEvent(new Event("strokeend"));
  }

  #showHover(point) {
    const cell = point?.map(Math.floor);
    const isTaxi = point && this.#view.kind === "taxi";
    const wall = isTaxi && !this.#stroke && this.#findEdge(point);
    const isPainting = this.#view.kind === "map" && this.tool !== "inspect";
    this.svg.style.cursor = isPainting ? "crosshair" : isTaxi && !wall && this.#findStand(cell) ? "grab" : "pointer";
    this.#setLayer(
      "hover",
      wall ? createPath("hover-wall", traceWall(wall)) : cell && createPath("hover", traceCell(cell)),
    );
    this.onHover(cell);
  }

  /** The arrow keys move a cursor, and Enter applies the tool. On Taxi, Shift toggles a wall and Alt moves a stand. */
  #handleKey(event) {
    const [cell, direction] = [this.#clampCell(this.#cursor), DIRECTIONS[KEY_DIRECTIONS[event.key]]];
    const [centre, isTaxi] = [addOffset(cell, [0.5, 0.5]), this.#view.kind === "taxi"];
    if (event.key === "Enter" || event.key === " ") {
      if (this.#view.kind === "map" && this.tool !== "inspect") this.#createPaintStroke(cell).extend(centre);
      else this.onSelect({ cell });
    } else if (!direction) return;
    else if (this.#contains(addOffset(cell, direction))) {
      const neighbour = addOffset(cell, direction);
      const wall = sortCells([cell, neighbour]);
      if (isTaxi && event.shiftKey) this.onEdit("set_walls", [[wall], !this.#hasWall(wall)]);
      else this.#cursor = neighbour;
      if (isTaxi && event.altKey && this.#findStand(cell)) this.onEdit("move_stand", [cell, neighbour]);
    }
    event.preventDefault();
    const point = addOffset(this.#clampCell(this.#cursor), [0.5, 0.5]);
    this.#showHover(point);
    this.revealPoint([point[1] * CELL, point[0] * CELL]);
  }
}

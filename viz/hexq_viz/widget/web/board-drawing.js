// The SVG layers of a grid. All cells of one colour are one path, which keeps a large map fast.

import { createSvg } from "../../explorer/web/dom.js";

export const CELL = 40;
/** (rows down, columns right) for each direction index of grid.py. The next index is an action that is not a move. */
export const DIRECTIONS = [
  [-1, 0],
  [1, 0],
  [0, 1],
  [0, -1],
];
const ONE_WAY_SIGNS = "^v><";
const MARK_CLASSES = { S: "start", G: "goal", H: "hole" };
const STAND_COLOURS = { R: "#e5604d", G: "#2fa87c", Y: "#d9b514", B: "#4a97e0" };
const MAX_SIDE_WITH_GRID_LINES = 60;
const VALUE_BIN_COUNT = 32;

export const createPath = (classes, d, style = null) => d && createSvg("path", { class: classes, d, style });

const createText = (classes, row, column, text, style = null) =>
  createSvg("text", { class: classes, x: (column + 0.5) * CELL, y: (row + 0.5) * CELL, style }, text);

export const traceCell = ([row, column], length = 1) =>
  `M${column * CELL} ${row * CELL}h${length * CELL}v${CELL}h${-length * CELL}z`;

/** Trace the edge between two adjacent cells, of which the second is below or to the right. */
export const traceWall = ([[firstRow], [row, column]]) =>
  `M${column * CELL} ${row * CELL}${row === firstRow ? "v" : "h"}${CELL}`;

/** Return the path data of each key that `getKey(row, column)` returns. It returns null to omit a cell. */
function traceRuns([rowCount, columnCount], getKey) {
  const paths = new Map();
  for (let row = 0; row < rowCount; row++) {
    for (let start = 0, end = 1; start < columnCount; start = end++) {
      const key = getKey(row, start);
      while (end < columnCount && getKey(row, end) === key) end++;
      if (key !== null) paths.set(key, (paths.get(key) ?? "") + traceCell([row, start], end - start));
    }
  }
  return paths;
}

/** Trace the boundary of a set of cells. */
export function traceOutline(cells) {
  const keys = new Set(cells.map(String));
  const traceEdges = ([row, column]) =>
    DIRECTIONS.map(([down, right]) => {
      const neighbour = [row + down, column + right];
      if (keys.has(String(neighbour))) return "";
      return traceWall(down + right > 0 ? [[row, column], neighbour] : [neighbour, [row, column]]);
    });
  return cells.flatMap(traceEdges).join("");
}

/** Trace `points`, each (forward, sideways) in cells from the centre of a cell, turned to a direction. */
function tracePoints([row, column, direction], points) {
  const [down, right] = DIRECTIONS[direction] ?? [0, 1];
  const coordinates = points.map(([forward, sideways]) => [
    Math.round((column + 0.5 + forward * right - sideways * down) * CELL * 2) / 2,
    Math.round((row + 0.5 + forward * down + sideways * right) * CELL * 2) / 2,
  ]);
  return `M${coordinates.join(" ")}`;
}

/** Return the outline of an arrow from `tail` to `tip`, at `offset` to the right of the centre line. */
function getArrowPoints(tail, tip, halfWidth, offset = 0) {
  const neck = tip - 1.5 * halfWidth;
  const side = [
    [tail, 0.32 * halfWidth],
    [neck, 0.32 * halfWidth],
    [neck, halfWidth],
  ];
  const points = [...side, [tip, 0], ...side.toReversed().map(([forward, sideways]) => [forward, -sideways])];
  return points.map(([forward, sideways]) => [forward, sideways + offset]);
}

const CROSSING_POINTS = getArrowPoints(0.14, 0.84, 0.19, 0.21); // Opposite exits cross the same edge.
const EXIT_POINTS = getArrowPoints(0.16, 0.46, 0.12);
const POLICY_POINTS = getArrowPoints(-0.27, 0.3, 0.19);
const SMALL_POLICY_POINTS = getArrowPoints(0.32, 0.48, 0.12);
const DIAMOND_POINTS = [
  [0.3, -0.44],
  [0.44, -0.3],
  [0.3, -0.16],
  [0.16, -0.3],
];
const CHEVRON_POINTS = [
  [-0.12, -0.24],
  [0.14, 0],
  [-0.12, 0.24],
];

const traceArrows = (items, points) =>
  items.map((item) => `${tracePoints(item, item[2] in DIRECTIONS ? points : DIAMOND_POINTS)}z`).join("");

export function createMark(row, column, label, classes, colour = null) {
  const square = { x: (column + 0.16) * CELL, y: (row + 0.16) * CELL, width: 0.68 * CELL, height: 0.68 * CELL };
  return createSvg(
    "g",
    { class: `mark ${classes}`, style: colour && `--tone: ${colour}` },
    classes !== "plain" && createSvg("rect", { ...square, rx: classes === "start" ? CELL : 6 }),
    createText("", row, column, label, `font-size: ${Math.min(0.44, 1.25 / label.length) * CELL}px`),
  );
}

export const createStand = (row, column, label) => createMark(row, column, label, "stand", STAND_COLOURS[label]);

function drawSigns(rows) {
  const [marks, chevrons] = [[], []];
  for (const [row, text] of rows.entries()) {
    for (const { 0: sign, index: column } of text.matchAll(/[^#.]/g)) {
      if (sign in MARK_CLASSES) marks.push(createMark(row, column, sign, MARK_CLASSES[sign]));
      else chevrons.push(tracePoints([row, column, ONE_WAY_SIGNS.indexOf(sign)], CHEVRON_POINTS));
    }
  }
  return [marks, createPath("one-way", chevrons.join(""))];
}

function drawPolicy({ cells }, ramp) {
  const getColour = (fraction) => {
    const position = Math.min(fraction * (ramp.length - 1), ramp.length - 1.001);
    const [low, high] = ramp.slice(Math.floor(position));
    return `color-mix(in srgb, ${high} ${(position % 1) * 100}%, ${low})`;
  };
  const getBin = (fraction) => (fraction === null ? null : Math.round(fraction * VALUE_BIN_COUNT));
  const fills = [...Map.groupBy(cells, (cell) => getBin(cell[3]))].map(([bin, group]) =>
    createPath(
      bin === null ? "fill dead-end" : "fill",
      group.map((cell) => traceCell(cell)).join(""),
      bin === null ? null : `fill: ${getColour(bin / VALUE_BIN_COUNT)}`,
    ),
  );
  const symbols = [...Map.groupBy(cells, (cell) => (cell[3] > 0.62 ? "on-dark" : "on-light"))].map(([tone, group]) => {
    const moves = group.filter((cell) => cell[2] in DIRECTIONS);
    return createSvg(
      "g",
      { class: `policy ${tone}` },
      createPath("", traceArrows(moves, group[0][4] ? SMALL_POLICY_POINTS : POLICY_POINTS)),
      group.map(([row, column, , , label]) => label && createText("", row, column, label)),
    );
  });
  return { fills, symbols };
}

function drawChange({ regions, newExits, lostExits }, overlay, shape) {
  const isChanged = (row, column) => (regions.includes(overlay.regions[row * shape[1] + column]) ? true : null);
  const crossings = new Set(overlay.crossings.map(String));
  const isCrossing = (exit) => crossings.has(String(exit));
  const otherExits = newExits.filter((exit) => !isCrossing(exit));
  return [
    regions.length > 0 && createPath("changed-region", traceRuns(shape, isChanged).get(true)),
    createPath("lost-exit", traceArrows(lostExits, EXIT_POINTS)),
    createPath(
      "new-exit",
      traceArrows(newExits.filter(isCrossing), CROSSING_POINTS) + traceArrows(otherExits, EXIT_POINTS),
    ),
  ];
}

/** Return the layers of `view.board`, coloured by region or, if there is a `policy`, by its values. */
export function drawBoard({ board, overlay, change, kind }, policy, { getRegionColour, valueColours }) {
  const shape = [board.rows.length, board.rows[0].length];
  const [height, width] = shape.map((count) => count * CELL);
  const getRegion = (row, column) => {
    const region = overlay.regions[row * shape[1] + column];
    return region < 0 ? null : region;
  };
  const { fills, symbols } = policy ? drawPolicy(policy, valueColours) : {};
  const showsRegions = overlay && !policy;
  const regionFills = [...(showsRegions ? traceRuns(shape, getRegion) : [])].map(([region, d]) =>
    createPath("fill region", d, `--tone: ${getRegionColour(region)}`),
  );
  const gridLines = [
    ...board.rows.map((_, row) => `M0 ${row * CELL}h${width}`),
    ...[...board.rows[0]].map((_, column) => `M${column * CELL} 0v${height}`),
  ];
  const wallCells = traceRuns(shape, (row, column) => (board.rows[row][column] === "#" ? true : null)).get(true);
  const labelSize = Math.max(0.55, Math.max(...shape) / 36) * CELL;
  const drawMark = ([row, column, label]) =>
    kind === "taxi" ? createStand(row, column, label) : createMark(row, column, label, "plain");
  const hasSymbol = (row, column) => board.rows[row][column] !== ".";
  return [
    createSvg("rect", { class: "floor", width, height }),
    fills,
    regionFills,
    Math.max(...shape) <= MAX_SIDE_WITH_GRID_LINES && createPath("grid-lines", gridLines.join("")),
    createPath(kind === "map" ? "fill wall" : "fill void", wallCells),
    createPath("thin-wall", `M0 0h${width}v${height}H0z${board.walls.map(traceWall).join("")}`),
    showsRegions &&
      overlay.roomLabels.map(
        ([row, column, label]) =>
          !hasSymbol(row, column) && createText("room-label", row, column, label, `font-size: ${labelSize}px`),
      ),
    createSvg("g", { opacity: policy ? 0.45 : null }, drawSigns(board.rows), board.marks.map(drawMark)),
    symbols,
    showsRegions && [
      createPath(
        "exit-arrow",
        traceArrows(overlay.exits, EXIT_POINTS) + traceArrows(overlay.crossings, CROSSING_POINTS),
      ),
      change && drawChange(change, overlay, shape),
    ],
  ];
}

// The mapping between a level's SVG elements and a selection, which is {state}, {region} or {pairs}, by index.

import { parseIndex } from "./router.js";

export const LEVEL_ID_PATTERN =
  /^(?:sub-(\d+)-)?(state|exit|connector|choice|region|edge|cut|changed|policy)-(\d+)(?:-(\d+))?(?:_\w+)?(?:-label)?$/;

/** Return the indices of the level's pairs that satisfy `predicate`. */
export const findPairs = (level, predicate) =>
  Object.keys(level.pairs)
    .map(Number)
    .filter((index) => predicate(level.pairs[index]));

export const isExit = (pair) => pair.kind !== "move";

/** Return the selection for an element. An edge selects all the pairs that it represents. */
export function getSelection(level, stage, id, solution) {
  const [kind, ...indices] = id.match(LEVEL_ID_PATTERN).slice(2);
  const [index, targetIndex] = indices.map(Number);
  if (kind === "state" || kind === "region") return { [kind]: index };
  if (kind === "choice") return solution?.policy[index]?.length ? { pairs: solution.policy[index] } : { state: index };
  if (kind === "exit" || kind === "connector") return index in level.pairs ? { pairs: [index] } : null;
  const isBidirectional = stage.getElement(id).querySelectorAll("polygon").length > 1;
  const hasEdge = (pair, source, target) => pair.source === source && pair.targets.includes(target);
  const pairs = findPairs(
    level,
    (pair) => hasEdge(pair, index, targetIndex) || (isBidirectional && hasEdge(pair, targetIndex, index)),
  );
  const isDrawn = (pairIndex) =>
    kind === "policy" && solution
      ? solution.policy[level.pairs[pairIndex].source]?.includes(pairIndex)
      : (kind === "changed" ? ["cut", "move"] : [kind === "cut" ? "cut" : "move"]).includes(
          level.pairs[pairIndex].kind,
        );
  const isProjection = level.steps[0].picture === stage.picture;
  return { pairs: !isProjection && pairs.some(isDrawn) ? pairs.filter(isDrawn) : pairs, edgeId: id };
}

/** Return the selection that the parameters of a route name, or null if the level has no such item. */
export function parseSelection(level, route) {
  const state = parseIndex(route.state, level.states.length);
  const region = parseIndex(route.region, level.regionDescriptions.length);
  const pairs = route.pairs?.split(",").map(Number);
  if (state !== null) return { state };
  if (region !== null) return { region };
  return pairs?.every((index) => index in level.pairs) ? { pairs, edgeId: route.edgeId } : null;
}

export function highlightSelection(stage, level, selection) {
  const { colour } = level;
  stage.revealElement(`state-${selection?.state ?? level.pairs[selection?.pairs?.[0]]?.source}`);
  if (selection?.state !== undefined) stage.addHighlight(`state-${selection.state}`, colour, { width: 11 });
  if (selection?.region !== undefined) stage.addHighlight(`region-${selection.region}`, colour);
  if (selection?.edgeId) return stage.addHighlight(selection.edgeId, colour);
  for (const index of selection?.pairs ?? []) {
    const { source, targets, kind } = level.pairs[index];
    stage.addHighlight(`state-${source}`, colour, { opacity: 0.25 });
    if (stage.getElement(`exit-${index}`)) stage.addHighlight(`exit-${index}`, stage.colours.exit);
    else if (kind !== "exit") {
      const prefixes = kind === "cut" ? ["cut", "edge", "changed"] : ["changed", "edge"];
      for (const target of targets) {
        const ids = [`${source}-${target}`, `${target}-${source}`].flatMap((ends) =>
          prefixes.map((prefix) => `${prefix}-${ends}`),
        );
        const edgeId = ids.find((id) => stage.getElement(id));
        stage.addHighlight(edgeId, colour);
      }
    }
  }
}

// Grade a student's answer offline, by the rules of `check_exits` and `check_regions`. The tests compare the two.

import { findPairs } from "./selection.js";

/** A pair that is an exit only because of a cut is neither required nor a mistake. */
export function findExitMistakes(level, markedPairs) {
  const wrong = [...markedPairs].filter((index) => level.pairs[index].kind === "move");
  const missed = findPairs(level, (pair) => pair.kind === "exit").filter((index) => !markedPairs.has(index));
  const createMistake = (kind, pair) => ({ kind, pair, states: [level.pairs[pair].source] });
  return [...wrong.map((pair) => createMistake("wrong", pair)), ...missed.map((pair) => createMistake("missed", pair))];
}

/** `groups[state]` is the student's region. A group that spans two regions is one mistake, and vice versa. */
export function findRegionMistakes(level, groups) {
  const [overlaps, firstStates, mistakes] = [new Set(), new Map(), []];
  for (const [state, { region }] of level.states.entries()) {
    if (overlaps.has(`${groups[state]} ${region}`)) continue;
    overlaps.add(`${groups[state]} ${region}`);
    for (const [kind, key] of Object.entries({ merged: `group ${groups[state]}`, split: `region ${region}` })) {
      if (firstStates.has(key)) mistakes.push({ kind, states: [firstStates.get(key), state] });
      else firstStates.set(key, state);
    }
  }
  return mistakes;
}

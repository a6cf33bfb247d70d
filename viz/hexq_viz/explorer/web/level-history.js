// A level as it is known at one step of its construction, so that nothing is explained by a later result.

/** Return a copy of `level` whose pairs have the kinds and explanations of the step at `stepIndex`. */
export function getLevelAtStep(level, stepIndex) {
  if (level.isTop || ["regions", "sub-mdps"].includes(level.steps[stepIndex].kind)) return level;
  const pairs = { ...level.pairs };
  const setPair = (index, kind, text) => {
    const { explanation, ...pair } = level.pairs[index];
    pairs[index] = {
      ...pair,
      kind,
      explanation: text && { hints: explanation?.hints ?? [], text },
      hasNoPicture: true,
    };
  };
  const cutPairs = Object.keys(pairs).filter((index) => pairs[index].kind === "cut");
  for (const index of [...cutPairs, ...level.steps.flatMap(({ kind, pairs }) => (kind === "cut" ? pairs : []))]) {
    const { name, explanation } = level.pairs[index];
    setPair(index, "move", { title: `${name} is not an exit before any cut`, cause: explanation?.hints.join("; ") });
  }
  for (const step of level.steps.slice(0, stepIndex + 1)) {
    for (const index of step.pairs) {
      if (step.kind === "cut") setPair(index, "cut", step.cutExplanations[index]);
      else if (step.kind === "join") pairs[index] = level.pairs[index];
    }
  }
  return { ...level, pairs, subMdps: [], isUnfinished: true };
}

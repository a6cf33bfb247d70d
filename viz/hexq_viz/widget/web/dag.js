// A compact HexQ DAG. The nodes of a row are evenly spaced, so the edges need no measurement of the layout.

import { createButton, createHtml, createSvg, formatCount, updateElement } from "../../explorer/web/dom.js";

const formatDifference = (difference) => `${difference > 0 ? "+" : "−"}${Math.abs(difference).toLocaleString("en")}`;

function renderLevelHeading(level, onSelect) {
  const counts = level.counts.map(([noun, count, difference]) =>
    createHtml(
      difference ? "span.is-changed" : "span",
      {},
      formatCount(count, noun),
      difference !== 0 && createHtml("b", {}, ` ${formatDifference(difference)}`),
    ),
  );
  const name = createHtml("strong", {}, createHtml("i", {}, level.number), level.name);
  const button = createButton(".dag-heading", () => onSelect({ level: level.number }), name, counts);
  return updateElement(button, { title: `Level ${level.number}: ${level.name}` });
}

/** Render the DAG of `view`. `selection` is the current target, and `onSelect` receives a new one. */
export function renderDag(view, selection, { getRegionColour }, onSelect) {
  const rows = [
    { nodes: view.actions, total: view.actionCount },
    ...view.levels.map((level) => ({ nodes: level.subMdps, total: level.subMdpCount })),
  ];
  /** The last slot of a row stands for all its omitted nodes. */
  const getX = (number, index) => {
    const { nodes, total } = rows[number];
    return (100 * (Math.min(index, nodes.length) + 0.5)) / (nodes.length + (total > nodes.length));
  };
  const isSelected = (number, index) => selection?.level === number && selection.subMdp === index;

  function renderEdges({ number, subMdps }) {
    const paths = subMdps.map(({ calls }, index) => {
      const [start, ends] = [getX(number, index), new Set(calls.map((callee) => getX(number - 1, callee)))];
      const d = [...ends].map((end) => `M${start} 0C${start} 60 ${end} 40 ${end} 100`).join("");
      return createSvg("path", { d, class: isSelected(number, index) ? "is-selected" : null });
    });
    const edgeCount = subMdps.reduce((sum, { calls }) => sum + calls.length, 0);
    const style = `stroke-opacity: ${edgeCount > 40 ? 0.22 : 0.5}`;
    return createSvg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true, style }, paths);
  }

  function renderNode(level, { name, label, region }, index) {
    const isNew = view.change?.subMdps[level.number - 1].includes(index);
    const toggleSelection = () =>
      onSelect(isSelected(level.number, index) ? null : { level: level.number, subMdp: index });
    return updateElement(
      createButton(isNew ? ".dag-node.is-new" : ".dag-node", toggleSelection, createHtml("span", {}, label)),
      {
        title: name,
        "aria-label": `Level ${level.number}: ${name}`,
        "aria-pressed": isSelected(level.number, index),
        style: level.number === 1 && view.levels.length > 1 ? `--tone: ${getRegionColour(region)}` : null,
      },
    );
  }

  function renderNodes(number, nodes) {
    const omittedCount = rows[number].total - nodes.length;
    const title = `${omittedCount.toLocaleString("en")} more`;
    const rest = createButton(".dag-node.rest", () => onSelect({ level: Math.max(number, 1) }), "…");
    const slots = [...nodes, ...(omittedCount ? [updateElement(rest, { title, "aria-label": title })] : [])];
    return createHtml(
      "div.dag-nodes",
      {},
      slots.map((node) => createHtml("div.slot", {}, node)),
    );
  }

  const levelRows = view.levels.toReversed().map((level) => {
    const nodes = level.subMdps.map((subMdp, index) => renderNode(level, subMdp, index));
    const attributes = { style: `--level: ${level.colour}` };
    const heading = renderLevelHeading(level, onSelect);
    return createHtml("div.dag-row", attributes, heading, renderEdges(level), renderNodes(level.number, nodes));
  });
  const actions = view.actions.map((name) =>
    createHtml("div.dag-node.action", { title: name }, createHtml("span", {}, name)),
  );
  const heading = createHtml("div.dag-heading", {}, createHtml("strong", {}, "Actions"));
  return [levelRows, createHtml("div.dag-row.primitive", {}, heading, renderNodes(0, actions))];
}

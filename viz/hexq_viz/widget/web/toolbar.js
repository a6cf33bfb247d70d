// The painting tools of a map.

import { createButton, createHtml, updateElement } from "../../explorer/web/dom.js";

const TOOLS = [
  ["inspect", "Inspect", "?", "Click a cell or an exit for its explanation. With any tool, Alt-click does that too."],
  ["wall", "Wall", "", "Paint walls. A stroke that starts on a wall erases."],
  ["floor", "Floor", "", "Paint floor."],
  ["one-way", "One-way", "›", "Click to add or turn a one-way door, or drag in its direction."],
  ["start", "Start", "S", "Add or remove starts. With none, episodes start anywhere."],
  ["goal", "Goal", "G", "Add or remove goals."],
  ["hole", "Hole", "H", "Add or remove holes, which end the episode without the goal's reward."],
];

/** Return the tool buttons for `board`. Holes are offered only if the map has some. */
export function createToolButtons(board, rows, onChange) {
  const tools = TOOLS.filter(([tool]) => tool !== "hole" || rows.some((row) => row.includes("H")));
  const buttons = tools.map(([tool, label, symbol, help], index) => {
    const selectTool = () => {
      board.tool = tool;
      for (const button of buttons) button.setAttribute("aria-pressed", button === buttons[index]);
      onChange();
    };
    const icon = createHtml(`i.tool-icon.${tool}-icon`, { "aria-hidden": true }, symbol);
    const attributes = { title: `${help} (${index + 1})`, "aria-label": label, "aria-pressed": tool === board.tool };
    return updateElement(createButton("", selectTool, icon, createHtml("span", {}, label)), attributes);
  });
  return buttons;
}

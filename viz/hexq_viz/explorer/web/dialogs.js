// The modal dialog and its contents. The `show...` functions take any element of the explorer that opens it.

import { createHtml, createIconButton, createList, setChildren } from "./dom.js";

const GLOSSARY = [
  ["Prefix", "The variables of a level and of those below it."],
  ["Context", "All the other variables."],
  ["Pair", "A prefix and a primitive action. Above level 1, it is built on an exit of the level below."],
  [
    "Exit",
    "A pair that may change the context, may end the episode, behaves differently in two contexts, or leaves its region. With a discount, so is a move at an unusual reward, or where a delay may be optimal.",
  ],
  ["Entry", "A state in which an episode may start, or to which an exit may lead."],
  ["Region", "A set of states in which every exit can be reached with probability 1 from every entry."],
  ["Sub-MDP", "The task of reaching one exit prefix within a region."],
  ["E value", "The reward of a pair's last step, and of all that follows until the sub-MDP reaches its own exit."],
  ["D", "With a discount, the expected factor by which a sub-MDP's steps discount what follows: V = R + D × E."],
  ["Non-terminating", "With a discount, the sub-MDP that takes no exit and stays in its region forever."],
];

export function createDialog() {
  const dialog = createHtml("dialog");
  dialog.onclick = ({ x, y, target }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  };
  return dialog;
}

export function showDialog(source, title, ...children) {
  const dialog = source.closest(".hexq-root").querySelector("dialog");
  const closeButton = createIconButton("close", "Close", () => dialog.close());
  setChildren(dialog, closeButton, createHtml("h2", {}, title), children);
  dialog.showModal();
}

export function showOmissions(source, omissions) {
  const call = createHtml("code", {}, "viz.explore(h, detail=4)");
  const advice = createHtml("p.hint", {}, "Python has all of it. For a fuller page, use ", call, ".");
  showDialog(source, "What this page leaves out", createList(omissions), advice);
}

export function showHelp(source) {
  const createKeys = (...keys) => keys.map((key, index) => [index > 0 && " ", createHtml("kbd", {}, key)]);
  const createDefinitions = (entries) =>
    createHtml(
      "dl",
      {},
      entries.map(([term, ...text]) => [createHtml("dt", {}, term), createHtml("dd", {}, text)]),
    );
  const shortcuts = [
    [[createKeys("1"), " to ", createKeys("4")], "Change tab."],
    [createKeys("←", "→"), "Step back or forward. So do Page Up and Page Down."],
    [createKeys("Space"), "Play or pause."],
    [createKeys("Tab"), "Focus a diagram. There the arrow keys move, and ", createKeys("Enter"), " selects."],
    [createKeys("Esc"), "Go back."],
    [
      createKeys("+", "−", "0"),
      "Zoom in, zoom out, fit. The wheel zooms too; in a notebook, hold ",
      createKeys("Ctrl"),
      ".",
    ],
    [[createKeys("Shift"), " arrows"], "Pan. So does dragging."],
    [createKeys("S", "D", "?"), "Save as SVG, dark or light, this help."],
  ];
  showDialog(
    source,
    "Glossary",
    createDefinitions(GLOSSARY),
    createHtml("h2", {}, "Keys"),
    createDefinitions(shortcuts),
  );
}

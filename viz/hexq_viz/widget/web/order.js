// The order of the variables, as chips. Dropping a chip on a level merges it, and dropping it in a gap moves it.

import { createButton, createHtml, updateElement } from "../../explorer/web/dom.js";

const DRAG_THRESHOLD_PIXELS = 4;
const HELP = "Drag it between levels to reorder, or onto a level to merge. Keys: ← → move, Shift merges.";

/** Move `name` to `position`. The even position 2i is the gap before level i, and the odd 2i + 1 is that level. */
function moveVariable(order, name, position) {
  const slots = [[], ...order.flatMap((level) => [level.filter((other) => other !== name), []])];
  slots[position]?.push(name);
  return position in slots ? slots.filter((level) => level.length) : order;
}

/** Return the element of `slots` that is closest to the pointer. The outer parts of a level belong to its gaps. */
function findSlot(slots, { clientX, clientY }) {
  const getDistance = (slot, position) => {
    const { left, right, top, bottom, width } = slot.getBoundingClientRect();
    const inset = position % 2 ? 0.3 * width : 0;
    const gapX = Math.max(left + inset - clientX, clientX - right + inset, 0);
    return Math.hypot(gapX, 10 * Math.max(top - clientY, clientY - bottom, 0));
  };
  const distances = slots.map(getDistance);
  return slots[distances.indexOf(Math.min(...distances))];
}

/** Render the levels of `view`, bottom first. `onChange` receives a new order, or null for the default. */
export function renderOrder({ order, levels, hasCustomOrder }, onChange) {
  function applyMove(name, position) {
    const nextOrder = moveVariable(order, name, position);
    if (JSON.stringify(nextOrder) !== JSON.stringify(order)) onChange(nextOrder);
  }

  function createChip(name, levelIndex) {
    const chip = updateElement(createButton(".chip", null, name), { title: HELP, "aria-label": `Variable ${name}` });
    let [start, target] = [null, null];
    chip.onpointerdown = (event) => {
      if (event.button) return;
      start = event;
      chip.setPointerCapture(event.pointerId);
    };
    chip.onpointermove = (event) => {
      const offset = start && [event.clientX - start.clientX, event.clientY - start.clientY];
      if (!offset || (!target && Math.hypot(...offset) < DRAG_THRESHOLD_PIXELS)) return;
      chip.style.translate = `${offset[0]}px ${offset[1]}px`;
      target?.classList.remove("is-target");
      target = findSlot(slots, event);
      target.classList.add("is-target");
    };
    chip.onpointerup = chip.onpointercancel = (event) => {
      chip.style.translate = "";
      target?.classList.remove("is-target");
      if (target && event.type === "pointerup") applyMove(name, slots.indexOf(target));
      [start, target] = [null, null];
    };
    chip.onkeydown = (event) => {
      const sign = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!sign) return;
      event.preventDefault();
      const distance = event.shiftKey ? 2 : order[levelIndex].length > 1 ? 1 : 3;
      applyMove(name, 2 * levelIndex + 1 + sign * distance);
    };
    return chip;
  }

  const slots = [
    createHtml("span.gap"),
    ...order.flatMap((names, index) => [
      createHtml(
        "span.order-level",
        { style: `--level: ${levels[index].colour}` },
        createHtml("b", {}, index + 1),
        names.map((name) => createChip(name, index)),
      ),
      createHtml("span.gap"),
    ]),
  ];
  const ending = hasCustomOrder
    ? createButton(".link", () => onChange(null), "Default order")
    : createHtml("span.hint", {}, "Drag to reorder or merge.");
  return [createHtml("span.label", {}, "Levels"), slots, ending];
}

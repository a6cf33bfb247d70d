// The sliders of the model's parameters. Each has a number field, which also accepts values outside its range.

import { createHtml } from "../../explorer/web/dom.js";
import { createId } from "./channel.js";

function createSlider({ name, min, max, step, isInteger }, onEdit) {
  let gesture = null;
  const range = createHtml("input", { type: "range", min, max, step, "aria-label": name });
  const field = createHtml("input", { type: "number", step: isInteger ? 1 : "any", "aria-label": `${name} value` });
  range.oninput = () => {
    gesture ??= createId();
    field.value = range.value;
    onEdit("set_parameter", [name, range.valueAsNumber], gesture);
  };
  range.onchange =
    range.onpointerup =
    range.onblur =
      () => {
        gesture = null;
      };
  field.placeholder = "auto";
  field.onchange = () => field.value && onEdit("set_parameter", [name, field.valueAsNumber]);
  const setValue = (value) => {
    if (gesture) return;
    if (!field.matches(":focus"))
      field.value = value === null ? "" : Number(value.toFixed(6)) === value ? value : value.toPrecision(2);
    range.value = value ?? min;
    // A snapshot copies attributes, not properties.
    for (const input of [range, field]) input.setAttribute("value", input.value);
  };
  return { element: createHtml("div.slider", {}, createHtml("span", { title: name }, name), range, field), setValue };
}

/** Return the elements, and a function that shows the values in a later list of `sliders`. */
export function createSliders(sliders, onEdit) {
  const controls = sliders.map((slider) => createSlider(slider, onEdit));
  return {
    elements: controls.map(({ element }) => element),
    setValues(nextSliders) {
      for (const [index, { value }] of nextSliders.entries()) controls[index].setValue(value);
    },
  };
}

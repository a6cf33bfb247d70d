// Element builders. Text only goes into text nodes, so a name cannot become markup.

const ICON_PATHS = {
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  first: "M18 5l-7 7 7 7M6 5v14",
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  fullScreen: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  save: "M12 4v11M7 10l5 5 5-5M5 20h14",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  help: "M8.5 8.5a3.5 3.5 0 1 1 5 3.2c-1 .5-1.5 1.2-1.5 2.8M12 19v.1",
  undo: "M8 5L3 10l5 5M3 10h11a5.5 5.5 0 0 1 0 11h-3",
  redo: "M16 5l5 5-5 5M21 10H10a5.5 5.5 0 0 0 0 11h3",
  close: "M6 6l12 12M18 6L6 18",
};

export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Flatten nested arrays of children, and drop null, undefined, false and "". */
const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Set the attributes that are not null, and append `children`. An attribute named on... is an event handler. */
export function updateElement(element, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...flattenChildren(children));
  return element;
}

/** Create an HTML element from a selector of the form "tag.class.class". */
export function createHtml(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return updateElement(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export const createSvg = (tag, attributes = {}, ...children) =>
  updateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function createIcon(name) {
  const path = createSvg("path", { d: ICON_PATHS[name] });
  return createSvg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, path);
}

export const createButton = (classes, onclick, ...children) =>
  createHtml(`button${classes}`, { type: "button", onclick }, children);

export const createIconButton = (iconName, label, onclick) =>
  updateElement(createButton(".square", onclick, createIcon(iconName)), { title: label, "aria-label": label });

export const createBackLink = (label, onclick) => createButton(".link", onclick, createIcon("back"), label);

export const createParagraph = (...children) => createHtml("p", {}, children);

export const createBadge = (text, classes = "") => createHtml(`span.tag${classes}`, {}, text);

export function createList(sentences) {
  const items = sentences.map((sentence) => createHtml("li", {}, sentence));
  return createHtml("ul.reasons", {}, items);
}

/** Create a drop-down list. `onSelect` receives the index of the selected label. */
export function createSelect(name, labels, selectedIndex, onSelect) {
  const onchange = (event) => onSelect(event.target.selectedIndex);
  const options = labels.map((label) => createHtml("option", {}, label));
  return Object.assign(createHtml("select", { "aria-label": name, onchange }, options), { selectedIndex });
}

/** Unlike the `disabled` attribute, `aria-disabled` lets a button keep the focus. */
export const setEnabled = (button, isEnabled) => button.setAttribute("aria-disabled", !isEnabled);

/** Replace the children. If one had the focus, focus the control with the same label, or else `element`. */
export function setChildren(element, ...children) {
  const getLabel = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const { activeElement } = element.getRootNode(); // marimo puts a widget in a shadow root.
  const focusedLabel = element.contains(activeElement) ? getLabel(activeElement) : null;
  element.replaceChildren(...flattenChildren(children));
  if (focusedLabel !== null) {
    const controls = [...element.querySelectorAll("button, select, input")];
    (controls.find((control) => getLabel(control) === focusedLabel) ?? element.closest("[tabindex]") ?? element).focus({
      preventScroll: true,
    });
  }
}

/** Create what every tab has: a toolbar, the stages, a footer and a side panel. `reportRoute` updates the URL. */
export function createTabLayout(name, ...stages) {
  const toolbar = createHtml("div.toolbar", { tabindex: -1 });
  const footer = createHtml("div.footer", { tabindex: -1 });
  const panel = createHtml("aside", { tabindex: 0, "aria-label": "Details" });
  const stageContainer = createHtml("div.stages", {}, ...stages.map((stage) => stage.element));
  const attributes = { role: "tabpanel", "aria-label": name.toLowerCase(), hidden: "" };
  const element = createHtml(`section.${name.toLowerCase()}`, attributes, toolbar, stageContainer, footer, panel);
  const reportRoute = () => element.dispatchEvent(new Event("routechange", { bubbles: true }));
  return { name, element, toolbar, stageContainer, footer, panel, stages, reportRoute };
}

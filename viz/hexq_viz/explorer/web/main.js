// The entry point: the header, tab switching, the colour scheme and keyboard shortcuts.
// All state belongs to one call of `mount`, so a document can hold several explorers.

import { createBuildTab } from "./build-tab.js";
import { createDialog, showHelp, showOmissions } from "./dialogs.js";
import { createButton, createHtml, createIcon, createIconButton, setChildren, updateElement } from "./dom.js";
import { createExploreTab } from "./explore-tab.js";
import { createPlayTab } from "./play-tab.js";
import { createPracticeTab } from "./practice-tab.js";
import { startRouter } from "./router.js";
import { saveSvg } from "./save-svg.js";
import { ARROW_DIRECTIONS } from "./stage.js";
import { ZOOM_FACTOR } from "./viewport.js";

const PAN_PIXELS = 60;
const STEP_OFFSETS = { ArrowLeft: -1, PageUp: -1, ArrowRight: 1, PageDown: 1 };

/**
 * Render an explorer in `element`, which needs a height and the style sheet explorer.css.
 *
 * @param {HTMLElement} element Its children are replaced. Shortcuts apply while it contains the focus.
 * @param {{loadData: () => Promise<object>}} dataSource Provides the `ExplorerData` of schema.py.
 * @param {{usesUrl?: boolean}} options Whether the current view is kept in the document's URL.
 * @returns {Promise<() => void>} A function that removes the explorer.
 */
export async function mount(element, dataSource, { usesUrl = false } = {}) {
  const data = await dataSource.loadData();
  const listeners = new AbortController();
  const { signal } = listeners;
  // A tab is a `createTabLayout` with `render`, `getRoute` and `setRoute`, and optionally `goBack`,
  // `stepBy`, `togglePlayback` and `stopPlayback`.
  const tabsByName = {
    explore: createExploreTab(data),
    build: createBuildTab(data, openSubMdp),
    play: createPlayTab(data, openSubMdp),
    practice: createPracticeTab(data, signal),
  };
  const tabs = Object.values(tabsByName);
  const tabButtons = tabs.map((tab) =>
    updateElement(
      createButton("", () => showTab(tab), tab.name),
      { role: "tab" },
    ),
  );
  const main = createHtml("main", { tabindex: -1 }, ...tabs.map((tab) => tab.element));
  const dialog = createDialog();
  const darkPreference = matchMedia("(prefers-color-scheme: dark)");
  let activeTab = null;
  let lastPressedSvg = null;
  let isPointerFocus = false; // Whether the pointer, and not the Tab key, last moved the focus.

  function openSubMdp(levelNumber, subMdpIndex, selection) {
    showTab(tabsByName.explore);
    activeTab.openView(levelNumber, subMdpIndex, selection);
  }

  function showTab(nextTab, route) {
    activeTab?.stopPlayback?.();
    if (activeTab !== nextTab && activeTab?.element.contains(document.activeElement))
      main.focus({ preventScroll: true });
    activeTab = nextTab;
    for (const [index, tab] of tabs.entries()) {
      tab.element.hidden = tab !== activeTab;
      tabButtons[index].setAttribute("aria-selected", tab === activeTab);
    }
    if (route) activeTab.setRoute(route);
    else activeTab.render();
  }

  const getRoute = () => ({ tab: activeTab.name.toLowerCase(), ...activeTab.getRoute() });
  const setRoute = (route) =>
    showTab(tabsByName[Object.hasOwn(tabsByName, route.tab) ? route.tab : data.initialTab], route);

  function setTheme(isDark) {
    element.dataset.theme = isDark ? "dark" : "light";
  }

  const toggleTheme = () => setTheme(element.dataset.theme !== "dark");
  const toggleFullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : element.requestFullscreen());
  const saveView = () => saveSvg(element, activeTab.stages);

  /** Return the function for a key, or a falsy value if there is none or the focused control needs the key. */
  function findShortcut({ key, shiftKey, target }) {
    const { stages, goBack, stepBy, togglePlayback } = activeTab;
    const focusedStage = stages.find((stage) => stage.element.contains(target));
    const stage = focusedStage ?? stages.find(({ svg }) => svg === lastPressedSvg) ?? stages[0];
    if (key === "Escape") return goBack;
    // A clicker sends Page Up, Page Down, Left, Right or Space, whichever control was clicked last.
    const isEditing = target.matches("[type=number]");
    if (!shiftKey && key in STEP_OFFSETS && !(isEditing && key in ARROW_DIRECTIONS))
      return stepBy && (() => stepBy(STEP_OFFSETS[key]));
    const usesSpace = target.matches("button:not([aria-selected=true]), select, [type=checkbox], summary");
    if (key === " ") return (isPointerFocus || !usesSpace) && togglePlayback;
    if (isEditing || target.matches("select")) return null;
    if (shiftKey && key in ARROW_DIRECTIONS)
      return () => stage.panBy(...ARROW_DIRECTIONS[key].map((sign) => PAN_PIXELS * sign));
    if (/^[1-4]$/.test(key)) return () => showTab(tabs[key - 1]);
    return {
      "+": () => stage.zoomBy(ZOOM_FACTOR),
      "=": () => stage.zoomBy(ZOOM_FACTOR),
      "-": () => stage.zoomBy(1 / ZOOM_FACTOR),
      0: () => stage.fitPicture(),
      s: saveView,
      d: toggleTheme,
      "?": () => showHelp(element),
    }[key.toLowerCase()];
  }

  function handleKey(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || dialog.open) return;
    isPointerFocus &&= event.key !== "Tab";
    const shortcut = findShortcut(event);
    if (shortcut) {
      event.preventDefault();
      // Firefox lets a list or a button handle the key even if its default is prevented.
      if (event.key === " " || event.target.matches("select")) main.focus({ preventScroll: true });
      shortcut();
    }
  }

  function handlePointerDown(event) {
    isPointerFocus = true;
    lastPressedSvg = event.target.closest(".stage > svg") ?? lastPressedSvg;
  }

  const omissionsLink = createButton(".link", () => showOmissions(element, data.omissions), "parts left out");
  const subtitle = createHtml(
    "p.subtitle",
    {},
    createHtml("span", {}, data.subtitle),
    data.omissions.length > 0 && omissionsLink,
  );
  const header = createHtml(
    "header",
    {},
    createHtml("div.name", {}, createHtml("h1", {}, data.title), subtitle),
    createHtml("nav", { role: "tablist", "aria-label": "Tabs" }, tabButtons),
    createHtml(
      "div.tools",
      {},
      createButton("", saveView, createIcon("save"), createHtml("span.optional", {}, "Save SVG")),
      createIconButton("theme", "Dark or light", toggleTheme),
      document.fullscreenEnabled && createIconButton("fullScreen", "Full screen", toggleFullScreen),
      createIconButton("help", "Help", () => showHelp(element)),
    ),
  );
  element.classList.add("hexq-root", "explorer");
  element.style.setProperty("--background", data.colours.background);
  setChildren(element, header, main, dialog);
  setTheme(darkPreference.matches);
  if (usesUrl) element.addEventListener("routechange", startRouter({ getRoute, setRoute }, signal), { signal });
  else showTab(tabsByName[data.initialTab]);

  // The event comes from a ResizeObserver, whose callback must not resize what it observes.
  const renderLayout = () => requestAnimationFrame(() => activeTab.render());
  element.addEventListener("layoutchange", renderLayout, { signal });
  element.addEventListener("keydown", handleKey, { signal });
  element.addEventListener("pointerdown", handlePointerDown, { signal });
  darkPreference.addEventListener("change", () => setTheme(darkPreference.matches), { signal });
  return () => {
    listeners.abort();
    activeTab.stopPlayback?.();
    element.classList.remove("hexq-root", "explorer");
    element.replaceChildren();
  };
}

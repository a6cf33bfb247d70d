// The widget's entry point. It sends edits to Python, and paints the view data that Python returns.
// All state belongs to one `EditorView`, so a page can hold several.

import { createDialog } from "../../explorer/web/dialogs.js";
import {
  createButton,
  createHtml,
  createIcon,
  createIconButton,
  setChildren,
  setEnabled,
  updateElement,
} from "../../explorer/web/dom.js";
import { followHostTheme } from "../../explorer/web/host-theme.js";
import { Stage } from "../../explorer/web/stage.js";
import { Board } from "./board.js";
import { Channel } from "./channel.js";
import { renderDag } from "./dag.js";
import { renderOrder } from "./order.js";
import { getStatus, renderDetails, renderLegend, renderMeasures, renderOverview } from "./panel.js";
import { capturePicture, downloadFile, listStoredEdits, storeEdits } from "./persistence.js";
import { createSliders } from "./sliders.js";
import { createToolButtons } from "./toolbar.js";

const MAX_PICTURE_AGE_MILLISECONDS = 250;
const IDLE_MILLISECONDS = 800;
const GRAPH_ID_PATTERN = /^(state|exit|region)-(\d+)(?:-label)?$/;
const WAITING_MESSAGE = "Waiting for Python. If the kernel has stopped or restarted, run this cell again.";

/** Whether `target` means the same after an edit. Indices of states, pairs and sub-MDPs do not. */
const isStableTarget = (target, view) =>
  "cell" in target
    ? !("direction" in target)
    : Object.keys(target).length === 1
      ? target.level <= view.levels.length
      : target.subMdp === 0 && target.level === view.levels.length;

class EditorView {
  view = null;
  viewText = null;
  details = null;
  targets = []; // the selection is the last, and Back returns to the others
  graphLevel = null; // the level whose graph replaces the grid
  message = null;
  isWaiting = false;
  isPointerDown = false;
  paintTime = 0;

  constructor(model, host, signal) {
    const [settings, view] = [model.get("_settings"), JSON.parse(model.get("_view"))];
    Object.assign(this, { model, settings });
    this.channel = new Channel(model, (isWaiting) => this.setWaiting(isWaiting));
    this.palette = {
      valueColours: settings.valueColours,
      getRegionColour: (region) => this.view.regionColours[region],
    };
    this.createParts(view);
    host.append(this.root);

    const handleView = () => this.handleView();
    model.on("change:_view", handleView);
    followHostTheme(this.root, signal);
    this.root.addEventListener("keydown", (event) => this.handleKey(event));
    this.root.addEventListener("pointerdown", () => (this.isPointerDown = true), { capture: true });
    for (const type of ["pointerup", "pointercancel"])
      window.addEventListener(type, () => (this.isPointerDown = false), { capture: true, signal });
    this.board.element.addEventListener("strokeend", () => this.finishEdits());
    signal.addEventListener("abort", () => {
      model.off("change:_view", handleView);
      clearTimeout(this.idleTimer);
      this.channel.close();
      this.root.remove();
    });
    this.paintView();
    this.offerStoredEdits();
  }

  createParts(view) {
    const onEdit = (name, args, gesture) => this.sendEdit({ type: "edit", name, arguments: args, gesture });
    const onSelect = (target) => this.selectTarget(target);
    const onHover = (cell) => (this.parts.coordinates.textContent = cell ? `(${cell.join(", ")})` : "");
    this.board = new Board({ palette: this.palette, onEdit, onSelect, onHover });
    this.stage = new Stage({
      targetPattern: GRAPH_ID_PATTERN,
      onSelect: (id) => {
        const [, kind, index] = id.match(GRAPH_ID_PATTERN);
        onSelect({ level: this.graphLevel, [kind === "exit" ? "pair" : kind]: Number(index) });
      },
      onBackgroundClick: () => onSelect(null),
    });
    this.sliders = createSliders(view.sliders, onEdit);
    this.onOrderChange = (order) => onEdit("set_order", [order]);
    const showGrid = () => this.graphLevel && this.showGraph(null);
    this.toolButtons = view.kind === "map" ? createToolButtons(this.board, view.board.rows, showGrid) : [];
    this.undoButton = createIconButton("undo", "Undo", () => this.sendEdit({ type: "history", offset: -1 }));
    this.redoButton = createIconButton("redo", "Redo", () => this.sendEdit({ type: "history", offset: 1 }));
    const saveButton = createIconButton("save", "Save the model", () => this.saveModel());

    const names = ["title", "offer", "tabs", "legend", "coordinates", "measures", "dag", "status", "order"];
    const parts = Object.fromEntries(names.map((name) => [name, createHtml(`div.editor-${name}`)]));
    this.parts = { ...parts, panel: createHtml("aside", { tabindex: 0, "aria-label": "Details" }) };
    parts.status.role = "status";
    const { snapshotClass, background } = this.settings;
    this.snapshotStyle = createHtml("style");
    this.hideSnapshot(`.${snapshotClass}, .jp-OutputArea-child:has(.${snapshotClass})`);
    const tools = createHtml("div.editor-tools", { role: "toolbar" }, this.toolButtons);
    const commands = createHtml("div.editor-commands", {}, this.undoButton, this.redoButton, saveButton);
    const footer = createHtml("div.editor-footer", {}, parts.legend, parts.coordinates);
    this.root = createHtml(
      "div.hexq-root.hexq-editor",
      { style: `--background: ${background}`, "data-lm-suppress-shortcuts": true, "data-embedded": "" },
      createHtml(
        "main",
        { tabindex: -1 },
        createHtml("div.editor-bar", {}, parts.title, tools, commands),
        createHtml("div.editor-world", {}, parts.tabs, this.board.element, this.stage.element, footer),
        createHtml("div.editor-side", {}, parts.measures, parts.dag, this.parts.panel),
        parts.status,
        createHtml("div.editor-controls", {}, parts.order, createHtml("div.editor-sliders", {}, this.sliders.elements)),
        parts.offer,
      ),
      createDialog(),
      this.snapshotStyle,
    );
  }

  // Edits

  async sendEdit(request) {
    this.message = null;
    const { error } = await this.channel.send(request, request.gesture ?? null);
    if (error) this.showMessage(`That edit is not possible: ${error}.`);
    this.finishEdits();
  }

  /** Once Python has applied every edit, replace the previews with its result. */
  finishEdits() {
    if (this.channel.hasUnansweredEdit) return;
    if (this.viewText !== this.model.get("_view")) this.paintView();
    this.board.clearPreview();
    this.sliders.setValues(this.view.sliders);
  }

  /** A result is stale if a later edit is waiting. It is dropped, unless a long drag would then show no result. */
  handleView() {
    const isPictureOld = performance.now() - this.paintTime > MAX_PICTURE_AGE_MILLISECONDS;
    if (!this.channel.hasQueuedEdit || isPictureOld) this.paintView();
  }

  handleKey(event) {
    if (event.target.matches("[type=number]") || event.target.closest("dialog")) return;
    const [key, hasModifier] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    if (hasModifier && key === "z") (event.shiftKey ? this.redoButton : this.undoButton).click();
    else if (hasModifier && key === "y") this.redoButton.click();
    else if (key === "escape") this.selectTarget(null);
    else if (!hasModifier && this.toolButtons[key - 1]) this.toolButtons[key - 1].click();
    else if (!event.defaultPrevented) return;
    event.preventDefault();
    event.stopPropagation();
  }

  // Painting

  paintView() {
    const { parts } = this;
    this.viewText = this.model.get("_view");
    const view = JSON.parse(this.viewText);
    Object.assign(this, { view, details: null, paintTime: performance.now() });
    this.targets = this.targets.slice(-1).filter((target) => isStableTarget(target, view));
    this.root.classList.toggle("is-invalid", view.error !== null);
    setChildren(parts.title, createHtml("strong", {}, view.title), createHtml("span", {}, view.subtitle));
    setChildren(parts.measures, renderMeasures(view.measures));
    setChildren(parts.order, renderOrder(view, this.onOrderChange));
    setEnabled(this.undoButton, view.canUndo);
    setEnabled(this.redoButton, view.canRedo);
    if (!this.channel.hasQueuedEdit) this.sliders.setValues(view.sliders);
    this.paintStatus();
    this.showGraph(this.graphLevel || !view.board ? Math.min(this.graphLevel ?? 1, view.levels.length) : null);
    this.paintSelection({ isLoading: this.targets.length > 0 });
    if (this.targets.length) this.loadDetails();
    this.root.dataset.serial = view.serial;

    const { modelKey, snapshotClass, initialDocument } = this.settings;
    if (view.serial) storeEdits(modelKey, snapshotClass, view.document === initialDocument ? null : view.document);
    if (view.canUndo) parts.offer.replaceChildren();
    this.scheduleSnapshot();
  }

  paintStatus() {
    const problem = this.isWaiting ? WAITING_MESSAGE : this.message;
    const [className, text] = problem ? ["is-error", problem] : getStatus(this.view);
    this.parts.status.className = `editor-status ${className}`;
    this.parts.status.textContent = text;
  }

  showMessage(message) {
    this.message = message;
    this.paintStatus();
  }

  /** Paint the parts that depend on the selection. While `isLoading`, the panel keeps its content. */
  paintSelection({ isLoading = false } = {}) {
    const { view, details, parts, palette } = this;
    const onSelect = (target) => this.selectTarget(target);
    if (view.board) this.board.showView(view, view.error ? null : details);
    setChildren(parts.legend, renderLegend(view, details?.policy, palette));
    setChildren(parts.dag, renderDag(view, this.targets.at(-1), palette, onSelect));
    if (isLoading) return;
    const goBack = () => this.setTargets(this.targets.slice(0, -1));
    setChildren(parts.panel, details ? renderDetails(details, palette, onSelect, goBack) : renderOverview(view));
  }

  /** Show the graph of the level with this `number`, or the grid if it is null. */
  async showGraph(number) {
    const { view, parts } = this;
    this.graphLevel = number;
    this.board.element.hidden = number !== null;
    this.stage.element.hidden = number === null;
    parts.legend.hidden = number !== null;
    const createTab = (level, label) =>
      updateElement(
        createButton("", () => this.showGraph(level), label),
        { "aria-pressed": level === number },
      );
    const levelTabs = view.levels.map((level) => createTab(level.number, `Level ${level.number}`));
    setChildren(parts.tabs, view.board && createTab(null, "World"), levelTabs);
    if (number === null) return;
    const { result, error } = await this.channel.send({ type: "picture", level: number }, "picture");
    if (error) this.showMessage(error);
    if (result && this.graphLevel === number) this.stage.showPicture(result);
  }

  // Selection

  selectTarget(target) {
    // A further page of a list replaces the current page in the history.
    this.setTargets(target ? [...this.targets.slice(0, target.offsets ? -1 : undefined), target] : []);
  }

  async setTargets(targets) {
    this.targets = targets;
    const isPaging = Boolean(targets.at(-1)?.offsets);
    if (targets.length) await this.loadDetails();
    else {
      this.details = null;
      this.paintSelection();
    }
    const lastHeading = [...this.parts.panel.querySelectorAll("h3")].find(
      (heading) => isPaging && heading.textContent === Object.keys(targets.at(-1).offsets).at(-1),
    );
    this.parts.panel.scrollTop = lastHeading?.offsetTop ?? 0;
  }

  async loadDetails() {
    const [target, { serial }] = [this.targets.at(-1), this.view];
    const { result, error } = await this.channel.send({ type: "details", target, serial }, "details");
    if (error) this.showMessage(error);
    if (!result || target !== this.targets.at(-1) || serial !== this.view.serial) return;
    this.details = result;
    this.paintSelection();
  }

  // Persistence

  scheduleSnapshot() {
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(async () => {
      if (this.isPointerDown || this.channel.hasUnansweredEdit) return this.scheduleSnapshot();
      if (this.model.get("revision") !== this.view.serial) {
        this.model.set("revision", this.view.serial);
        this.model.save_changes();
      }
      this.channel.send({ type: "snapshot", png: await capturePicture(this.root, this.model.get("_css")) }, "snapshot");
    }, IDLE_MILLISECONDS);
  }

  hideSnapshot(selector) {
    this.snapshotStyle.textContent = `${selector} { display: none !important; }`;
  }

  /** Without a kernel, the snapshot's text is the way to restore the model, so only its picture stays hidden. */
  setWaiting(isWaiting) {
    if (isWaiting === this.isWaiting) return;
    const selector = `.${this.settings.snapshotClass}`;
    this.isWaiting = isWaiting;
    this.hideSnapshot(isWaiting ? `${selector} :is(img, p)` : `${selector}, .jp-OutputArea-child:has(${selector})`);
    this.paintStatus();
  }

  offerStoredEdits() {
    const entries = listStoredEdits(this.settings.modelKey);
    if (this.view.canUndo || this.view.canRedo || !entries.length) return;
    const formatTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const buttons = entries.map(({ document, time }) =>
      createButton(".link", () => this.sendEdit({ type: "restore", text: document }), `Restore ${formatTime(time)}`),
    );
    const dismissButton = createButton(".link", () => this.parts.offer.replaceChildren(), createIcon("close"));
    setChildren(
      this.parts.offer,
      "You have edited this model before.",
      buttons,
      updateElement(dismissButton, { "aria-label": "Dismiss" }),
    );
  }

  async saveModel() {
    const { result, error } = await this.channel.send({ type: "file" });
    if (result) downloadFile(result);
    else this.showMessage(`The model is not saved: ${error}.`);
  }
}

export default {
  render({ model, el }) {
    const lifetime = new AbortController();
    new EditorView(model, el, lifetime.signal);
    return () => lifetime.abort();
  },
};

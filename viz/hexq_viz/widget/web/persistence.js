// What outlives the kernel: a picture for the notebook file, recent edits in browser storage, and a downloaded file.

import { createHtml, createSvg } from "../../explorer/web/dom.js";

const STORAGE_PREFIX = "hexq-editor-v1:";
const MAX_STORED_EDITORS = 3;

/** Return the `{editorId, document, time}` of the latest editors of a model, newest first. */
export function listStoredEdits(modelKey) {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_PREFIX + modelKey)) ?? [];
  } catch {
    return []; // A sandboxed frame has no storage.
  }
}

/** Store the document of one editor, or remove its entry if `document` is null. */
export function storeEdits(modelKey, editorId, document) {
  const others = listStoredEdits(modelKey).filter(
    (entry) => entry.editorId !== editorId && entry.document !== document,
  );
  const entries = [...(document ? [{ editorId, document, time: Date.now() }] : []), ...others];
  try {
    localStorage.setItem(STORAGE_PREFIX + modelKey, JSON.stringify(entries.slice(0, MAX_STORED_EDITORS)));
  } catch {
    // The storage is full or unavailable. The notebook's output still has the document.
  }
}

/** Return a PNG of `root` in base64, or "" if it is hidden or the browser cannot rasterize HTML. */
export async function capturePicture(root, styleSheet) {
  const { offsetWidth: width, offsetHeight: height } = root;
  if (!width) return "";
  const copy = root.cloneNode(true);
  copy.classList.add("is-snapshot");
  const content = createSvg("foreignObject", { width, height }, createHtml("style", {}, styleSheet), copy);
  const markup = new XMLSerializer().serializeToString(createSvg("svg", { width, height }, content));
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  try {
    await image.decode();
    const canvas = createHtml("canvas", { width, height });
    canvas.getContext("2d").drawImage(image, 0, 0);
    return canvas.toDataURL("image/png").split(",")[1];
  } catch {
    return "";
  }
}

export function downloadFile({ name, text }) {
  const href = URL.createObjectURL(new Blob([text]));
  createHtml("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

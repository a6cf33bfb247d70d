// Download the current view as an SVG file.

import { createHtml, createSvg, updateElement } from "./dom.js";

const URL_LIFETIME_MILLISECONDS = 60_000;

/** Replace CSS colour expressions, which most SVG editors cannot read, with their values under `root`. */
function resolveColours(image, root) {
  const container = root.appendChild(createHtml("div", { hidden: "" }, image));
  const colours = ["fill", "stroke"].flatMap((name) =>
    [...image.querySelectorAll(`[${name}*="("]`)].map((element) => [element, name, getComputedStyle(element)[name]]),
  );
  container.remove();
  for (const [element, name, colour] of colours) element.setAttribute(name, colour);
  for (const group of image.querySelectorAll("svg > g[style]")) group.removeAttribute("style");
}

/** Save the stages side by side, with their zoom, highlights and colour scheme. */
export function saveSvg(root, stages) {
  const snapshots = stages.map((stage) => stage.createSnapshot());
  const height = Math.max(...snapshots.map((snapshot) => snapshot.height.baseVal.value));
  let width = 0;
  for (const snapshot of snapshots) {
    updateElement(snapshot, { x: width, y: (height - snapshot.height.baseVal.value) / 2 });
    width += snapshot.width.baseVal.value;
  }
  const { picture, colours } = stages[0];
  const background = createSvg("rect", { width, height, fill: colours.background });
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}` };
  const image = createSvg("svg", attributes, createSvg("title", {}, picture.title), background, snapshots);
  resolveColours(image, root);

  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(image)], { type: "image/svg+xml" }));
  const words = picture.title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["view"];
  createHtml("a", { href, download: `${words.join("-").slice(0, 80)}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MILLISECONDS);
}

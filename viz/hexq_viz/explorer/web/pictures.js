// Elements and geometry for the `PictureData` of schema.py. A box is [left, top, width, height].

import { showDialog } from "./dialogs.js";
import { createHtml, createSvg } from "./dom.js";

/** Return a picture's <g> element. Python has escaped the text in its markup. */
export const parsePicture = (picture) => Object.assign(createSvg("g"), { innerHTML: picture.markup }).firstElementChild;

/** Create a small copy of a picture, which a click enlarges. */
export function createThumbnail(picture) {
  const createImage = () =>
    createSvg(
      "svg",
      { viewBox: picture.box.join(" "), role: "img", "aria-label": picture.title },
      parsePicture(picture),
    );
  const onclick = (event) => showDialog(event.target, picture.title, createHtml("div.enlarged", {}, createImage()));
  return createHtml("button.figure", { type: "button", title: "Enlarge", onclick }, createImage());
}

export function getCentre(element) {
  const { x, y, width, height } = element.getBBox();
  return [x + width / 2, y + height / 2];
}

// SPDX-License-Identifier: Apache-2.0
// Building the page. Text from a trace only ever becomes a text node.

/**
 * @param {string} tag With any classes, as in "p.faint".
 * @param {...(Node | string)} children
 */
export function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
export function button(classes, action, ...children) {
  const element = make("button" + classes, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string[]} headings @param {string[][]} rows */
export function table(headings, rows) {
  return make("table",
    make("tr", ...headings.map(text => make("th", text))),
    ...rows.map(row => make("tr", ...row.map(text => make("td", text)))));
}

/**
 * Sizes a canvas for the screen's density, and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px Inter, system-ui, sans-serif";
  pen.textBaseline = "middle";
  // Or a font may turn the x of "0x64" into a multiplication sign.
  Object.assign(pen, { textRendering: "optimizeSpeed" });
  return pen;
}

/** @param {string} text Empty to clear it. */
export function showStatus(text) {
  byId("status").textContent = text;
}

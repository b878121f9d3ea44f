// HTML and SVG, without their scripts, on the white that their makers expect.

import { hadScripts, purify } from "./purify.js";

const STYLE = `
  #stage { padding: 12px; }
  svg:not(.js-plotly-plot *), img { max-width: 100%; height: auto; }
  table { border-collapse: collapse; }
  th, td { border: 1px solid #ddd; padding: 4px 10px; }`;

/**
 * @param {string} source
 * @param {HTMLElement} stage
 * @returns {string | undefined} what the reader should know of it
 */
export function showPage(source, stage) {
  document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
  stage.replaceChildren(purify(source));
  return hadScripts()
    ? "Its scripts were taken out, so parts of it may be missing. The download has them."
    : undefined;
}

/** @param {HTMLElement} stage */
export function refuseIfBlank(stage) {
  if (!stage.innerText.trim() && !stage.querySelector("svg, img[src], [style*=background]"))
    throw new Error("without scripts, it shows nothing");
}

// A Plotly figure's JSON, or a page with such figures. The strict build needs no eval.

import Plotly from "plotly.js-strict-dist-min";

import { refuseIfBlank, showPage } from "./page.js";
import { figuresIn } from "./plotly-calls.js";
import { perform } from "./stage.js";

const HEIGHT = 450;
const NEEDS_MAP = /^(scatter|density)(geo|map)|^choropleth/;
const NEEDS_WEBGL = /3d$|gl$|^(surface|cone|streamtube|volume|isosurface|parcoords|splom)$/;

// A figure's own would name addresses. This frame may save no picture.
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["toImage"],
};

/** @param {any} trace */
function drawable(trace) {
  const type = String(trace.type ?? "scatter");

  if (NEEDS_MAP.test(type)) throw new Error("it needs a map, and nothing can be loaded here");
  if (!NEEDS_WEBGL.test(type) || new OffscreenCanvas(1, 1).getContext("webgl")) return trace;
  if (type.endsWith("gl")) return { ...trace, type: type.slice(0, -2) };
  throw new Error("it needs WebGL, which this browser lacks");
}

/**
 * @param {HTMLElement} place
 * @param {any} figure
 */
async function plot(place, { data, layout, frames }) {
  place.style.height = `${layout?.height ?? HEIGHT}px`;

  // Plotly's own wrapper has a height of 100%, or that of the figure.
  if (place.matches(".plotly-graph-div")) place.parentElement?.style.removeProperty("height");
  await Plotly.newPlot(place, { data: data.map(drawable), layout, frames, config: CONFIG });
}

// A label may be a link, and a browser connects ahead to the host of one that is pointed at.
new MutationObserver(() => {
  for (const link of document.querySelectorAll("a[*|href]")) {
    link.removeAttribute("href");
    link.removeAttributeNS("http://www.w3.org/1999/xlink", "href");
  }
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["href"] });

perform(async (source, stage) => {
  if (/^\s*\{/.test(source)) {
    await plot(stage.appendChild(document.createElement("div")), JSON.parse(source));
    return undefined;
  }

  const remark = showPage(source, stage);
  let isAnyDrawn = false;
  for (const [id, figure] of figuresIn(source)) {
    const place = stage.querySelector(`#${CSS.escape(id)}`);
    if (!(place instanceof HTMLElement)) continue;

    try {
      await plot(place, figure);
      isAnyDrawn = true;
    } catch (error) {
      place.style.height = "auto";
      place.textContent = `A figure can't be drawn: ${Object(error).message}.`;
    }
  }
  refuseIfBlank(stage);
  return isAnyDrawn ? `Its figures are drawn from their data. ${remark ?? ""}` : remark;
}, false);

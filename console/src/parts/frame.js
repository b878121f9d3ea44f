// Draws markup or a chart in a frame that has no origin and no network. The frame is told nothing
// but what to draw and the theme, and is believed in nothing but its height and a line of text.

import { busy, failure, fill, h, note } from "../dom.js";

const MAX_HEIGHT = 720;
const MAX_CHARACTERS = 500;
const ANSWER_MS = 10_000;

export const PDF = "application/pdf";
export const PLOTLY = "application/vnd.plotly.v1+json";

/** @type {Record<string, string>} */
const FRAMES = {
  "text/html": "markup",
  "image/svg+xml": "markup",
  "application/vnd.echarts+json": "echarts",
  "application/vnd.vegalite+json": "vega",
  "text/vnd.mermaid": "mermaid",
  [PLOTLY]: "plotly",
  [PDF]: "pdf",
};

function theme() {
  return { isDark: document.documentElement.style.colorScheme === "dark" };
}

export function tellFramesTheTheme() {
  for (const frame of document.querySelectorAll("iframe"))
    frame.contentWindow?.postMessage(theme(), "*");
}

/** @param {string} mediaType */
export function needsFrame(mediaType) {
  return Object.hasOwn(FRAMES, mediaType);
}

/**
 * @param {string} title
 * @param {string} mediaType
 * @param {string | ArrayBuffer} source
 */
export function frameView(title, mediaType, source) {
  const hasFigures = mediaType === "text/html" && String(source).includes("Plotly.newPlot(");
  const kind = FRAMES[hasFigures ? PLOTLY : mediaType];
  const remark = h("div");
  const status = h("div", {}, busy("Drawing…"));
  const frame = h("iframe", {
    title,
    sandbox: "allow-scripts",
    referrerpolicy: "no-referrer",
    src: `console/${kind}.html`,
  });

  frame.addEventListener("load", () => {
    const { port1, port2 } = new MessageChannel();
    const unanswered = () => fill(status, failure("It can't be drawn: its frame did not load."));

    // A frame that failed to load says "load" too. One that did acknowledges with null.
    const timer = setTimeout(unanswered, ANSWER_MS);
    port1.onmessage = ({ data }) => {
      clearTimeout(timer);
      if (data?.remark) fill(remark, note(String(data.remark).slice(0, MAX_CHARACTERS)));
      if (typeof data === "object") return;
      frame.hidden = typeof data !== "number";
      fill(
        status,
        frame.hidden && failure(`It can't be drawn: ${String(data).slice(0, MAX_CHARACTERS)}`),
      );
      if (!frame.hidden) frame.style.height = `${Math.min(data, MAX_HEIGHT)}px`;
    };
    frame.contentWindow?.postMessage({ source, ...theme() }, "*", [port2]);
  });
  return h("div", `drawing ${kind}`, status, remark, frame);
}

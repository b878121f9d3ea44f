// A Mermaid diagram, which can be zoomed and dragged.

import mermaid from "mermaid";

import { purify } from "./purify.js";
import { FONT, perform } from "./stage.js";

const place = { x: 0, y: 0, scale: 1 };
const diagram = document.createElement("div");

/** @param {Partial<typeof place>} change */
function move(change) {
  const { x, y, scale } = Object.assign(place, change);

  diagram.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
}

function tools() {
  const bar = Object.assign(document.createElement("div"), { className: "tools" });

  /** @type {[string, string, () => void][]} */
  const buttons = [
    ["+", "Zoom in", () => move({ scale: place.scale * 1.25 })],
    ["−", "Zoom out", () => move({ scale: place.scale / 1.25 })],
    ["↺", "Reset", () => move({ x: 0, y: 0, scale: 1 })],
  ];
  for (const [textContent, ariaLabel, onclick] of buttons)
    bar.append(
      Object.assign(document.createElement("button"), { textContent, ariaLabel, onclick }),
    );
  return bar;
}

addEventListener(
  "pointermove",
  ({ buttons, movementX, movementY }) =>
    buttons === 1 && move({ x: place.x + movementX, y: place.y + movementY }),
);
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[
    event.key
  ];

  if (!step) return;
  event.preventDefault();
  move({ x: place.x + 40 * step[0], y: place.y + 40 * step[1] });
});

perform(async (source, stage, isDark) => {
  const [fill, text] = isDark ? ["#173a34", "#e4eae8"] : ["#e2f4f0", "#1c2523"];

  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    htmlLabels: false,
    secure: [
      "secure",
      "securityLevel",
      "startOnLoad",
      "maxTextSize",
      "maxEdges",
      "suppressErrorRendering",
      "htmlLabels",
      "dompurifyConfig",
    ],
    theme: "base",
    fontFamily: FONT,
    themeVariables: {
      darkMode: isDark,
      fontFamily: FONT,
      primaryColor: fill,
      primaryTextColor: text,
      primaryBorderColor: "#169c88",
      lineColor: "#86928f",
      edgeLabelBackground: isDark ? "#1a201f" : "#fff",
    },
  });

  const { svg } = await mermaid.render(`diagram-${Date.now()}`, source);
  diagram.replaceChildren(purify(svg));
  diagram.style.textAlign = "center";
  Object.assign(stage.style, {
    padding: "36px 12px 12px",
    overflow: "hidden",
    cursor: "grab",
    userSelect: "none",
  });
  stage.replaceChildren(diagram, tools());
});

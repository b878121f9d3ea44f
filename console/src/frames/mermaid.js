// A Mermaid diagram, which can be zoomed and dragged.

import mermaid from "mermaid";

import { purify } from "./purify.js";
import { FONT, PALETTE, perform } from "./stage.js";

const place = { x: 0, y: 0, scale: 1 };
const diagram = document.createElement("div");

/** @param {Partial<typeof place>} change */
function move(change) {
  const { x, y, scale } = Object.assign(place, change);

  diagram.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
}

/**
 * @param {string} name of a series of theme variables
 * @param {number} first
 * @param {string[]} colours
 */
function numbered(name, first, colours) {
  return Object.fromEntries(colours.map((colour, i) => [`${name}${first + i}`, colour]));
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
  const [fill, paper, ink] = isDark ? ["#173a34", "#1a201f", "#ccc"] : ["#e2f4f0", "#fff", "#333"];
  const inked = ["Title", "Label", "Tick", "Line"].flatMap((part) => [
    `xAxis${part}Color`,
    `yAxis${part}Color`,
  ]);

  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    // Labels that are not HTML lose the sign of `amount > 100`.
    htmlLabels: true,
    dompurifyConfig: {
      ALLOWED_TAGS: ["b", "strong", "i", "em", "u", "sub", "sup", "code", "br", "p"],
      ALLOWED_ATTR: [],
    },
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
    theme: isDark ? "dark" : "default",
    fontFamily: FONT,
    themeVariables: {
      fontFamily: FONT,
      background: paper,
      mainBkg: fill,
      actorBkg: fill,
      primaryColor: fill,
      primaryBorderColor: PALETTE[0],
      nodeBorder: PALETTE[0],
      actorBorder: PALETTE[0],
      clusterBkg: paper,
      clusterBorder: "#86928f",
      edgeLabelBackground: paper,
      stateBkg: fill,
      git0: PALETTE[0],
      ...numbered("pie", 1, PALETTE),
      ...numbered("cScale", 0, PALETTE),
      ...numbered(
        "cScaleLabel",
        0,
        PALETTE.map(() => "#07211c"),
      ),
      xyChart: {
        ...Object.fromEntries(["titleColor", ...inked].map((name) => [name, ink])),
        backgroundColor: paper,
        plotColorPalette: PALETTE.join(),
      },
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

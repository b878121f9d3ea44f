// HTML and SVG, without their scripts, on the white that their makers expect.

import { purify } from "./purify.js";
import { perform } from "./stage.js";

const STYLE = `
  #stage { padding: 12px; }
  svg, img { max-width: 100%; height: auto; }
  table { border-collapse: collapse; }
  th, td { border: 1px solid #ddd; padding: 4px 10px; }`;

document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
perform((source, stage) => {
  stage.replaceChildren(purify(source));
  if (!stage.innerText.trim() && !stage.querySelector("svg, img[src], [style*=background]"))
    throw new Error("without scripts, it shows nothing");
}, false);

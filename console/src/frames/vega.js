// A Vega-Lite specification. Its expressions are interpreted, since the frame allows no eval.

import { View, loader, parse } from "vega";
import { expressionInterpreter } from "vega-interpreter";
import { compile } from "vega-lite";
import { Handler } from "vega-tooltip";

import { FONT, PALETTE, perform } from "./stage.js";

/** @param {boolean} isDark */
function configFor(isDark) {
  const [text, line] = isDark ? ["#c4cdcb", "#38423f"] : ["#3d4744", "#e0e4e2"];
  const guide = { labelColor: text, titleColor: text, labelFontSize: 12, titleFontSize: 12 };

  return {
    background: "transparent",
    font: FONT,
    padding: 12,
    mark: { color: PALETTE[0], tooltip: true },
    range: { category: PALETTE },
    view: { stroke: null },
    title: { color: text, subtitleColor: text, fontSize: 15 },
    text: { color: text },
    rule: { color: text },
    axis: { ...guide, gridColor: line, domainColor: line, tickColor: line },
    legend: guide,
    header: guide,
  };
}

/** @type {View | undefined} */
let view;

perform(async (source, stage, isDark) => {
  const spec = JSON.parse(source);
  const fills =
    (spec.mark || spec.layer) &&
    !spec.width &&
    !["row", "column", "facet"].some((name) => spec.encoding?.[name]);
  const compiled = compile(fills ? { ...spec, width: "container" } : spec, {
    config: configFor(isDark),
  }).spec;
  const refuse = () => Promise.reject(new Error("nothing can be loaded here"));

  if (compiled.data?.some((data) => "url" in data))
    throw new Error("its data is at a URL, and nothing can be loaded here");
  view?.finalize();
  view = new View(parse(compiled, undefined, { ast: true }), {
    expr: expressionInterpreter,
    loader: Object.assign(loader(), { load: refuse, sanitize: refuse }),
    tooltip: new Handler({ theme: isDark ? "dark" : "light" }).call,
    renderer: "svg",
    container: stage,
    hover: true,
  });
  await view.runAsync();
});

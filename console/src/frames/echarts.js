// An ECharts option.

import * as echarts from "echarts";

import { FONT, PALETTE, perform } from "./stage.js";

/**
 * Leaves out links, and the parts that ECharts would build as HTML from the option's strings.
 * @param {string} key
 * @param {unknown} value
 */
function tame(key, value) {
  if (["dataView", "saveAsImage", "renderMode"].includes(key)) return undefined;
  if (typeof value === "string" && /^(sub)?link$/.test(key)) return undefined;
  if (typeof value === "string" && key === "formatter")
    return value.replace(/<br\s*\/?>/gi, "\n").replace(/<\/?(b|strong|span|div)\b[^<>]*>/gi, "");
  if (key !== "tooltip") return value;

  const tooltips = [value].flat().map((one) => ({ ...Object(one), renderMode: "richText" }));
  return Array.isArray(value) ? tooltips : tooltips[0];
}

/** @type {echarts.ECharts | undefined} */
let chart;

addEventListener("resize", () => innerWidth && chart?.resize());
perform((source, stage, isDark) => {
  const defaults = {
    backgroundColor: "transparent",
    color: PALETTE,
    textStyle: { fontFamily: FONT },
    aria: { enabled: true },
  };
  const option = {
    ...defaults,
    ...JSON.parse('{"tooltip": {}}', tame),
    ...JSON.parse(source, tame),
    // Its keys are the names of columns, whatever they are.
    dataset: JSON.parse(source)?.dataset,
  };

  if (option.geo || [option.series].flat().some((series) => series?.type === "map"))
    throw new Error("it needs a map, and nothing can be loaded here");
  stage.style.height = "360px";
  chart?.dispose();
  chart = echarts.init(stage, isDark ? "dark" : undefined);
  chart.setOption(option);

  const { series, graphic } = chart.getOption();
  if (![series, graphic].flat().some(Boolean))
    throw new Error("it has no series of a type that ECharts itself knows");
});

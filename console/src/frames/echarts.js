// An ECharts option.

import * as echarts from "echarts";

import { FONT, PALETTE, perform } from "./stage.js";

/**
 * Leaves out links, and the parts that ECharts would build as HTML from the option's strings.
 * @param {string} key
 * @param {unknown} value
 */
function tame(key, value) {
  if (["link", "sublink", "dataView", "saveAsImage", "renderMode"].includes(key)) return undefined;
  if (key !== "tooltip") return value;

  const tooltips = [value].flat().map((one) => ({ ...Object(one), renderMode: "richText" }));
  return Array.isArray(value) ? tooltips : tooltips[0];
}

/** @type {echarts.ECharts | undefined} */
let chart;

addEventListener("resize", () => chart?.resize());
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
  };

  stage.style.height = "360px";
  chart?.dispose();
  chart = echarts.init(stage, isDark ? "dark" : undefined);
  chart.setOption(option);
});

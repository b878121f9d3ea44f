// A loader hook for the versions of Node that would take main.js for CommonJS.
import { lot } from "./lot.js";

/** @type {import("node:module").LoadHook} */
export function load(url, context, nextLoad) {
  const isScript = url === `file://${lot}/workspace/main.js`;
  return nextLoad(url, isScript ? { ...context, format: "module" } : context);
}

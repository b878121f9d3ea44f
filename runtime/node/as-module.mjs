// A loader hook for the versions of Node that would take main.js for CommonJS. Node is told to run
// this file, which it knows for an ES module by its name, and is given main.js in its place.
import { slotRoot } from "./slot.js";

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, nextResolve) {
  if (specifier !== import.meta.url) return nextResolve(specifier, context);
  return { url: `file://${slotRoot}/workspace/main.js`, format: "module", shortCircuit: true };
}

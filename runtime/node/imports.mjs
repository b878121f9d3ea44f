// The half of imports.js that sees import statements, on Node's loader thread.
import { check } from "./imports.js";

/** @type {string[]} */
let allowed = [];

/** @param {string[]} names */
export function initialize(names) {
  allowed = names;
}

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, nextResolve) {
  check(allowed, specifier, context.parentURL);
  return nextResolve(specifier, context);
}

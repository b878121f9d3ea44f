// allowed_modules: refuses the program's own imports of anything else, and not its libraries'.
// It is a convenience that catches a mistake early. Code that means to can get around it.
"use strict";

const Module = require("node:module");
const { slotRoot } = require("./slot.js");

/**
 * @param {string[]} allowed
 * @param {string} specifier
 * @param {string | null | undefined} importer a path or a URL
 */
exports.check = (allowed, specifier, importer) => {
  const isOwn = importer?.replace(/^file:\/\//, "").startsWith(`${slotRoot}/workspace/`);
  if (!isOwn || /^(\.|\/|file:)/.test(specifier)) return;

  const top = (/** @type {string} */ name) => /^(?:node:)?((?:@[^/]*\/)?[^/]*)/.exec(name)?.[1];
  if (!allowed.map(top).includes(top(specifier)))
    throw new Error(`Module not allowed: ${specifier}`);
};

/** @param {string[]} allowed */
exports.restrict = (allowed) => {
  const plainRequire = Module.prototype.require;
  Module.prototype.require = /** @type {any} */ (
    /** @this {Module} @param {string} specifier */
    function (specifier) {
      exports.check(allowed, specifier, this.filename);
      return plainRequire.call(this, specifier);
    }
  );

  // Where there is the newer way, the older one may print a warning.
  const registerHooks = Reflect.get(Module, "registerHooks");
  if (!registerHooks)
    return Module.register?.(`file://${__dirname}/imports.mjs`, { data: allowed });
  registerHooks({
    /** @type {import("node:module").ResolveHook} */
    resolve(specifier, context, nextResolve) {
      exports.check(allowed, specifier, context.parentURL);
      return nextResolve(specifier, context);
    },
  });
};

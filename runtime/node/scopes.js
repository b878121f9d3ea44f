// A session's sets of variables, each with a working directory. src/model/request.h describes them.
"use strict";

const vm = require("node:vm");
const { furnish } = require("./as-script.js");

// A step may declare any of these names anew.
const { Map, Object, process } = globalThis;

const FIRST_SCOPE = "first";

/** @typedef {{ folder: string, globals: object, contextId?: number }} Scope */

/** The session's own has no name. @type {Map<string, Scope>} */
const scopes = new Map([["", { folder: process.cwd(), globals: globalThis }]]);
let current = scopes.get("");

/**
 * A new context has the language's own globals, and is lent Node's.
 * @type {PropertyDescriptorMap}
 */
let lent = {};

exports.noteGlobals = () => {
  lent = Object.getOwnPropertyDescriptors(globalThis);
  for (const name of vm.runInNewContext("Reflect.ownKeys(globalThis)")) {
    if (name !== "console") delete lent[name];
  }
};

/**
 * Some of Node's are getters that insist on its own global object.
 * @param {string} folder
 * @param {import("node:inspector").Session} session
 */
function makeScope(folder, session) {
  /** @type {Scope} */
  const scope = { folder, globals: {} };

  for (const [name, { get, value }] of Object.entries(lent)) {
    const define = (/** @type {PropertyDescriptor} */ how) =>
      Object.defineProperty(scope.globals, name, { ...how, configurable: true });
    const set = (/** @type {unknown} */ own) => define({ value: own, writable: true });
    if (get) define({ get: get.bind(globalThis), set });
    else set(value);
  }
  session.post("Runtime.enable");
  session.once("Runtime.executionContextCreated", ({ params }) => {
    scope.contextId = params.context.id;
  });
  vm.runInContext("global = globalThis", vm.createContext(scope.globals));
  session.post("Runtime.disable");
  return scope;
}

/**
 * @param {string} order its name, the names of all that live, and its first folder; or nothing
 * @param {import("node:inspector").Session} session
 */
exports.enter = (order, session) => {
  const [, name = "", living, folder] = /^(\S+) (\S+) ([^]*)/.exec(order) ?? [];
  let scope = scopes.get(name);

  for (const old of order ? scopes.keys() : []) {
    if (old && !living.split(",").includes(old)) scopes.delete(old);
  }
  if (scope && scope === current) return scope;
  try {
    if (current) current.folder = process.cwd();
  } catch {
    // It has been removed.
  }
  process.chdir(scope?.folder ?? folder);
  if (!scope) {
    scope = name === FIRST_SCOPE ? { folder, globals: globalThis } : makeScope(folder, session);
    furnish(scope.globals, process.cwd());
    scopes.set(name, scope);
  }
  return (current = scope);
};

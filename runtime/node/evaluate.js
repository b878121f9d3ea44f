// Evaluates a session's steps. V8's own mode for consoles allows await at the top level, and lets
// a later step declare a name again.
"use strict";

const inspector = require("node:inspector");
const util = require("node:util");
const { asScript } = require("./as-script.js");
const scopes = require("./scopes.js");

// A step may declare any of these names anew.
const { Error, Map, Number, Object, Promise } = globalThis;

const OWN_FRAMES =
  /\n +at .*(\/\.cloche\/|\/own-\w+\/node\/|node:inspector|new Promise \(|processImmediate).*[\d)]/g;

const session = new inspector.Session();
/** @type {Map<string, string[]>} */
const sources = new Map();

/**
 * @param {string} method
 * @param {object} parameters
 * @returns {Promise<any>}
 */
function post(method, parameters) {
  return new Promise((resolve, reject) => {
    session.post(method, parameters, (error, reply) => (error ? reject(error) : resolve(reply)));
  });
}

/** @type {unknown[]} */
const tray = [];
Object.defineProperty(globalThis, "__tray", { value: tray });
session.connect();

/**
 * The inspector gives only a handle to a value. This puts the value itself on the tray.
 * @param {inspector.Runtime.RemoteObject} handle
 * @param {number | undefined} contextId
 */
async function fetchToTray({ objectId, unserializableValue, value }, contextId) {
  const search = { expression: "__tray", objectGroup: "step", contextId };
  const found = await post("Runtime.evaluate", search);
  await post("Runtime.callFunctionOn", {
    objectId: found.result.objectId,
    functionDeclaration: "function (value) { this[0] = value; }",
    arguments: [{ objectId, unserializableValue, value }],
  });
  await post("Runtime.releaseObjectGroup", { objectGroup: "step" });
}

/**
 * Gives the value of the final expression, or what that promises.
 * @param {string} name
 * @param {string} code
 * @param {string} scope
 */
exports.evaluate = async (name, code, scope) => {
  const { contextId } = scopes.enter(scope, session);

  sources.set(name, code.split("\n"));
  const { result, exceptionDetails: failure } = await post("Runtime.evaluate", {
    expression: `${asScript(code)}\n//# sourceURL=${name}`,
    objectGroup: "step",
    contextId,
    replMode: true,
    awaitPromise: true,
  });

  await fetchToTray(failure?.exception ?? result, contextId);
  const outcome = tray.pop();
  if (!failure) return outcome;

  // A syntax error has no stack, but the inspector knows where it is.
  const isSyntaxError = util.types.isNativeError(outcome) && outcome.name === "SyntaxError";
  if (isSyntaxError && !outcome.stack?.includes("step-")) {
    outcome.stack = `${outcome}\n    at ${name}:${failure.lineNumber + 1}:${failure.columnNumber + 1}`;
  }
  throw outcome;
};

/**
 * As Node would print it, with the line that threw, and without these shims.
 * @param {unknown} thrown
 */
exports.explain = (thrown) => {
  const text = util.inspect(thrown).replace(OWN_FRAMES, "");
  const [, name, line, column] = /(step-\d+\.js):(\d+):(\d+)/.exec(text) ?? [];
  const source = sources.get(name)?.[Number(line) - 1];

  const place = source ? `${name}:${line}\n${source}\n${"^".padStart(Number(column))}\n\n` : "";
  const isError = thrown instanceof Error || util.types.isNativeError(thrown);
  return place + (isError ? text : `Uncaught ${text}`);
};

// Evaluates a session's steps. V8's own mode for consoles allows await at the top level, and lets
// a later step declare a name again.
"use strict";

const inspector = require("node:inspector");
const Module = require("node:module");
const util = require("node:util");
const vm = require("node:vm");

const IMPORT = /^([ \t]*)import\s+(?:([\w$\s,{}*]+?)\s*from\s*)?(["'][^"'\n]+["'])/gm;
const IMPORTER = "__load"; // as long as "import", so that columns stay right
const EXPORT = /^export\s+(?=async|class|const|function|let|var)/gm;
const OWN_FRAMES = /\n +at .*(\/\.cloche\/|node:inspector|new Promise \(|FSReqCallback).*[\d)]/g;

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

/** @param {string} clause what stands between `import` and `from` */
function patternsOf(clause) {
  const [, first, all, named] = /^([\w$]+)?[\s,]*(?:\*\s*as\s+([\w$]+))?(\{[^]*\})?$/.exec(clause) ?? [];
  return [first && `{ default: ${first} }`, all, named?.replace(/\s+as\s+/g, ": ")].filter(Boolean);
}

/** @param {string} code */
function syntaxErrorOf(code) {
  try {
    new vm.Script(`async () => {${code}\n}`);
    return "";
  } catch (error) {
    return String(error);
  }
}

/**
 * A script can have no import statements, so they become calls, on the same lines.
 * @param {string} code
 */
function withoutImportStatements(code) {
  if (!/\b(im|ex)port\b/.test(code)) return code;
  if (!/import statement|token 'export'/.test(syntaxErrorOf(code))) return code;

  return code.replace(EXPORT, "").replace(IMPORT, (statement, indent, clause, name) => {
    const call = `await ${IMPORTER}(${name})`;
    const declarations = patternsOf(clause ?? "").map((pattern) => `${pattern} = ${call}`);
    const line = clause ? `const ${declarations}` : `void (${call})`;
    return indent + line.replaceAll("\n", " ") + statement.replace(/[^\n]/g, "");
  });
}

/**
 * Nor can the inspector serve import(). Where an @ before it is no error, it is in a string.
 * @param {string} code
 */
function withoutImportCalls(code) {
  return code.replace(/(?<![\w$.])import(?=\s*\()/g, (word, at) =>
    syntaxErrorOf(`${code.slice(0, at)}@${code.slice(at)}`) ? IMPORTER : word,
  );
}

// Compiled as the program's own file, so that it finds what that would.
/** @type {any} */
const importer = new Module("/workspace/main.js");
importer._compile("module.exports = (name) => import(name)", "/workspace/main.js");
Object.defineProperty(globalThis, IMPORTER, { value: importer.exports });

/** @type {unknown[]} */
const tray = [];
Object.defineProperty(globalThis, "__tray", { value: tray });
session.connect();
const trayHandle = post("Runtime.evaluate", { expression: "__tray" });

/**
 * The inspector gives only a handle to a value. This puts the value itself on the tray.
 * @param {inspector.Runtime.RemoteObject} handle
 */
async function fetchToTray({ objectId, unserializableValue, value }) {
  await post("Runtime.callFunctionOn", {
    objectId: (await trayHandle).result.objectId,
    functionDeclaration: "function (value) { this[0] = value; }",
    arguments: [{ objectId, unserializableValue, value }],
  });
  await post("Runtime.releaseObjectGroup", { objectGroup: "step" });
}

/**
 * Gives the value of the final expression, or what that promises.
 * @param {string} name
 * @param {string} code
 */
exports.evaluate = async (name, code) => {
  sources.set(name, code.split("\n"));
  const { result, exceptionDetails: failure } = await post("Runtime.evaluate", {
    expression: `${withoutImportCalls(withoutImportStatements(code))}\n//# sourceURL=${name}`,
    objectGroup: "step",
    replMode: true,
    awaitPromise: true,
  });

  await fetchToTray(failure?.exception ?? result);
  const outcome = tray.pop();
  if (!failure) return outcome;

  // A syntax error has no stack, but the inspector knows where it is.
  if (outcome instanceof SyntaxError && !outcome.stack?.includes("step-")) {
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
  return place + (thrown instanceof Error ? text : `Uncaught ${text}`);
};

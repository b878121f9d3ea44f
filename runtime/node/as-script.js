// A session's step is evaluated as a script, which can neither import nor export. So those become
// calls, on the same lines. V8 itself is asked whether a word is code, or in a string or a comment.
"use strict";

const Module = require("node:module");
const vm = require("node:vm");
const tools = require("./tools.js");

// A step may declare any of these names anew.
const { Boolean, Object } = globalThis;

const LOADER = "__load"; // as long as "import", so that columns stay right
const STATEMENT =
  /(?<![\w$.])(?:import\s*(?:([\w${*][^"'`;]*?)\s*from\s*)?(["'][^"'\n]+["'])|export(?:\s+default\b|\s*\{[^}]*\}(?!\s*from)|(?=\s+(?:async|class|const|function|let|var)\b)))/g;
const EXPRESSION = /(?<![\w$.])import(?=\s*\(|\.meta\b)/g;

/**
 * Gives a global object what a module in that folder would have.
 * @param {object} globals
 * @param {string} dirname
 */
exports.furnish = (globals, dirname) => {
  const filename = `${dirname}/main.js`;
  const main = { exports: {} };

  // Compiled as the program's own file, so that it finds what that would.
  /** @type {any} */
  const loader = new Module(filename);
  loader._compile("module.exports = (name) => import(name)", filename);
  const load = (/** @type {string} */ name) => tools.namespace(name) ?? loader.exports(name);
  load.meta = { url: `file://${filename}`, filename, dirname };
  Object.defineProperty(globals, LOADER, { value: load, configurable: true });
  Object.assign(globals, {
    require: Object.assign(Module.createRequire(filename), { main }),
    module: main,
    exports: main.exports,
    __filename: filename,
    __dirname: dirname,
  });
};

/** @param {string} code */
function compiles(code) {
  try {
    new vm.Script(`async () => {${code.replaceAll("import.meta", `${LOADER}.meta`)}\n}`);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} clause what stands between `import` and `from`
 * @param {string} name of the module, in its quotes
 */
function importing(clause, name) {
  const bare = clause
    .replace(/\/\/.*|\/\*[^]*?\*\//g, "")
    .replace(/\s+/g, " ")
    .trim();
  const [, first, all, named] = /^([\w$]+)?[ ,]*(?:\* ?as ([\w$]+))?(\{.*\})?$/.exec(bare) ?? [];
  const patterns = [first && `{ default: ${first} }`, all, named?.replaceAll(" as ", ": ")];
  const call = `await ${LOADER}(${name})`;

  return bare ? `const ${patterns.filter(Boolean).map((p) => `${p} = ${call}`)}` : `void (${call})`;
}

/**
 * Such a statement stands at the top level, so what precedes it is a whole program.
 * @param {string} code
 */
function withoutStatements(code) {
  let done = "";
  let from = 0;

  for (const { 0: statement, 1: clause, 2: name, index = 0 } of code.matchAll(STATEMENT)) {
    const before = done + code.slice(from, index);
    if (!compiles(before) || compiles(`${before}@`)) continue;
    done = before + (name ? importing(clause ?? "", name) : "") + statement.replace(/[^\n]/g, "");
    from = index + statement.length;
  }
  return done + code.slice(from);
}

/** @param {string} code */
exports.asScript = (code) =>
  withoutStatements(code).replace(EXPRESSION, (word, at, whole) =>
    compiles(`${whole.slice(0, at)}@${whole.slice(at)}`) ? word : LOADER,
  );

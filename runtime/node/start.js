// Loaded with --require before each JavaScript program, cold or warm. The program's children and
// workers don't get it.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const SCRIPT = process.argv[1];
const SECOND_EXEC_PIPE_FD = 3;

/** @param {unknown} thrown */
function reportUncaught(thrown) {
  try {
    if (process.listenerCount("uncaughtException") === 0) require("./fault.js").report(thrown);
  } catch {
    // Node prints the error itself, and nothing may be added to that.
  }
}

// Node would queue what a full pipe does not take, and a kill or process.exit() would lose it.
function makeStreamsBlock() {
  for (const stream of [process.stdout, process.stderr]) {
    /** @type {any} */ (stream)._handle?.setBlocking?.(true);
  }
}

/** Says that this process is ready, and takes on the arguments and variables of its run. */
function waitForRun() {
  for (const shim of ["./prewarm.js", "./fast-exit.js"]) {
    require(shim);
    delete require.cache[require.resolve(shim)];
  }

  fs.writeSync(SECOND_EXEC_PIPE_FD, "!");
  const fields = fs.readFileSync(SECOND_EXEC_PIPE_FD, "utf8").split("\0");
  fs.closeSync(SECOND_EXEC_PIPE_FD);
  if (fields.at(-1) !== ".") process.exit(1); // never released: see src/sandbox/exec_pipe.h

  const count = Number(fields[0]);
  process.argv.push(...fields.slice(3, count + 1));
  for (const field of fields.slice(count + 2, -1)) {
    const equals = field.indexOf("=");
    process.env[field.slice(0, equals)] = field.slice(equals + 1);
  }

  const uptime = process.uptime;
  const waited = uptime();
  process.uptime = () => uptime() - waited;
}

/** Before 20.19, Node can't tell by itself that main.js is an ES module. */
function detectModule() {
  const names = ["exports", "require", "module", "__filename", "__dirname"];
  try {
    require("node:vm").compileFunction(fs.readFileSync(SCRIPT, "utf8"), names);
  } catch (error) {
    const signs =
      /import statement|token 'export'|import\.meta|await is only|already been declared/;
    if (!signs.test(String(error)) || !Module.register) return;

    // An import() of it would end with status 0 even if a top-level await never settled.
    const [runMain, entry] = [Module.runMain, `${__dirname}/as-module.mjs`];
    Module.register(`file://${entry}`);
    Module.runMain = () => runMain(entry);
  }
}

if (require("node:worker_threads").isMainThread) {
  const warm = process.env.CLOCHE_WARM !== undefined;
  delete process.env.CLOCHE_WARM;
  delete require.cache[__filename];
  process.execArgv.length = 0;
  process.on("uncaughtExceptionMonitor", reportUncaught);
  makeStreamsBlock();
  if (warm) waitForRun();
  if (!Reflect.get(process.features, "require_module")) detectModule();

  const allowed = process.env.CLOCHE_ALLOWED_MODULES;
  delete process.env.CLOCHE_ALLOWED_MODULES;
  if (allowed) require("./imports.js").restrict(allowed.split(","));
}

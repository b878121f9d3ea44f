// Ends a warm program once it has nothing left to do, before Node takes itself apart.
// src/sandbox/host/fast_exit.h describes the call. Node shuts down in full if the script is an ES
// module, has an exit listener or an addon, or throws.
"use strict";

const FAST_EXIT_PID = 0x7fc10c4e;

/** @type {any} */
const internals = process;
const { emit, reallyExit, _kill: kill, _getActiveRequests: activeRequests } = internals;

// Node judges an ES module's top-level await only after the exit event.
function isAllDone() {
  try {
    return Boolean(
      process.listeners("uncaughtExceptionMonitor").includes(standBack) &&
      internals.listeners("newListener").includes(heedListener) &&
      internals.emit === emit &&
      internals.reallyExit === reallyExit &&
      activeRequests().length === 0 &&
      !Object.keys(require.cache).some((file) => file.endsWith(".node")) &&
      internals.mainModule,
    );
  } catch {
    return false; // the program has replaced something that this needs
  }
}

/** @param {number} status */
function exitFast(status) {
  if (isAllDone()) kill(FAST_EXIT_PID, Number(status) & 0xff);
}

// Node prints an uncaught error after the exit event, and another listener may change the status.
function standBack() {
  process.off("exit", exitFast);
}

/** @param {string | symbol} event */
function heedListener(event) {
  if (event === "exit") standBack();
}

if (process.listenerCount("exit") === 0) process.on("exit", exitFast);
process.on("uncaughtExceptionMonitor", standBack);
process.on("newListener", heedListener);
isAllDone(); // so that it is compiled ahead

// Ends a warm program once it has nothing left to do, before Node takes itself apart.
// src/sandbox/farewell.h describes the call.
"use strict";

const FAREWELL_PID = 0x7fc10c4e;

/** @type {any} */
const internals = process;
const { emit, reallyExit, _kill: kill, _getActiveRequests: activeRequests } = internals;
let hasThrown = false;

// Node prints an uncaught error, and judges an ES module's top-level await, after the exit event.
function isAllDone() {
  return (
    process.listenerCount("exit") === 1 &&
    internals.emit === emit &&
    internals.reallyExit === reallyExit &&
    activeRequests().length === 0 &&
    !Object.keys(require.cache).some((file) => file.endsWith(".node")) &&
    !hasThrown &&
    internals.mainModule?.loaded
  );
}

process.on("uncaughtExceptionMonitor", () => (hasThrown = true));
process.on("exit", (status) => {
  if (isAllDone()) kill(FAREWELL_PID, Number(status) & 0xff);
});
isAllDone(); // so that it is compiled ahead

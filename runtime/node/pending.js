// A step waits for its callbacks as a script does, by letting the event loop run dry. But what is
// meant to last must not hold it up: a step that is stopped costs the session.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const { promisify } = require("node:util");
const { waitedMs } = require("./tools.js");

// A step may declare any of these names anew.
const { Math, Promise, clearTimeout, process, setImmediate, setInterval, setTimeout } = globalThis;

const TIMEOUT_MS = 10_000;
const NOTE = "cloche: what this step did not await is still pending, and goes on in later steps\n";

/** @type {any} */
const internals = process;
/** @type {any} */
const scope = globalThis;
const listen = net.Server.prototype.listen;

/** @type {(() => void) | undefined} */
let stopWaiting;

scope.setInterval = (/** @type {Parameters<typeof setInterval>} */ ...args) =>
  /** @type {any} */ (setInterval(...args)).unref();

scope.setTimeout = (/** @type {Parameters<typeof setTimeout>} */ ...args) => {
  const timer = /** @type {any} */ (setTimeout(...args));
  return (args[1] ?? 0) > TIMEOUT_MS ? timer.unref() : timer;
};
scope.setTimeout[promisify.custom] = /** @type {any} */ (setTimeout)[promisify.custom];

net.Server.prototype.listen = function (/** @type {any[]} */ ...args) {
  this.unref().on("connection", (socket) => socket.unref());
  return listen.apply(this, /** @type {any} */ (args));
};

process.on("beforeExit", () => stopWaiting?.());

/**
 * @param {net.Socket} execPipe which keeps the loop alive at all other times
 * @param {number} leftMs until the step would be stopped
 * @returns {Promise<void>}
 */
exports.awaitPendingWork = (execPipe, leftMs) =>
  new Promise((resolve) => {
    let timer = setTimeout(giveUp, Math.min(leftMs / 2, TIMEOUT_MS)).unref();
    let excusedMs = waitedMs();

    function stop() {
      clearTimeout(timer);
      stopWaiting = undefined;
      execPipe.ref();
      resolve();
    }

    function giveUp() {
      if (stopWaiting !== stop) return;
      if (waitedMs() > excusedMs) {
        timer = setTimeout(giveUp, waitedMs() - excusedMs).unref();
        excusedMs = waitedMs();
        return;
      }
      for (const handle of internals._getActiveHandles()) handle.unref?.();
      fs.writeSync(2, NOTE);
      stop();
    }

    // One more turn, in which a promise that was rejected unheard is reported.
    stopWaiting = stop;
    setImmediate(() => stopWaiting === stop && execPipe.unref());
  });

/** For a step that has ended in some other way. */
exports.stopWaiting = () => stopWaiting?.();

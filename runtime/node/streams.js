// A step's files are collected as it ends, so what it gave to their streams must be in them by then.
"use strict";

const fs = require("node:fs");

// A step may declare any of these names anew.
const { Map, Math, Object, Promise, Set, clearTimeout, setTimeout } = globalThis;

const TIMEOUT_MS = 10_000; // for a stream that something goes on writing to

/** @type {Map<any, Set<any>>} each open stream, with those that are piped to it */
const open = new Map();

/** @type {any} */
const prototype = fs.WriteStream.prototype;
const construct = prototype._construct;

prototype._construct = function (/** @type {unknown[]} */ ...args) {
  watch(this);
  return construct.apply(this, args);
};

// The stream is opened only in the next tick, and may have been piped to by then.
prototype.emit = function (/** @type {string} */ event, /** @type {any[]} */ ...args) {
  if (event === "pipe") watch(this).add(args[0]);
  if (event === "unpipe") open.get(this)?.delete(args[0]);
  if (event === "close" || event === "error") open.delete(this);
  return Object.getPrototypeOf(prototype).emit.call(this, event, ...args);
};

/** @param {unknown} stream */
function watch(stream) {
  const sources = open.get(stream) ?? new Set();
  open.set(stream, sources);
  return sources;
}

/** @param {any} stream */
function isEnding(stream) {
  return stream.writableEnded && (!stream.writableFinished || stream.readable);
}

/**
 * A compressor keeps what it is given until it is flushed.
 * @param {any} stream
 * @param {Set<any>} sources
 * @param {() => boolean} isLate
 */
async function drain(stream, sources, isLate) {
  const layers = [...sources, stream];
  const flushing = new Set();
  const isBusy = (/** @type {any} */ one) =>
    one.writableLength || one.readableLength || flushing.has(one) || isEnding(one);

  for (const layer of layers) while (layer.writableCorked) layer.uncork();
  for (const source of sources) {
    if (!source.flush || source.bytesWritten === undefined || !source.writable) continue;
    flushing.add(source);
    source.flush(() => flushing.delete(source));
  }
  while (open.has(stream) && !stream.destroyed && !isLate()) {
    if (!stream.pending && !layers.some(isBusy)) return;
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
}

/** @param {number} leftMs until the step would be stopped */
exports.drainStreams = async (leftMs) => {
  if (open.size === 0) return;

  let isLate = false;
  const timer = setTimeout(() => (isLate = true), Math.min(leftMs / 2, TIMEOUT_MS));

  await Promise.allSettled([...open].map(([one, sources]) => drain(one, sources, () => isLate)));
  clearTimeout(timer);
};

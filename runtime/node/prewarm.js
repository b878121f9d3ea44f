// What most programs do first. Node compiles each of its own functions only when that is called,
// so a waiting Node runs this once. It writes nothing, and leaves nothing for a program to find.
"use strict";

const { Console } = require("node:console");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { Writable } = require("node:stream");

const sink = new Console(new Writable({ write: (_chunk, _encoding, done) => done() }));
sink.log("text");
sink.log("%s of %d", "one", 2, { list: [1.5, null], text: JSON.stringify({ a: 1 }) });
fs.readFileSync(path.join(__dirname, path.basename(__filename)), "utf8").split("\n");
process.stdout.write("");
Reflect.get(Module, "_findPath")?.(__filename, null, true);
process.emit("beforeExit", 0);
Reflect.get(process, "_tickCallback")?.();

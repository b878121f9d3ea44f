// Without namespaces, this comes before each of the run's paths. See src/sandbox/layout.h.
"use strict";

const path = require("node:path");

const own = path.dirname(__dirname);
exports.slotRoot = own === "/.cloche" ? "" : `${path.dirname(own)}/${process.getuid?.()}`;

// Without namespaces, this comes before each of the run's paths. See src/sandbox/landlock/runtime_dir.h.
"use strict";

const path = require("node:path");

const own = path.dirname(__dirname);
exports.lot = own === "/.cloche" ? "" : `${path.dirname(own)}/${process.getuid?.()}`;

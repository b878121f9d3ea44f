// Bundles the console into dist/. src/api/console.c lists the files that are served from there.

import { createHash } from "node:crypto";
import { copyFile, mkdir, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const FRAMES = ["markup", "echarts", "vega", "mermaid", "plotly", "pdf"];

/** @type {Record<string, string[]>} Those of bundled data, which are not at a package's top. */
const FURTHER_LICENCES = { "pdfjs-dist": ["cmaps/LICENSE", "standard_fonts/LICENSE_FOXIT"] };

/** @type {Set<string>} */
const packages = new Set();

/**
 * @param {string} entry
 * @param {import("esbuild").BuildOptions} [options]
 * @returns {Promise<string>}
 */
async function bundle(entry, options) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    absWorkingDir: process.cwd(),
    bundle: true,
    minify: true,
    target: ["chrome123", "firefox120", "safari17.5"],
    legalComments: "none",
    loader: { ".py": "text", ".csv": "text", ".bcmap": "binary", ".pfb": "binary" },
    ...options,
    metafile: true,
    write: false,
  });

  for (const path of Object.keys(metafile.inputs)) {
    const folder = path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/);
    if (folder) packages.add(folder[0]);
  }
  return outputFiles[0].text;
}

/**
 * A frame may load nothing, so its script is part of it, and is the only one that it will run.
 * @param {string} name
 */
async function writeFrame(name) {
  const script = (await bundle(`src/frames/${name}.js`)).replaceAll("<!--", "\\x3C!--");
  const hash = createHash("sha256").update(script).digest("base64");
  const page = await readFile("src/frames/frame.html", "utf8");

  await writeFile(
    `dist/${name}.html`,
    page.replace("HASH", hash).replace("SCRIPT", () => script),
  );
}

/**
 * @param {string} folder
 * @returns {Promise<string>}
 */
async function noticeOf(folder) {
  const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
  const files = (await readdir(folder)).filter((file) =>
    /^(licen[cs]e|notice)(\.|-|$)/i.test(file),
  );
  files.push(...(FURTHER_LICENCES[name] ?? []));

  const texts = await Promise.all(files.map((file) => readFile(`${folder}/${file}`, "utf8")));

  return [`======== ${name} ${version}${license ? ` (${license})` : ""}`, ...texts].join("\n\n");
}

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
await rm("dist", { recursive: true, force: true });
await mkdir("dist");
await writeFile("dist/console.js", await bundle("src/main.js"));
await writeFile("dist/console.css", await bundle("src/console.css"));
await Promise.all(FRAMES.map(writeFrame));

// This one is not served: runtime/node/without-types.js loads it in a sandbox.
await writeFile("dist/typescript.js", await bundle("sucrase", { format: "cjs", target: "node18" }));

const notices = await Promise.all([...packages].sort().map(noticeOf));
await writeFile(
  "dist/licenses.txt",
  ["The console holds these packages.", ...notices].join("\n\n"),
);
await copyFile("src/icon.svg", "dist/icon.svg");
await copyFile("src/index.html", "dist/index.html");

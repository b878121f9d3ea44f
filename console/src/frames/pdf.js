// The pages of a PDF, as pictures with their text for a screen reader. Its scripts, links and forms
// do nothing. The frame may start no worker, so PDF.js finds that code already loaded.

import { getDocument } from "pdfjs-dist/legacy/build/pdf.mjs";
import "pdfjs-dist/legacy/build/pdf.worker.mjs";

import { perform } from "./stage.js";

const MAX_PAGES = 20;
const MAX_SIDE_PIXELS = 2400;

// Their decoders are WebAssembly, which the frame may not run.
const UNREAD_PICTURES = /\/(JPX|JBIG2|CCITTFax)Decode/;

/** What PDF.js would fetch is bundled: the encodings of CJK fonts, and the fonts of symbols. */
class BundledData {
  /** @param {{filename: string}} request */
  async fetch({ filename }) {
    const stem = filename.replace(/\.\w+$/, "");
    const file = filename.endsWith(".bcmap")
      ? await import(`../../node_modules/pdfjs-dist/cmaps/${stem}.bcmap`)
      : await import(`../../node_modules/pdfjs-dist/standard_fonts/${stem}.pfb`);

    return file.default.slice();
  }
}

/**
 * @param {import("pdfjs-dist").PDFPageProxy} page
 * @param {number} pixels its width
 */
async function pictureOf(page, pixels) {
  const size = page.getViewport({ scale: 1 });
  const scale = Math.min(pixels / size.width, MAX_SIDE_PIXELS / Math.max(size.width, size.height));
  const viewport = page.getViewport({ scale });
  const { items } = await page.getTextContent();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: viewport.width,
    height: viewport.height,
    className: "page",
    role: "group",
    ariaLabel: `Page ${page.pageNumber}`,
    textContent: items.map((item) => ("str" in item ? item.str : "")).join(" "),
  });

  await page.render({ canvas, viewport }).promise;
  return canvas;
}

perform(async (source, stage) => {
  const data = /** @type {ArrayBuffer} */ (/** @type {unknown} */ (source));
  const lacksPictures = UNREAD_PICTURES.test(new TextDecoder("latin1").decode(data));

  // A page that is scaled down loses thin strokes, such as that of ≥.
  const pixels = stage.clientWidth * devicePixelRatio;
  const pdf = await getDocument({
    data,
    BinaryDataFactory: BundledData,
    useWorkerFetch: false,
    useWasm: false,
  }).promise;

  for (let number = 1; number <= Math.min(pdf.numPages, MAX_PAGES); number++)
    stage.append(await pictureOf(await pdf.getPage(number), pixels));
  return [
    pdf.numPages > MAX_PAGES ? `The first ${MAX_PAGES} of ${pdf.numPages} pages.` : "",
    lacksPictures ? "Its pictures in JPEG 2000, JBIG2 or fax format are left out." : "",
  ]
    .join(" ")
    .trim();
}, false);

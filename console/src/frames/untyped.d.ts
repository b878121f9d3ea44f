// These come without types.
declare module "plotly.js-strict-dist-min";
declare module "pdfjs-dist/legacy/build/pdf.worker.mjs";

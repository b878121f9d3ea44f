// What every frame does: it is sent a source, draws it, and answers with its height or an error.

/** @typedef {(source: string, stage: HTMLElement, isDark: boolean) => Promise<void> | void} Draw */

export const PALETTE = [
  "#169c88",
  "#e0a030",
  "#5b8def",
  "#d9655b",
  "#9b72d6",
  "#6aa84f",
  "#d671ad",
];
export const FONT = "system-ui, sans-serif";

/** @param {Draw} draw called again when the theme changes */
export function perform(draw) {
  const stage = /** @type {HTMLElement} */ (document.getElementById("stage"));
  const dark = matchMedia("(prefers-color-scheme: dark)");

  // The page would refuse to let its frame go elsewhere, but the drawing would be gone.
  window.open = () => null;
  addEventListener(
    "click",
    (event) => {
      if (event.composedPath().some((node) => node instanceof Element && node.localName === "a"))
        event.preventDefault();
    },
    { capture: true },
  );

  addEventListener("message", ({ source: sender, data, ports: [port] }) => {
    if (sender !== parent) return;

    const tellHeight = () => port.postMessage(Math.ceil(stage.getBoundingClientRect().height));
    const sizes = new ResizeObserver(tellHeight);
    const redraw = async () => {
      try {
        await draw(data, stage, dark.matches);
        tellHeight();
        sizes.observe(stage);
      } catch (error) {
        sizes.disconnect();
        port.postMessage(error instanceof Error ? error.message : String(error));
      }
    };
    dark.addEventListener("change", redraw);
    redraw();
  });
}

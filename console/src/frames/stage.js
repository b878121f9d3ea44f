// What every frame does: it is sent a source and a theme, draws, and answers with its height or an error.

/**
 * @typedef {string | void} Remark what the reader should know of a drawing
 * @typedef {(source: string, stage: HTMLElement, isDark: boolean) => Promise<Remark> | Remark} Draw
 */

export const PALETTE = [
  "#169c88",
  "#e0a030",
  "#5b8def",
  "#d9655b",
  "#9b72d6",
  "#6aa84f",
  "#d671ad",
  "#4db6d9",
  "#a9805b",
  "#8a9490",
];
export const FONT = "system-ui, sans-serif";

const NAMES_A_COLOUR = /#([\da-f]{3}){1,2}\b|rgba?\(|\b(white|black)\b/i;

/**
 * Nothing can be measured in a view that is hidden.
 * @param {HTMLElement} stage
 */
async function untilShown(stage) {
  while (!stage.clientWidth) await new Promise((resolve) => setTimeout(resolve, 100));
}

/**
 * @param {Draw} draw called again when the theme changes
 * @param {boolean} canBeDark
 */
export function perform(draw, canBeDark = true) {
  const stage = /** @type {HTMLElement} */ (document.getElementById("stage"));

  // The page would refuse to let its frame go elsewhere, but the drawing would be gone.
  window.open = () => null;
  addEventListener(
    "click",
    (event) => {
      if (event.composedPath().some((node) => node instanceof Element && node.matches("a, area")))
        event.preventDefault();
    },
    { capture: true },
  );

  /** @type {{source: string, port: MessagePort}} */
  let order;
  /** @type {boolean | undefined} */
  let wasDark;
  let drawn = Promise.resolve();

  const tellHeight = () =>
    stage.clientWidth && order.port.postMessage(Math.ceil(stage.getBoundingClientRect().height));
  const sizes = new ResizeObserver(tellHeight);

  /** @param {boolean} isDark */
  const redraw = async (isDark) => {
    await untilShown(stage);
    document.documentElement.className = isDark ? "dark" : "light";
    try {
      const remark = await draw(order.source, stage, isDark);

      if (remark) order.port.postMessage({ remark });
      tellHeight();
      sizes.observe(stage);
    } catch (error) {
      sizes.disconnect();
      order.port.postMessage(error instanceof Error ? error.message : String(error));
    }
  };

  addEventListener("message", ({ source: sender, data, ports: [port] }) => {
    if (sender !== parent) return;
    if (port) order = { source: data.source, port };
    if (!order) return;
    port?.postMessage(null);

    // Colours of its own were chosen for white, and may not show on anything else.
    const isDark = data.isDark && canBeDark && !NAMES_A_COLOUR.test(order.source);
    if (isDark !== wasDark) drawn = drawn.then(() => redraw(isDark));
    wasDark = isDark;
  });
}

// What a run prints, while it runs.

import { block, fill, h } from "../dom.js";
import { terminalText } from "../format.js";

const LIVE_CHARACTERS = 20_000;
const LIVE_PAUSE_MS = 50;

/** @typedef {{stream: string, text: string}} Piece whole lines, or one that has not ended */

/** Shows the end of the output so far, in the order in which it came, and keeps it all. */
export class LiveOutput {
  element = block("", "live");

  /** @type {Record<string, string[]>} No record has this, but only excerpts of it. */
  whole = { stdout: [], stderr: [] };

  /** @type {Piece[]} */
  #pieces = [];

  /** @type {Map<string, Piece>} */
  #unended = new Map();
  #isDue = false;

  /**
   * @param {string} stream
   * @param {string} text
   */
  add(stream, text) {
    const end = text.lastIndexOf("\n") + 1;

    this.whole[stream]?.push(text);
    if (end > 0) {
      this.#lineOf(stream).text += text.slice(0, end);
      this.#unended.delete(stream);
    }
    if (end < text.length) this.#lineOf(stream).text += text.slice(end);
    if (!this.#isDue) setTimeout(() => this.#show(), LIVE_PAUSE_MS);
    this.#isDue = true;
  }

  /** @param {string} stream */
  #lineOf(stream) {
    const piece = this.#unended.get(stream) ?? { stream, text: "" };

    if (!this.#unended.has(stream)) this.#pieces.push(piece);
    this.#unended.set(stream, piece);
    return piece;
  }

  /** Keeps only what shows, so that a progress bar pushes no earlier line out. */
  #shorten() {
    let room = LIVE_CHARACTERS;

    for (const piece of this.#pieces.toReversed()) {
      const { text } = piece;
      const settled = Math.max(0, text.lastIndexOf("\r"), text.lastIndexOf("\n"));
      const shown = room > 0 ? terminalText(text.slice(0, settled)) + text.slice(settled) : "";

      piece.text = shown.slice(-room);
      room -= piece.text.length;
    }
    this.#pieces = this.#pieces.filter((piece) => piece.text);
    for (const [stream, piece] of this.#unended) if (!piece.text) this.#unended.delete(stream);
  }

  #show() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;

    this.#isDue = false;
    this.#shorten();
    fill(
      this.element,
      this.#pieces.map(({ stream, text }, i) => {
        const lacksBreak = i < this.#pieces.length - 1 && !text.endsWith("\n");
        return h("span", stream, terminalText(text), lacksBreak && "\n");
      }),
    );

    // Whoever has scrolled back is reading.
    if (scrollTop + clientHeight > scrollHeight - 20)
      this.element.scrollTop = this.element.scrollHeight;
  }
}

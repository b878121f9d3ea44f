// What a run prints, while it runs.

import { block, fill, h } from "../dom.js";
import { withoutEscapes } from "../format.js";

const LIVE_CHARACTERS = 20_000;
const LIVE_PAUSE_MS = 50;

/** The end of the output so far, in the order in which it came. */
export class LiveOutput {
  element = block("", "live");

  /** @type {{stream: string, text: string}[]} */
  #pieces = [];
  #length = 0;
  #isDue = false;

  /**
   * @param {string} stream
   * @param {string} text
   */
  add(stream, text) {
    const last = this.#pieces.at(-1);

    if (last?.stream === stream && last.text.length < LIVE_CHARACTERS / 10) last.text += text;
    else this.#pieces.push({ stream, text });
    this.#length += text.length;
    while (this.#length - this.#pieces[0].text.length > LIVE_CHARACTERS)
      this.#length -= this.#pieces.shift()?.text.length ?? 0;
    if (!this.#isDue) setTimeout(() => this.#show(), LIVE_PAUSE_MS);
    this.#isDue = true;
  }

  #show() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;

    this.#isDue = false;
    fill(
      this.element,
      this.#pieces.map(({ stream, text }) => h("span", stream, withoutEscapes(text))),
    );

    // Whoever has scrolled back is reading.
    if (scrollTop + clientHeight > scrollHeight - 20)
      this.element.scrollTop = this.element.scrollHeight;
  }
}

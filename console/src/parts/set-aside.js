// The drafts whose place an example or a record has taken. Each can be brought back.

import { button, fill, h, reminder } from "../dom.js";
import { loadDraft, saveDraft } from "../drafts.js";

const TITLE_CHARACTERS = 40;

/** @typedef {{title: string, draft: unknown}} Item */

/** @type {Map<string, Item[]>} By name, which several forms can share. The latest come first. */
const lists = new Map();

export class SetAside {
  element = h("div", "stack reminders");

  /**
   * @param {string} name under which they are kept
   * @param {(draft: any) => void} bringBack
   */
  constructor(name, bringBack) {
    this.name = name;
    this.bringBack = bringBack;
    this.#keep(this.#items);
  }

  /** @returns {Item[]} */
  get #items() {
    return lists.get(this.name) ?? loadDraft(this.name) ?? [];
  }

  /**
   * @param {string} text whose beginning stands for the draft
   * @param {unknown} draft
   */
  add(text, draft) {
    const line = text.trim().split("\n", 1)[0];
    const title = line.length > TITLE_CHARACTERS ? `${line.slice(0, TITLE_CHARACTERS)}…` : line;

    this.#keep([{ title, draft }, ...this.#items]);
  }

  /** @param {Item[]} items */
  #keep(items) {
    const rows = items.map((item) => {
      const discard = () => this.#keep(this.#items.filter((other) => other !== item));
      const bringBack = () => {
        discard();
        this.bringBack(item.draft);
      };

      return reminder(
        ["Your draft was set aside. ", h("code", {}, item.title)],
        button("Bring back", bringBack, { class: "quiet" }),
        button("Discard", discard, { class: "quiet" }),
      );
    });

    lists.set(this.name, items);
    saveDraft(this.name, items);
    fill(this.element, rows);
  }
}

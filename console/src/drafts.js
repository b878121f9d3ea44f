// What has been typed. It is kept for this tab, as the key is, and goes when the key changes.

const PREFIX = "cloche-draft-";

/** @type {Set<string>} The drafts for which the browser had no room. */
const unsaved = new Set();
let isWiped = false;

/**
 * @param {string} name
 * @param {unknown} value anything that JSON can hold; null removes the draft
 */
export function saveDraft(name, value) {
  if (isWiped) return;
  try {
    if (value === null) sessionStorage.removeItem(PREFIX + name);
    else sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
    unsaved.delete(name);
  } catch {
    unsaved.add(name);
  }
}

/**
 * @param {string} name
 * @returns {any} null if there is none
 */
export function loadDraft(name) {
  return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? "null");
}

/** Nothing more is saved until the page is loaded again. */
export function wipeDrafts() {
  isWiped = true;
  unsaved.clear();
  for (const name of Object.keys(sessionStorage))
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}

addEventListener("beforeunload", (event) => {
  if (unsaved.size) event.preventDefault();
});

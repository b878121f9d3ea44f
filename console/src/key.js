// The API key. It is kept for this tab alone, and asked for when the service wants one.

import { button, field, h, note } from "./dom.js";
import { wipeDrafts } from "./drafts.js";

const NAME = "cloche-key";
const SERVED = "cloche-served";

/** This page's own. Nothing that it holds is ever sent with a key that replaces one in use. */
let key = sessionStorage.getItem(NAME);

/** @type {Promise<boolean> | null} */
let asking = null;

export const forgetButton = button("Forget key", () => startAnew(null), {
  class: "quiet",
  hidden: !key,
});

export function currentKey() {
  return key;
}

/** From now on, the page and the drafts belong to the present key, or to the lack of one. */
export function markAccepted() {
  if (key === sessionStorage.getItem(NAME)) sessionStorage.setItem(SERVED, "yes");
}

function reload() {
  document.body.replaceChildren();
  location.reload();
}

/** @param {string | null} other */
function startAnew(other) {
  wipeDrafts();
  sessionStorage.removeItem(SERVED);
  if (other) sessionStorage.setItem(NAME, other);
  else sessionStorage.removeItem(NAME);
  reload();
}

/** @returns {Promise<boolean>} */
function showDialog() {
  const wasServed = sessionStorage.getItem(SERVED) !== null;
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
  });
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id: "key-title" }, "This service needs a key"),
    key && h("p", { class: "failure", role: "alert" }, "It did not accept the last one."),
    field("API key", input),
    note(
      "Its operator makes one with ",
      h("code", {}, "cloche keys create"),
      ". It is kept until you close this tab.",
    ),
    wasServed && h("p", "note warn", "Another key clears this page, with all that was typed."),
    h(
      "div",
      "actions",
      h("button", { class: "primary", value: "use" }, "Use key"),
      button("Not now", () => dialog.close()),
    ),
  );
  const dialog = h("dialog", { "aria-labelledby": "key-title" }, form);

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      const given = dialog.returnValue && input.value.trim();

      if (given && given !== key && wasServed) return startAnew(given);
      if (given) sessionStorage.setItem(NAME, (key = given));
      forgetButton.hidden = !key;
      dialog.remove();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    });
  });
}

/**
 * Requests that are refused together share one question.
 * @param {string | null} refused
 * @returns {Promise<boolean>} whether there is another key to try
 */
export async function replaceKey(refused) {
  return key !== refused || (asking ??= showDialog());
}

// Back can bring a page out of the browser's cache, as it was under an earlier key.
addEventListener("pageshow", () => key !== sessionStorage.getItem(NAME) && reload());

// The API key. It is kept for this tab alone, and asked for when the service wants one.

import { button, field, h, note } from "./dom.js";
import { wipeDrafts } from "./drafts.js";

const NAME = "cloche-key";

/** @type {Promise<boolean> | null} */
let asking = null;

export const forgetButton = button(
  "Forget key",
  () => {
    sessionStorage.removeItem(NAME);
    wipeDrafts();
    location.reload();
  },
  { class: "quiet", hidden: !currentKey() },
);

export function currentKey() {
  return sessionStorage.getItem(NAME);
}

/** @returns {Promise<boolean>} */
function showDialog() {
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
    currentKey() && h("p", { class: "failure", role: "alert" }, "It did not accept the last one."),
    field("API key", input),
    note(
      "Its operator makes one with ",
      h("code", {}, "cloche keys create"),
      ". It is kept until you close this tab.",
    ),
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
      if (dialog.returnValue) sessionStorage.setItem(NAME, input.value.trim());
      forgetButton.hidden = !currentKey();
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
  return currentKey() !== refused || (asking ??= showDialog());
}

// A question before something that can't be undone.

import { h } from "../dom.js";

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} action
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, action) {
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", {}, question),
    h("p", {}, consequence),
    h(
      "div",
      "actions",
      h("button", { class: "primary", value: "yes" }, action),
      h("button", { value: "", autofocus: true }, "Keep it"),
    ),
  );
  const dialog = h("dialog", { "aria-label": question }, form);

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

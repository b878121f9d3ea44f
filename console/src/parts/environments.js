// A choice among the service's environments.

import { json } from "../api.js";
import { h } from "../dom.js";

export class EnvironmentChoice {
  element = h("select", {}, h("option", { value: "" }, "Default"));

  constructor() {
    this.#load();
  }

  // Without the list, there is still the default, and a run will say what is wrong.
  #load() {
    json("v1/environments").then(
      /** @param {{environments: import("../types.js").Environment[]}} reply */
      ({ environments }) => environments.forEach((one) => one.default || this.#offer(one.name)),
      () => this.element.addEventListener("click", () => this.#load(), { once: true }),
    );
  }

  /** @param {string} name */
  #offer(name) {
    if (![...this.element.options].some(({ value }) => value === name))
      this.element.append(h("option", { value: name }, name));
  }

  /** @param {string} name */
  choose(name) {
    this.#offer(name === "default" ? "" : name);
    this.element.value = name === "default" ? "" : name;
  }

  read() {
    return this.element.value || null;
  }
}

// Builds the page. Whatever is given as a child becomes text, and nothing here parses markup.

/** @typedef {Node | string | false | null | undefined} Piece */
/** @typedef {Piece | Piece[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Traits */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function present(children) {
  return children.flat().filter((child) => typeof child === "string" || child instanceof Node);
}

/**
 * A function among the traits listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Traits | string} traits a string stands for the class
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, traits = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof traits === "string" ? { class: traits || undefined } : traits;

  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of present(children)) element.append(child);
  return element;
}

/**
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/**
 * Tells the form around a control of our own that its value has changed.
 * @param {Element} element
 */
export function tellChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} click
 * @param {Traits} traits
 */
export function button(label, click, traits = {}) {
  return h("button", { type: "button", click, ...traits }, label);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  control.id ||= `field-${Math.random().toString(36).slice(2)}`;
  return h("div", "field", h("label", { for: control.id }, label), control);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function section(title, ...children) {
  return h("section", { "aria-label": title }, h("h2", {}, title), ...children);
}

/**
 * Its content is made when it is first opened.
 * @param {Child} summary
 * @param {() => Child} make
 * @param {boolean} open
 */
export function disclosure(summary, make, open = false) {
  const body = h("div", "disclosed");
  const details = h("details", { open }, h("summary", {}, summary), body);

  if (open) fill(body, make());
  else details.addEventListener("toggle", () => fill(body, make()), { once: true });
  return details;
}

/** @param {[string, Child][]} rows those with nothing to show are left out */
export function facts(rows) {
  const shown = rows.filter(([, value]) => value);

  return h("dl", "facts", ...shown.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/**
 * It can take the focus, so that a keyboard can scroll it.
 * @param {string} label
 * @param {HTMLElement[]} headings
 * @param {HTMLElement[]} rows
 */
export function grid(label, headings, rows) {
  const table = h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));

  return h("div", { class: "grid", tabindex: 0, role: "region", "aria-label": label }, table);
}

/**
 * @param {string} text
 * @param {string} kind
 */
export function block(text, kind = "") {
  return h("pre", { class: `block ${kind}`, tabindex: 0 }, text);
}

/** @param {...Child} children */
export function note(...children) {
  return h("p", "note", ...children);
}

/**
 * A line about something that is in force or at hand, and not in view.
 * @param {Child} text
 * @param {...Child} buttons
 */
export function reminder(text, ...buttons) {
  return h("p", "reminder", h("span", {}, text), ...buttons);
}

/** @param {string} text */
export function busy(text) {
  return h("p", { class: "busy", role: "status" }, text);
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function empty(title, ...children) {
  return h("div", "empty", h("p", "title", title), ...children);
}

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function failure(error, retry) {
  const text = error instanceof Error ? error.message : String(error);

  return h(
    "div",
    { class: "failure", role: "alert" },
    h("p", {}, text),
    retry && button("Try again", retry),
  );
}

/**
 * Says that it is loading, and then shows the content, or why there is none.
 * @param {string} what
 * @param {(fail: (error: unknown) => void) => Promise<Child>} load can also fail later
 */
export function loaded(what, load) {
  const place = h("div", "loaded");
  /** @param {unknown} error */
  const fail = (error) => fill(place, failure(error, attempt));
  const attempt = async () => {
    fill(place, busy(`Loading ${what}…`));
    try {
      fill(place, await load(fail));
    } catch (error) {
      fail(error);
    }
  };

  attempt();
  return place;
}

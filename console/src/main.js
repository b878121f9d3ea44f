// The console's frame: the navigation, the theme, and which view the address stands for.

import { button, empty, fill, h } from "./dom.js";
import { forgetButton } from "./key.js";
import { tellFramesTheTheme } from "./parts/frame.js";
import { AskView } from "./views/ask.js";
import { historyView } from "./views/history.js";
import { hostView } from "./views/host.js";
import { recordView } from "./views/record.js";
import { RunView } from "./views/run.js";
import { sessionView } from "./views/session.js";
import { sessionsView } from "./views/sessions.js";
import { taskView } from "./views/task.js";

const TABS = { Run: "#/", Ask: "#/ask", Sessions: "#/sessions", History: "#/runs", Host: "#/host" };
const THEME = "cloche-theme";

// These two keep their place in the page, so that a draft or a run outlasts a look elsewhere.
const run = new RunView();
const askView = new AskView();
const ask = askView.element;
const passing = h("div");

const links = Object.entries(TABS).map(([name, href]) => h("a", { href }, name));
const main = h("main", { tabindex: -1 }, run.element, ask, passing);

/** @param {import("./types.js").RunRecord} record */
function runAgain(record) {
  location.hash = TABS.Run;
  run.repeat(record);
}

/**
 * @param {string} path
 * @param {URLSearchParams} query
 * @returns {[string, HTMLElement]} the tab, and what it shows
 */
function viewFor(path, query) {
  const [, kind, id] = path.match(/^\/(runs|tasks|sessions)\/([0-9a-f]{32})$/) ?? [];

  if (path === "" || path === "/") return ["Run", run.element];
  if (/^\/ask(\/new|\/[0-9a-f]{32})?$/.test(path)) {
    askView.open(path.split("/")[2]);
    return ["Ask", ask];
  }
  if (path === "/runs") return ["History", historyView(query)];
  if (path === "/host") return ["Host", hostView()];
  if (path === "/sessions") return ["Sessions", sessionsView()];
  if (kind === "sessions") return ["Sessions", sessionView(id)];
  if (kind) return ["History", kind === "runs" ? recordView(id, runAgain) : taskView(id)];
  return [
    "Not found",
    empty("There is no such page.", h("a", { href: TABS.Run }, "Run some code")),
  ];
}

function route() {
  const [path, query] = location.hash.slice(1).split("?");
  const [tab, view] = viewFor(path, new URLSearchParams(query));

  run.element.hidden = view !== run.element;
  ask.hidden = view !== ask;
  fill(passing, run.element.hidden && ask.hidden && view);
  for (const link of links) link.ariaCurrent = link.textContent === tab ? "page" : null;
  document.title = `${tab} · Cloche`;
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () =>
    (localStorage.getItem(THEME) ?? (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    toggle.ariaPressed = String(isDark());
    tellFramesTheTheme();
  };
  const toggle = button(
    "◐",
    () => {
      if (isDark() === system.matches) localStorage.setItem(THEME, isDark() ? "light" : "dark");
      else localStorage.removeItem(THEME);
      apply();
    },
    { class: "quiet icon", "aria-label": "Dark theme", title: "Light or dark" },
  );

  system.addEventListener("change", apply);
  apply();
  return toggle;
}

fill(
  document.body,
  button("Skip to the content", () => main.focus(), { class: "skip" }),
  h(
    "header",
    "top",
    h("span", "brand", h("img", { src: "console/icon.svg", alt: "" }), h("span", {}, "Cloche")),
    h("nav", { "aria-label": "Views" }, links),
    forgetButton,
    themeButton(),
  ),
  main,
  h(
    "footer",
    {},
    h("a", { href: "openapi.yaml" }, "API specification"),
    h("a", { href: "console/licenses.txt" }, "Licences"),
  ),
);
route();
addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});

// A link to the view that is shown changes no address, and still asks for what is new.
for (const link of links)
  link.addEventListener("click", () => link.hash === location.hash && route());

// A file that is dropped where no view takes it would take the page's place.
for (const name of /** @type {const} */ (["dragover", "drop"]))
  addEventListener(name, (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });

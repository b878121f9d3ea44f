// The sessions that there are, and a form that starts one.

import { json, post } from "../api.js";
import { empty, failure, field, fill, grid, h, loaded, note } from "../dom.js";
import { LANGUAGES, moment, plural } from "../format.js";
import { EnvironmentChoice } from "../parts/environments.js";
import { languageChoice } from "../parts/notebook.js";
import { badge } from "../parts/verdict.js";

/** @typedef {import("../types.js").Session} Session */

/** @param {Session} session */
function rowOf(session) {
  const { session_id: id, user } = session;

  return h(
    "tr",
    {},
    h("td", {}, h("a", { href: `#/sessions/${id}` }, h("code", {}, id.slice(0, 8)))),
    h("td", {}, badge(session.status)),
    h("td", {}, LANGUAGES[session.language] ?? session.language),
    h("td", {}, plural(session.steps, "step")),
    h("td", {}, user && h("bdi", {}, user)),
    h("td", {}, moment(session.created_at)),
  );
}

async function list() {
  /** @type {{sessions: Session[]}} */
  const { sessions } = await json("v1/sessions");
  const headings = ["Session", "Status", "Language", "Steps", "User", "Started"].map((name) =>
    h("th", { scope: "col" }, name),
  );

  sessions.sort((one, other) => other.created_at.localeCompare(one.created_at));
  if (sessions.length) return h("div", "records", grid("Sessions", headings, sessions.map(rowOf)));
  return empty(
    "No sessions",
    note("A session keeps variables and files from one step to the next, as a notebook does."),
  );
}

function startForm() {
  const language = languageChoice("python");
  const environment = new EnvironmentChoice();
  const onIdle = h(
    "select",
    {},
    h("option", { value: "pause" }, "Pause it"),
    h("option", { value: "end" }, "End it"),
  );
  const start = h("button", "primary", "New session");
  const problem = h("div");
  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    event.preventDefault();
    if (start.ariaDisabled) return;
    start.ariaDisabled = "true";
    try {
      const session = await post("v1/sessions", {
        language: language.value,
        environment: environment.read(),
        on_idle: onIdle.value,
      });
      location.hash = `#/sessions/${session.session_id}`;
    } catch (error) {
      fill(problem, failure(error));
      start.ariaDisabled = null;
    }
  };
  const form = h(
    "form",
    { class: "fields filters", submit },
    field("Language", language),
    field("Environment", environment.element),
    field("When it is idle", onIdle),
    start,
  );

  return [form, problem];
}

export function sessionsView() {
  return h("div", "stack", h("h1", {}, "Sessions"), startForm(), loaded("the sessions", list));
}

// The records of tasks and runs, a page at a time. The filters and the page are part of the address.

import { json } from "../api.js";
import { empty, field, grid, h, loaded, note } from "../dom.js";
import { LANGUAGES, duration, moment, plural, words } from "../format.js";
import { badge } from "../parts/verdict.js";

const PAGE_SIZE = 25;
const TASKS_ABOVE_RUNS = 5;
const FILTERS = ["search", "outcome", "from", "to", "user", "task_id"];
const OUTCOMES = `ok code_error artifact_error check_failed expect_error input_error missing_package
  timeout out_of_memory output_limit disk_limit process_limit denied cancelled interrupted
  system_error`.split(/\s+/);
const STATUSES = ["delivered", "needs_input", "stopped", "gave_up", "cancelled", "interrupted"];

/** @typedef {Record<string, string | undefined>} Filters */

/** @param {Record<string, unknown>} values the empty ones are left out */
function queryOf(values) {
  return new URLSearchParams(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])),
  );
}

/**
 * @param {string} text
 * @param {Record<string, unknown>} values
 */
function linkTo(text, values) {
  return h("a", { href: `#/runs?${queryOf(values)}` }, text);
}

/**
 * Whole days, in the time zone in which the list shows them. The service leaves both bounds out,
 * and says so if one is no date.
 * @param {Filters} filters
 */
function periodOf({ from, to }) {
  const [start, end] = [new Date(`${from}T00:00`), new Date(`${to}T24:00`)];

  return {
    created_after: new Date(start.getTime() - 1).toJSON() ?? from,
    created_before: end.toJSON() ?? to,
  };
}

/**
 * The service looks through only so many records at once, so this asks until the page is full.
 * @param {"runs" | "tasks"} kind
 * @param {Record<string, unknown>} query
 * @param {string | null} cursor
 * @param {number} size
 * @returns {Promise<[any[], string | null]>} the records, and the cursor of the older ones
 */
async function fetchPage(kind, query, cursor, size) {
  const { hash } = location;
  const records = [];

  do {
    const limit = size - records.length;
    const reply = await json(`v1/${kind}?${queryOf({ ...query, cursor, limit })}`);

    records.push(...reply[kind]);
    cursor = reply.next_cursor;
  } while (cursor && records.length < size && location.hash === hash);
  return [records, cursor];
}

/** @param {import("../types.js").RunRecord} run */
function partOf({ task_id, session_id: session }) {
  const task = /^[0-9a-f]{32}$/.test(task_id) ? task_id.slice(0, 8) : task_id;

  return [
    task && h("span", {}, "Task ", h("bdi", {}, linkTo(task, { task_id })), " "),
    session &&
      h("span", {}, "Session ", h("a", { href: `#/sessions/${session}` }, session.slice(0, 8))),
  ];
}

/** @param {import("../types.js").RunRecord} run */
function runRow(run) {
  const events = run.security_events?.length ?? 0;
  const gist = run.code?.trim().split("\n", 1)[0].slice(0, 200) ?? "no longer kept";

  return h(
    "tr",
    events ? "alarming" : "",
    h("td", {}, h("a", { href: `#/runs/${run.run_id}` }, moment(run.created_at))),
    h("td", {}, h("code", {}, run.run_id.slice(0, 8))),
    h(
      "td",
      {},
      badge(run.outcome),
      events > 0 && h("span", "alarm", `⚠ ${plural(events, "security event")}`),
    ),
    h("td", {}, LANGUAGES[run.language] ?? run.language),
    h("td", "gist", h("code", {}, gist)),
    h("td", {}, run.user && h("bdi", {}, run.user)),
    h("td", {}, partOf(run)),
    h("td", "number", run.resource_usage && duration(run.resource_usage.wall_ms)),
  );
}

/** @param {import("../types.js").TaskSummary} task */
function taskRow(task) {
  const question = task.question?.slice(0, 500);

  return h(
    "tr",
    {},
    h("td", {}, h("a", { href: `#/tasks/${task.task_id}` }, moment(task.created_at))),
    h("td", {}, h("code", {}, task.task_id.slice(0, 8))),
    h("td", {}, badge(task.status)),
    h(
      "td",
      "gist asked",
      task.parent_task_id && h("span", "aside", "Follow-up: "),
      question === undefined ? h("span", "aside", "no longer kept") : h("bdi", {}, question),
    ),
    h("td", {}, task.user && h("bdi", {}, task.user)),
  );
}

/** @param {Filters} filters */
function filterForm(filters) {
  const options = [...new Set([...OUTCOMES, ...STATUSES])].map((value) =>
    h("option", { value, selected: value === filters.outcome }, words(value)),
  );
  /**
   * @param {string} name
   * @param {import("../dom.js").Traits} traits
   */
  const input = (name, traits) => h("input", { name, value: filters[name], ...traits });
  const search = input("search", { type: "search", placeholder: "Id, user or text" });
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    const given = Object.fromEntries(new FormData(form));
    const hash = `#/runs?${queryOf({ ...filters, ...given, search: search.value.trim() })}`;

    if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = hash;
  };
  const form = h(
    "form",
    { class: "fields filters", role: "search", submit },
    field("Search", search),
    field("Outcome", h("select", { name: "outcome" }, h("option", { value: "" }, "Any"), options)),
    field("From", input("from", { type: "date", max: "9999-12-30" })),
    field("To", input("to", { type: "date", max: "9999-12-30" })),
    h(
      "div",
      "actions",
      h("button", {}, "Filter"),
      queryOf(filters).size > 0 && h("a", { href: "#/runs" }, "Clear"),
    ),
  );

  return form;
}

/**
 * @param {string} title
 * @param {string[]} columns
 * @param {HTMLElement[]} rows
 * @param {import("../dom.js").Child} older
 */
function listView(title, columns, rows, older) {
  const headings = columns.map((name) =>
    h("th", { scope: "col", class: name === "Time" && "number" }, name),
  );

  return (
    rows.length > 0 &&
    h("div", "records", h("h2", {}, title), grid(title, headings, rows), h("p", "links", older))
  );
}

/**
 * @param {Filters} filters
 * @param {string | null} cursor
 */
async function runList(filters, cursor) {
  const { search, outcome, user, task_id } = filters;
  if (outcome && STATUSES.includes(outcome) && !OUTCOMES.includes(outcome)) return false;

  const query = { search, outcome, user, task_id, ...periodOf(filters) };
  const [runs, next] = await fetchPage("runs", query, cursor, PAGE_SIZE);
  return listView(
    "Runs",
    ["When", "Id", "Outcome", "Language", "Code", "User", "Part of", "Time"],
    runs.map(runRow),
    next && linkTo("Older", { ...filters, cursor: next }),
  );
}

/**
 * @param {Filters} filters
 * @param {string | null} cursor
 */
async function taskList(filters, cursor) {
  const { search, outcome: status, user, task_id } = filters;
  if ((status && !STATUSES.includes(status)) || (task_id && search)) return false;

  const query = { search: search ?? task_id, status, user, ...periodOf(filters) };
  const size = cursor ? PAGE_SIZE : TASKS_ABOVE_RUNS;
  const [tasks, next] = await fetchPage("tasks", query, cursor, size);
  return listView(
    "Tasks",
    ["When", "Id", "Outcome", "Question", "User"],
    tasks.filter((task) => !task_id || task.task_id === task_id).map(taskRow),
    !task_id && next && linkTo("Older tasks", { ...filters, task_cursor: next }),
  );
}

/**
 * The first page has both lists, and a later one only the list that it continues.
 * @param {Filters} filters
 * @param {URLSearchParams} query
 */
async function page(filters, query) {
  const [cursor, taskCursor] = [query.get("cursor"), query.get("task_cursor")];
  const newest = (cursor || taskCursor) && h("p", "links", linkTo("Newest", filters));
  const lists = await Promise.all([
    !cursor && taskList(filters, taskCursor),
    !taskCursor && runList(filters, cursor),
  ]);

  if (lists.some((list) => list)) return h("div", "stack", lists, newest);
  return queryOf(filters).size || newest
    ? empty("Nothing matches", newest)
    : empty("No runs yet", h("a", { href: "#/" }, "Run some code"));
}

/** @param {URLSearchParams} query */
export function historyView(query) {
  /** @type {Filters} */
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name) || undefined]));
  /**
   * @param {string} name of a filter that only a link sets
   * @param {string} what
   */
  const narrowed = (name, what) =>
    filters[name] &&
    note(
      `Only those of the ${what} `,
      h("bdi", {}, filters[name]),
      ". ",
      linkTo(`Any ${what}`, { ...filters, [name]: null }),
    );

  return h(
    "div",
    "stack history",
    h("h1", {}, "History"),
    filterForm(filters),
    narrowed("task_id", "task"),
    narrowed("user", "user"),
    loaded("the records", () => page(filters, query)),
  );
}

// One session: its steps, files and processes. It is looked at again each second, which does not
// count as using it. A call for its files or processes does, and would resume it if it is paused.

import { Refusal, call, json, post } from "../api.js";
import { busy, button, empty, facts, failure, fill, h, note, section } from "../dom.js";
import { LANGUAGES, bytes, moment } from "../format.js";
import { confirmed } from "../parts/confirm.js";
import { Notebook } from "../parts/notebook.js";
import { Processes } from "../parts/processes.js";
import { SessionFiles } from "../parts/session-files.js";
import { badge } from "../parts/verdict.js";

/** @typedef {import("../types.js").Session} Session */

const PAUSE_MS = 1000;

/** @param {unknown} error */
function unlessGone(error) {
  if (error instanceof Refusal && error.status === 404) return null;
  throw error;
}

/** @param {Session} session */
function factsOf(session) {
  const pauses = session.on_idle === "pause" && session.status !== "paused";

  return facts([
    ["Session", h("code", {}, session.session_id)],
    ["Language", LANGUAGES[session.language] ?? session.language],
    ["Environment", session.environment],
    ["Memory", bytes(session.limits.memory_bytes)],
    ["User", session.user],
    ["Started", moment(session.created_at)],
    ["Saved", session.saved_at && moment(session.saved_at)],
    [`${pauses ? "Pauses" : "Ends"} if unused`, moment(session.expires_at)],
  ]);
}

/**
 * The records of a session's steps outlast it. A search also finds whatever else names it.
 * @param {string} id
 */
async function lastStepOf(id) {
  for (let cursor = ""; ;) {
    /** @type {{runs: import("../types.js").RunRecord[], next_cursor: string | null}} */
    const { runs, next_cursor: next } = await json(`v1/runs?search=${id}&limit=5${cursor}`);
    const step = runs.find((run) => run.session_id === id && run.step);

    if (step || !next) return step?.run_id ?? null;
    cursor = `&cursor=${next}`;
  }
}

class SessionPage {
  #status = h("span", { role: "status" });
  #pause = button("Pause", () => this.#pauseOrResume());
  #actions = h(
    "div",
    { class: "actions", hidden: true },
    this.#pause,
    button("Fork", () => this.#act("Forking…", () => this.#fork())),
    button("End", () => this.#end()),
  );
  #remark = h("div");
  #trouble = h("div", {}, busy("Loading the session…"));
  #asleep = empty(
    "It is paused",
    note("Resume it, or run a step, to see its files and processes."),
  );
  #awake = h("div", "stack");
  #facts = h("div");
  #side = h("div", { class: "stack", hidden: true });

  /** @type {Session | null} */
  #session = null;
  #listedAt = "";
  #isPausing = false;
  #looking = Promise.resolve();
  #timer = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.path = `v1/sessions/${id}`;
    this.notebook = Notebook.of(id, () => this.#lookNow());
    this.files = new SessionFiles(this.path);
    this.processes = new Processes(this.path, () => this.#lookNow());

    const title = h("h1", {}, "Session ", h("code", {}, id.slice(0, 8)));
    fill(this.#awake, this.files.element, this.processes.element);
    fill(this.#side, this.#asleep, this.#awake, section("Set-up", this.#facts));
    this.element = h(
      "div",
      "stack session",
      h("div", "line", title, this.#status, this.#actions),
      this.#remark,
      this.#trouble,
      h("div", "split", this.notebook.element, this.#side),
    );
    this.#lookNow();
  }

  /** One look at a time. After a failure, the next is the user's to ask for. */
  #lookNow() {
    this.#looking = this.#looking.then(async () => {
      clearTimeout(this.#timer);
      if (!this.element.isConnected) return;
      try {
        const goesOn = (document.hidden && this.#session) || (await this.#look());

        fill(this.#trouble);
        if (goesOn) this.#timer = window.setTimeout(() => this.#lookNow(), PAUSE_MS);
      } catch (error) {
        fill(
          this.#trouble,
          failure(error, () => this.#lookNow()),
        );
      }
    });
  }

  /** @returns {Promise<boolean>} whether the session is still there */
  async #look() {
    /** @type {Session | null} */
    const session = await json(this.path).catch(unlessGone);

    if (!session) {
      await this.#showEnd();
      return false;
    }
    this.#show(session);
    await this.notebook.follow(session.last_run_id);
    if (session.status !== "paused" && !this.#isPausing)
      await this.#list(session).catch(unlessGone);
    return true;
  }

  /** @param {Session} session */
  #show(session) {
    const isPaused = session.status === "paused";

    if (session.status !== this.#session?.status) fill(this.#status, badge(session.status));
    if (factsOf(session).textContent !== this.#facts.textContent)
      fill(this.#facts, factsOf(session));
    if (isPaused) this.#listedAt = "";
    if (!this.#session) this.notebook.open(session.language);
    this.#session = session;
    this.#pause.textContent = isPaused ? "Resume" : "Pause";
    this.#actions.hidden = this.#side.hidden = false;
    this.#asleep.hidden = !isPaused;
    this.#awake.hidden = isPaused;
  }

  /**
   * Only when something has happened, so that an open page does not keep a session from idling.
   * @param {Session} session
   */
  async #list(session) {
    const state = () => [session.steps, this.notebook.ended, this.processes.ended].join();

    if (state() !== this.#listedAt || this.processes.needsRefresh) await this.processes.refresh();
    if (state() === this.#listedAt) return;
    this.#listedAt = state();
    await this.files.refresh();
  }

  async #showEnd() {
    const last = await lastStepOf(this.id).catch(() => this.#session?.last_run_id ?? null);

    this.#actions.hidden = this.#side.hidden = true;
    this.notebook.close();
    fill(this.#status, (last || this.#session) && badge("ended"));
    fill(
      this.#remark,
      note(
        last || this.#session
          ? "Its variables, files and processes are gone. "
          : "There is no such session, or it has ended. ",
        h("a", { href: "#/sessions" }, "All sessions"),
      ),
    );
    await this.notebook.follow(last);
  }

  /**
   * @param {string} doing
   * @param {() => Promise<unknown>} work
   */
  async #act(doing, work) {
    if (this.#remark.textContent === doing) return;
    fill(this.#remark, busy(doing));
    try {
      await work();
      fill(this.#remark);
    } catch (error) {
      fill(this.#remark, failure(error));
    }
    this.#lookNow();
  }

  #pauseOrResume() {
    if (this.#session?.status === "paused")
      return this.#act("Resuming…", () => call(`${this.path}/files`));

    return this.#act("Pausing, once no step is running…", async () => {
      this.#isPausing = true;
      try {
        await this.#looking;
        await post(`${this.path}/pause`);
        await this.#looking;
      } finally {
        this.#isPausing = false;
      }
    });
  }

  async #fork() {
    const { session_id: id } = await post(`${this.path}/fork`);

    if (this.element.isConnected) location.hash = `#/sessions/${id}`;
  }

  async #end() {
    const loss = "Its variables, files and processes will be gone. The records of its steps stay.";

    if (await confirmed("End this session?", loss, "End session"))
      this.#act("Ending…", () => call(this.path, { method: "DELETE" }));
  }
}

/** @param {string} id */
export function sessionView(id) {
  return new SessionPage(id).element;
}

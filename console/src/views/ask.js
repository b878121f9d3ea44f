// A conversation with the model about some files. Its address names its last task.

import { Refusal, json } from "../api.js";
import { busy, button, empty, failure, field, fill, h, loaded, note } from "../dom.js";
import { loadDraft, saveDraft } from "../drafts.js";
import { QUESTION } from "../examples.js";
import { Launcher } from "../parts/launcher.js";
import { Question } from "../parts/question.js";
import { replyView } from "../parts/reply.js";
import { Timeline } from "../parts/timeline.js";
import { recordedTurnView, turnView } from "../parts/turn.js";
import { watched } from "../parts/watched.js";

/** @typedef {import("../types.js").Task} Task */

const NEW = "new";

/** The name of the draft that says which conversation this tab has open. */
const OPEN = "ask";

/**
 * Such a task is no part of the conversation: a reply must follow the task that asked for it.
 * @param {Task} task
 */
function hasFailed({ status }) {
  return ["stopped", "cancelled", "interrupted"].includes(status);
}

/**
 * @param {Promise<any>} reply
 * @returns {Promise<any>} null if it has expired, or this caller may not have it
 */
function optional(reply) {
  return reply.catch((error) => {
    if (error instanceof Refusal && [403, 404].includes(error.status)) return null;
    throw error;
  });
}

/**
 * A task, those before it, and the latest follow-ups after it.
 * @param {string} id
 */
async function readThread(id) {
  /** @type {Task[]} */
  const tasks = [await json(`v1/tasks/${id}`)];

  while (tasks[0].parent_task_id) {
    const parent = await optional(json(`v1/tasks/${tasks[0].parent_task_id}`));

    if (!parent) break;
    tasks.unshift(parent);
  }
  for (;;) {
    const page = await optional(json(`v1/tasks?parent_task_id=${tasks.at(-1)?.task_id}&limit=1`));

    if (!page?.tasks.length) return tasks;
    tasks.push(await json(`v1/tasks/${page.tasks[0].task_id}`));
  }
}

class Conversation {
  /** @type {Task | undefined} The task that the next question follows. */
  #parent;
  /** @type {{parent_task_id: string | null, user?: string}} Known even if no record can be read. */
  #link;
  #hasDraft;
  /** @type {Set<string>} Of all its tasks. */
  ids = new Set();
  #question = new Question();
  #launcher = new Launcher("Ask", "v1/tasks");
  #field = field("Question", this.#question.text);
  #past = h("div", "stack turns");
  #reply = h("div", "reply");
  #attempt = h("div", "stack turns");
  #startAnew = button("New conversation", () => this.#leave(), { class: "quiet" });

  /**
   * @param {string} id of a task, or NEW
   * @param {string} model
   * @param {() => void} onMove told when `id` has changed
   */
  constructor(id, model, onMove) {
    const thread = h("section", { class: "stack", "aria-label": "Conversation" });
    const draft = loadDraft(`ask/${id}`);

    this.id = id;
    this.onMove = onMove;
    this.element = h(
      "form",
      "conversation",
      h(
        "div",
        "stack",
        thread,
        this.#question.reminders,
        h("div", "composer", this.#field, this.#launcher.element),
      ),
      this.#question.details,
    );
    this.#launcher.element.append(this.#startAnew);
    this.#launcher.listenOn(this.element, () => this.#launcher.start.disabled || this.#ask());
    this.#link = draft?.link ?? { parent_task_id: id === NEW ? null : id };
    this.#hasDraft = Boolean(draft);
    if (draft) this.#question.restore(draft.question);
    this.element.addEventListener("input", () => this.#save());
    this.#showNext();
    fill(thread, this.#past, this.#attempt, this.#reply);
    if (id === NEW) fill(this.#attempt, this.#welcome(model));
    else this.#load();
  }

  get isBusy() {
    return this.#launcher.isBusy;
  }

  /** @param {string} model */
  #welcome(model) {
    return empty(
      "No question yet",
      note(
        "The model ",
        h("code", {}, model),
        " gets a masked description of your files, unless you allow more. It writes code, and repairs it when a check fails.",
      ),
      button("Fill in an example", () => {
        this.#question.fillInExample();
        this.#launcher.start.focus();
      }),
    );
  }

  #save() {
    this.#hasDraft = true;
    saveDraft(`ask/${this.id}`, { link: this.#link, question: this.#question.save() });
  }

  /** @param {string} id */
  #moveTo(id) {
    saveDraft(`ask/${this.id}`, null);
    this.id = id;
    this.ids.add(id);
    this.#save();
    this.onMove();
  }

  /** The files and definitions go along, unless a new conversation has a question waiting. */
  #leave() {
    if (!loadDraft(`ask/${NEW}`)?.question.text)
      saveDraft(`ask/${NEW}`, { question: this.#question.save() });
    location.hash = `#/ask/${NEW}`;
  }

  #showNext() {
    const parent = this.#parent;
    const isReply = parent?.status === "needs_input";

    this.#question.follow(parent);
    this.#question.text.placeholder = isReply
      ? "Reply in your own words"
      : this.#link.parent_task_id
        ? "Follow up on the last answer"
        : QUESTION.question;
    this.#startAnew.hidden = this.id === NEW;
    this.#reply.hidden = false;
    fill(this.#reply, isReply && replyView(parent, (words) => this.#ask(words)));
  }

  /**
   * @param {Task} task
   * @param {boolean} isLast
   */
  #turnOf(task, isLast) {
    return recordedTurnView(task, isLast, (checks) => this.#question.writeChecks(checks));
  }

  /**
   * A form that a record is about to fill in takes no typing, and nothing is asked until it is
   * known what the question would follow.
   */
  async #load() {
    const lock = (/** @type {boolean} */ isLocked) => {
      this.#field.inert = this.#question.details.inert = isLocked;
    };

    lock(!this.#hasDraft);
    this.#launcher.start.disabled = true;
    fill(this.#past, busy("Loading the conversation…"));
    try {
      this.#showThread(await readThread(this.id));
    } catch (error) {
      this.#launcher.start.disabled = false;
      fill(
        this.#past,
        failure(error, () => this.isBusy || this.#load()),
      );
    }
    lock(false);
  }

  /** @param {Task[]} tasks */
  #showThread(tasks) {
    const [earlier, last] = [tasks.slice(0, -1), tasks[tasks.length - 1]];
    const draft = loadDraft(`ask/${last.task_id}`);

    if (!this.#hasDraft && draft) this.#question.restore(draft.question);
    else if (!this.#hasDraft) this.#question.restoreFrom(last);
    for (const { task_id } of tasks) this.ids.add(task_id);
    this.#parent = earlier.at(-1);
    this.#link = { parent_task_id: last.parent_task_id, user: last.user };
    this.#moveTo(last.task_id);
    fill(
      this.#past,
      tasks[0].parent_task_id && note("What came before is no longer kept."),
      earlier.map((task) => this.#turnOf(task, false)),
    );
    if (last.status === "running") this.#watch(last);
    else this.#end(last);
  }

  /** @param {Task} task one that was started elsewhere, or before the page was loaded */
  #watch({ task_id }) {
    fill(
      this.#attempt,
      watched("the task", `v1/tasks/${task_id}`, (task) =>
        task.status === "running" ? this.#turnOf(task, true) : void this.#end(task),
      ),
    );
  }

  /** @param {Task} task */
  #end(task) {
    const turn = this.#turnOf(task, true);

    if (hasFailed(task)) {
      turn.append(note("You can ask again: this attempt is left out of the conversation."));
      fill(this.#attempt, turn);
      this.#link.parent_task_id = task.parent_task_id;
    } else {
      this.#past.append(turn);
      fill(this.#attempt);
      this.#parent = task;
      this.#link.parent_task_id = task.task_id;
      this.#question.moveOn(task);
    }
    this.#launcher.start.disabled = false;
    this.#showNext();
    this.#save();
    if (this.#reply.querySelector("button")) this.#reply.scrollIntoView({ block: "nearest" });
    turn.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} [reply] from a control, in place of what is typed */
  async #ask(reply) {
    const timeline = new Timeline();
    const turn = turnView(reply ?? this.#question.text.value, timeline.element);
    const compose = async () => ({ ...(await this.#question.read(reply)), ...this.#link });

    fill(this.#attempt, turn);
    turn.scrollIntoView({ block: "nearest" });
    if (reply) this.#launcher.start.focus();
    this.#reply.hidden = true;
    try {
      for await (const [name, data] of this.#launcher.follow(compose)) {
        const isFollowed = turn.getBoundingClientRect().bottom <= innerHeight;

        timeline.add(name, data);
        if (isFollowed) timeline.element.lastElementChild?.scrollIntoView({ block: "nearest" });
        if (name === "start") this.#question.sentAs(data.task_id);
        if (name === "start") this.#moveTo(data.task_id);
        if (name === "result") this.#end(data);
      }
    } catch (error) {
      timeline.end(failure(error));
      this.#reply.hidden = false;
      turn.scrollIntoView({ block: "end" });
    }
  }
}

export class AskView {
  #place = h("div");
  /** @type {Conversation[]} The one that is shown, and any that waits for an answer. */
  #conversations = [];
  /** @type {string | null} */
  #model = null;
  #id = NEW;
  element = h("div", {}, h("h1", "unseen", "Ask a question"), this.#place);

  /** @param {string} [id] of a task, or "new". Without it, the tab's conversation goes on. */
  open(id) {
    this.#id = id ?? loadDraft(OPEN) ?? NEW;
    if (this.#model !== null) this.#show(this.#model);
    else if (!this.#place.hasChildNodes())
      this.#place.append(loaded("the service's settings", () => this.#start()));
  }

  async #start() {
    /** @type {import("../types.js").Host} */
    const { model } = await json("v1/host");

    this.#model = model;
    if (model !== null) return void this.#show(model);
    return empty(
      "This service has no model",
      note(
        "Start it with ",
        h("code", {}, "--llm-url"),
        " and ",
        h("code", {}, "--llm-model"),
        ", for any service with OpenAI's chat API. The key goes in ",
        h("code", {}, "OPENAI_API_KEY"),
        ".",
      ),
    );
  }

  /** @param {string} model */
  #show(model) {
    const shown =
      this.#conversations.find(({ id, ids }) => id === this.#id || ids.has(this.#id)) ??
      new Conversation(this.#id, model, () => this.#tellAddress());

    this.#conversations = [
      shown,
      ...this.#conversations.filter((one) => one !== shown && one.isBusy),
    ];
    if (this.#place.firstChild !== shown.element) fill(this.#place, shown.element);
    this.#tellAddress();
  }

  #tellAddress() {
    const [{ id }] = this.#conversations;

    saveDraft(OPEN, id);
    if (/^#\/ask\b/.test(location.hash)) history.replaceState(null, "", `#/ask/${id}`);
  }
}

// The next question, and all that goes with it. A follow-up inherits nothing that is not shown here.

import { field, h, section, tellChange } from "../dom.js";
import { QUESTION } from "../examples.js";
import { EnvironmentChoice } from "./environments.js";
import { Expectations } from "./expectations.js";
import { Inputs } from "./inputs.js";
import { SetAside } from "./set-aside.js";
import { Settled, checksOf, settingsOf } from "./settled.js";

/** @typedef {import("../types.js").Task} Task */
/**
 * @typedef {object} Sent what the form held when it was last sent
 * @property {string | null} text null if a control's reply went in its place
 * @property {string} checks
 * @property {import("../types.js").StoredFile[]} files
 * @property {string} [taskId]
 */
/** @typedef {ReturnType<Question["save"]>} SavedQuestion */

export class Question {
  text = h("textarea", { rows: 2, required: true });
  #context = h("textarea", { rows: 2, placeholder: "Revenue leaves out refunds." });
  #environment = new EnvironmentChoice();
  #samples = h(
    "select",
    {},
    h("option", { value: "masked" }, "Masked data"),
    h("option", { value: "none" }, "No values"),
    h("option", { value: "full" }, "All data"),
  );
  #inputs = new Inputs(true);
  #settled = new Settled();
  #expectations = new Expectations("the model writes them", {
    inputs: this.#inputs,
    environment: this.#environment,
    complete: (checks) => this.#settled.addTo(checks, this.#inputs.save()),
  });
  #setAside = new SetAside("ask-aside", (saved) => {
    this.#setOwnAside();
    this.restore(saved);
    tellChange(this.details);
    this.text.focus();
  });

  /** The form as it is when empty, or as the example left it. */
  #given = this.#version;
  reminders = h("div", "stack reminders", this.#expectations.reminder, this.#setAside.element);

  /** @type {Task | undefined} */
  #parent;

  /** @type {Sent | null} */
  #sent = null;

  details = h(
    "section",
    { class: "stack", "aria-label": "Sent with the question", input: () => this.#showSettled() },
    section("Files", this.#inputs.element),
    this.#settled.element,
    field("Definitions", this.#context),
    h(
      "div",
      "fields",
      field("The model may see", this.#samples),
      field("Environment", this.#environment.element),
    ),
    this.#expectations.element,
  );

  #showSettled() {
    this.#settled.show(this.#inputs.save(), this.#samples.value, this.#parent);
  }

  /** @param {Task | undefined} parent */
  follow(parent) {
    this.#parent = parent;
    this.#showSettled();
  }

  get #version() {
    const typed = [this.text.value, this.#context.value, this.#expectations.save()];

    return JSON.stringify([...typed, this.#inputs.version]);
  }

  #setOwnAside() {
    if (this.#version !== this.#given) this.#setAside.add(this.text.value, this.save());
  }

  fillInExample() {
    this.#setOwnAside();
    this.text.value = QUESTION.question;
    this.#inputs.add(QUESTION.files);
    this.writeChecks(QUESTION.expect);
    this.#given = this.#version;
  }

  /** @param {object | null} checks */
  writeChecks(checks) {
    this.#expectations.write(checks);
    tellChange(this.details);
  }

  save() {
    return {
      text: this.text.value,
      context: this.#context.value,
      samples: this.#samples.value,
      environment: this.#environment.read(),
      inputs: this.#inputs.save(),
      settings: this.#settled.settings,
      checks: this.#expectations.save(),
      sent: this.#sent,
    };
  }

  /** @param {SavedQuestion} saved */
  restore(saved) {
    this.text.value = saved.text;
    this.#context.value = saved.context;
    this.#samples.value = saved.samples;
    this.#environment.choose(saved.environment ?? "default");
    this.#settled.settings = saved.settings;
    this.#sent = saved.sent;
    this.#inputs.restore(saved.inputs);
    this.#expectations.restore(saved.checks);
    this.#showSettled();
  }

  /**
   * As it stood when the task was sent.
   * @param {Task} task
   */
  restoreFrom(task) {
    this.restore({
      ...this.save(),
      text: task.question,
      context: task.context ?? "",
      samples: task.samples ?? "masked",
      environment: task.environment,
      inputs: task.inputs.map((file) => ({
        ...file,
        isDocument: task.documents?.includes(file.name),
      })),
      settings: settingsOf(task, task.inputs),
    });
    this.#expectations.write(checksOf(task));
    this.#noteSent(task.question);
    this.sentAs(task.task_id);
  }

  /** @param {string | null} text */
  #noteSent(text) {
    this.#sent = {
      text,
      checks: JSON.stringify(this.#expectations.save()),
      files: this.#inputs.save(),
    };
  }

  /** @param {string} taskId */
  sentAs(taskId) {
    if (this.#sent) this.#sent.taskId = taskId;
  }

  /**
   * The request, but for its parent.
   * @param {string} [reply] to send in place of the text
   */
  async read(reply) {
    const question = reply ?? this.text.value;
    const shown = () => JSON.stringify(this.#inputs.save());
    let inputs, before;

    // Files can be added and removed while others are uploaded.
    do [before, inputs] = [shown(), await this.#inputs.read()];
    while (before !== shown());
    this.#noteSent(reply ? null : question);
    return {
      question,
      inputs,
      inherit: "conversation",
      context: this.#context.value || null,
      environment: this.#environment.read(),
      samples: this.#samples.value,
      documents: this.#inputs.documents,
      expect: this.#settled.addTo(this.#expectations.read(), this.#inputs.save()),
    };
  }

  /**
   * Checks belong to their question, and go once it is answered. What was typed meanwhile stays.
   * @param {Task} task
   */
  moveOn(task) {
    const sent = this.#sent;

    if (sent?.taskId !== task.task_id) return;
    this.#sent = null;
    if (sent.text === this.text.value) this.text.value = "";
    if (sent.checks === JSON.stringify(this.#expectations.save()))
      this.#expectations.write(task.status === "needs_input" ? checksOf(task) : null);
    this.#settled.settings = settingsOf(task, sent.files);
    this.#showSettled();
  }
}

// Controls for what a task asks of the user. Each sends words that the service takes as they stand.

import { call } from "../api.js";
import { block, button, field, fill, h, loaded, note, section } from "../dom.js";
import { fileName } from "../format.js";

/** @typedef {import("../types.js").Task} Task */
/** @typedef {(words: string) => void} Reply */

const PREVIEW_BYTES = 2 ** 22;
const PREVIEW_LINES = 6;
const PREVIEW_WIDTH = 200;

/** The service's name for each, who writes it, and a browser's name for it where that differs. */
const ENCODINGS = [
  ["windows-1252", "Western"],
  ["windows-1250", "Central European"],
  ["windows-1251", "Cyrillic"],
  ["windows-1253", "Greek"],
  ["windows-1254", "Turkish"],
  ["windows-1255", "Hebrew"],
  ["windows-1256", "Arabic"],
  ["windows-1257", "Baltic"],
  ["gbk", "Simplified Chinese"],
  ["big5", "Traditional Chinese"],
  ["shift_jis", "Japanese"],
  ["cp949", "Korean", "euc-kr"],
  ["utf-16le", "Unicode"],
];

/** @type {Record<string, [string, string]>} Which part is first, and the place of each. */
const DATE_ORDERS = {
  dmy: ["Day", "$1 $2 $3"],
  mdy: ["Month", "$2 $1 $3"],
  ymd: ["Year", "$3 $2 $1"],
};

/**
 * @param {[string, string][]} choices each one's label and words
 * @param {Reply} reply
 */
function choicesView(choices, reply) {
  return h(
    "div",
    "actions",
    choices.map(([label, words]) => button(label, () => reply(words))),
  );
}

/**
 * @param {string} asked it quotes the cell that is in doubt
 * @param {string} order
 * @returns {[string, string]}
 */
function dateChoice(asked, order) {
  const [part, places] = DATE_ORDERS[order];
  const cell = asked.match(/"(\d+\D\d+\D\d+)[^"]*" on line \d+/)?.[1] ?? "";
  const [day, month, year] = cell.replace(/(\d+)\D(\d+)\D(\d+)/, places).split(" ");
  const name = new Date(2000, Number(month) - 1).toLocaleString("en", { month: "long" });

  return [
    `${part} first${cell && `: ${Number(day)} ${name} ${year}`}`,
    `The dates have the ${part.toLowerCase()} first.`,
  ];
}

/**
 * Lines of plain ASCII read the same in each encoding, and so tell nothing.
 * @param {ArrayBuffer} content
 * @param {string} encoding
 */
function tellingLines(content, encoding) {
  const lines = new TextDecoder(encoding).decode(content, { stream: true }).split(/\r\n?|\n/);
  const telling = lines.filter((line) => /\P{ASCII}/u.test(line));

  return (telling.length ? telling : lines).slice(0, PREVIEW_LINES).map((line) => {
    const start = Math.max(line.search(/\P{ASCII}/u) - PREVIEW_WIDTH / 2, 0);

    return line.slice(start, start + PREVIEW_WIDTH);
  });
}

/**
 * @param {import("../types.js").StoredFile | undefined} file
 * @param {Reply} reply
 */
function encodingView(file, reply) {
  const choice = h(
    "select",
    {},
    ENCODINGS.map(([name, users]) => h("option", { value: name }, `${users} (${name})`)),
  );
  const preview = async () => {
    const headers = { Range: `bytes=0-${PREVIEW_BYTES - 1}` };
    const content = await (await call(`v1/files/${file?.file_id}`, { headers })).arrayBuffer();
    const lines = h("div", { role: "status", "aria-label": "Preview" });
    const show = () => {
      const [name, , browsers = name] = ENCODINGS[choice.selectedIndex];

      fill(lines, block(tellingLines(content, browsers).join("\n")));
    };

    choice.addEventListener("input", show);
    show();
    return [lines, note(`From ${fileName(file?.name ?? "")}. Choose the one that reads rightly.`)];
  };

  return h(
    "div",
    "stack",
    field("Encoding", choice),
    file?.file_id && !/\.(gz|zip)$/i.test(file.name)
      ? loaded("the file", preview)
      : note("There is no preview of this file."),
    h(
      "div",
      "actions",
      button("Use this encoding", () => reply(`The encoding is ${choice.value}.`)),
    ),
  );
}

/**
 * The question names the setting that would settle it, as the service's reader of replies expects.
 * @param {Task} task
 * @param {Reply} reply
 */
function controlFor({ answer: asked, inputs, permissions = [] }, reply) {
  const orders = asked.match(/set date_order to "(dmy)" or "(mdy|ymd)"/)?.slice(1);
  const file = inputs
    .filter(({ name }) => asked.includes(`input/${name}`))
    .sort((a, b) => b.name.length - a.name.length)[0];

  // This question comes first, since it quotes the model, which may write anything.
  if (permissions.some(({ state }) => state === "asked"))
    return choicesView(
      [
        ["Yes, let it see that", "Yes"],
        ["No", "No"],
      ],
      reply,
    );
  if (orders)
    return choicesView(
      orders.map((order) => dateChoice(asked, order)),
      reply,
    );
  if (asked.includes('set decimal_mark to "." or ","'))
    return choicesView(
      [
        ["Decimal point: 1,234.50", "It has a decimal point."],
        ["Decimal comma: 1.234,50", "It has a decimal comma."],
      ],
      reply,
    );
  return asked.includes("set encoding to") && encodingView(file, reply);
}

/**
 * @param {Task} task one that needs input
 * @param {Reply} reply
 */
export function replyView(task, reply) {
  const control = controlFor(task, reply);

  return control
    ? section("Your reply", control)
    : note(
        "Reply in words below. If a file is at fault, first drop a mended one of the same name.",
      );
}

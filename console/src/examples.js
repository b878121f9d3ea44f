// What a newcomer can start from.

import plot from "../../examples/charts/plot.py";
import specs from "../../examples/charts/specs.py";
import expect from "../../examples/orders/expect.json";
import forgetful from "../../examples/orders/forgetful.py";
import orders from "../../examples/orders/orders.csv";
import summary from "../../examples/orders/summary.py";

/**
 * @typedef {object} Example
 * @property {string} title
 * @property {string} hint
 * @property {string} code
 * @property {string} [language]
 * @property {File[]} [files]
 * @property {object} [expect]
 * @property {number} [seconds]
 */

const files = [new File([orders], "orders.csv")];

export const QUESTION = {
  question: "What is the revenue of paid orders, by product?",
  files,
  expect,
};

/** @type {Example[]} */
export const EXAMPLES = [
  {
    title: "The 450.00 mistake",
    hint: "It counts a refund and exits with 0. A check catches it.",
    code: forgetful,
    files,
    expect,
  },
  {
    title: "Paid orders, done right",
    hint: "The same check passes 250.00.",
    code: summary,
    files,
    expect,
  },
  {
    title: "Interactive charts",
    hint: "ECharts, Vega-Lite and Mermaid, with no library.",
    code: specs,
    files,
  },
  {
    title: "A matplotlib figure",
    hint: "For an environment that has matplotlib.",
    code: plot,
    files,
  },
  {
    title: "A loop that never ends",
    hint: "Watch its output. Cancel it, or let its time run out.",
    language: "javascript",
    code: "let tick = 0;\nsetInterval(() => console.log(`tick ${++tick}`), 250);\n",
    seconds: 5,
  },
  {
    title: "Tampering with an input",
    hint: "The sandbox refuses, and the record says so.",
    language: "shell",
    code: "echo 'A105,keyboard,9999.00,paid' >> input/orders.csv\n",
    files,
  },
];

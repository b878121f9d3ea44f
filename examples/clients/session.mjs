// Loads the orders into a session once, and asks it two things. It needs Node 18 or later.

import { readFile } from "node:fs/promises";

const url = process.env.CLOCHE_URL ?? "http://127.0.0.1:5000";
const headers = { "Content-Type": "application/json", "X-API-Key": process.env.CLOCHE_KEY ?? "" };

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
async function post(path, body) {
  const reply = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });

  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const text = await readFile(new URL("../orders/orders.csv", import.meta.url), "utf8");
const session = `/v1/sessions/${(await post("/v1/sessions", {})).session_id}`;

try {
  await post(`${session}/runs`, {
    code: "import csv\norders = list(csv.DictReader(open('input/orders.csv')))",
    inputs: [{ name: "orders.csv", text }],
  });
  for (const code of ["len(orders)", "sum(float(o['amount']) for o in orders if o['status'] == 'paid')"]) {
    console.log(`${code} = ${(await post(`${session}/runs`, { code })).value}`);
  }
} finally {
  await fetch(url + session, { method: "DELETE", headers });
}

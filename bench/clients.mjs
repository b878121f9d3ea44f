// Node's half of clients.py. It takes the compiled client's path, a port and a number of runs.

import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const [path, port, runs] = process.argv.slice(2);
const url = `http://127.0.0.1:${port}`;
const code = "print(42)";
const cloche = new (await import(path)).Cloche({ url, key: "" });
const agent = new http.Agent({ keepAlive: true });

/** @returns {Promise<any>} */
function callBare() {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", agent, headers: { "Content-Type": "application/json" } };
    const request = http.request(`${url}/v1/runs`, options, (reply) => resolve(json(reply)));
    request.on("error", reject).end(JSON.stringify({ code }));
  });
}

const calls = { "Node: node:http": callBare, "Node: Cloche": () => cloche.run(code) };
const times = Object.fromEntries(Object.keys(calls).map((name) => [name, []]));
for (let run = 0; run < Number(runs); run++) {
  for (const [name, call] of Object.entries(calls)) {
    await sleep(20);
    const started = performance.now();
    const printed = (await call()).stdout_excerpt;
    times[name].push(performance.now() - started);
    if (printed !== "42\n") throw new Error(`${name} printed ${printed}`);
  }
}
console.log(JSON.stringify(times));

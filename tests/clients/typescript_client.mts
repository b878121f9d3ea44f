// The TypeScript client against a real service. test_typescript_client.py runs each case by name.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { ApiError, Cloche, type types } from "../../clients/typescript/src/index.js";

const SLEEPER = "import time\nprint('waiting', flush=True)\ntime.sleep(600)";
const LARGE = Buffer.alloc(2 << 20, "large\n");
const orders = "orders/orders.csv";
const expect: types.Expect = JSON.parse(await fs.readFile("orders/expect.json", "utf8"));
const summary = await fs.readFile("orders/expected.csv");
const cloche = new Cloche();

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const gathered = [];
  for await (const item of items) gathered.push(item);
  return gathered;
}

function resultOf(events: types.RunEvent[]): types.RunResult {
  const last = events.at(-1);
  assert(last?.event === "result");
  return last.data;
}

async function awaitRecord(task_id: string, status = "finished"): Promise<types.Record> {
  for (; ; await sleep(20)) {
    const [record] = await all(cloche.records({ task_id }));
    if (record?.status === status) return record;
  }
}

/** A server that is not Cloche. A reply begins with its status. */
async function scripted(...replies: string[]) {
  const seen: string[] = [];
  const server = http.createServer(async (request) => {
    seen.push(`${request.url} ${(await all(request)).join("")}`);
    request.socket.end(`HTTP/1.0 ${replies.shift()}`);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/prefix/`;
  return { client: new Cloche({ url }), seen };
}

function get_price({ item }: { item: string }): number {
  if (item !== "tea") throw new RangeError(`no price for ${item}`);
  return 40;
}

const cases: Record<string, () => Promise<void>> = {
  async a_checked_run_on_a_local_file() {
    const run = async (script: string) =>
      cloche.run(await fs.readFile(`orders/${script}`, "utf8"), { inputs: [orders], expect });
    assert.equal((await run("forgetful.py")).next, "repair");
    const { artifacts, run_id } = await run("summary.py");

    assert.deepEqual(await cloche.save(artifacts, "new"), [path.resolve("new/summary.csv")]);
    assert.deepEqual(await fs.readFile("new/summary.csv"), summary);
    assert.deepEqual(await cloche.download(artifacts[0].file_id), summary);
    assert.equal((await cloche.record(run_id)).inputs[0].name, "orders.csv");
  },

  async each_form_of_input() {
    const upload = await cloche.upload(["stored é&.txt", Buffer.from("4")]);
    const result = await cloche.run("cd input; cat a/1.bin 3.txt 'stored é&.txt' orders.csv", {
      language: "shell",
      inputs: [
        ["a/1.bin", new Uint8Array([49])],
        pathToFileURL(orders),
        { name: "3.txt", text: "3" },
        upload,
      ],
    });
    assert.equal(result.stdout_excerpt, `134${await fs.readFile(orders)}`);
    // @ts-expect-error -- as JavaScript may call it
    await assert.rejects(cloche.run("", { inputs: orders }), /must be an array/);
    await assert.rejects(cloche.run("", { inputs: ["absent"] }), { code: "ENOENT" });
  },

  async files_too_large_for_a_request_are_uploaded() {
    await fs.writeFile("large.bin", "");
    await fs.truncate("large.bin", 70 << 20);
    const small = Array.from({ length: 50 }, (_, n): [string, Buffer] => {
      return [`${n}.bin`, Buffer.alloc(1 << 20)];
    });
    const inputs = ["large.bin", ...small];
    const result = await cloche.run("cat input/* | wc -c", { language: "shell", inputs });
    assert.equal(Number(result.stdout_excerpt), 120 << 20);
    for (const { file_id } of (await cloche.record(result.run_id)).inputs) {
      await cloche.deleteFile(file_id!);
    }
  },

  async a_large_input_belongs_to_the_user() {
    await using session = await cloche.session({ user: "ann" });
    const step = await session.run("", { inputs: [["large.txt", LARGE]] });
    const [{ file_id }] = (await cloche.record(step.run_id)).inputs;
    const inputs = [{ name: "again.txt", file_id }];
    assert.equal((await cloche.run("", { inputs, user: "ann" })).outcome, "ok");
    await assert.rejects(cloche.run("", { inputs, user: "bob" }), { code: "not_found" });
  },

  async stored_files() {
    const { file_id } = await cloche.upload(orders);
    assert.equal((await cloche.table(file_id, { rows: 2 })).sample.length, 2);
    await cloche.deleteFile(file_id);
    await assert.rejects(cloche.download(file_id), { status: 404, code: "not_found" });
    await assert.rejects(cloche.upload("orders"), /EISDIR/);
  },

  async no_artifact_is_saved_outside() {
    await fs.mkdir("out");
    await fs.symlink(process.cwd(), "out/link");
    const artifact = await cloche.upload(["a/b.txt", Buffer.from("1")]);
    for (const name of ["../x", "../out2/x", path.resolve("x"), "link/x", "", ".", "a\0"]) {
      const saved = cloche.save([artifact, { ...artifact, name }], "out");
      await assert.rejects(saved, { name: "UnsafeNameError" });
    }
    assert.deepEqual(await fs.readdir("out"), ["link"]);
    assert.deepEqual(await cloche.save([artifact], "out"), [path.resolve("out/a/b.txt")]);
  },

  async a_private_file_that_is_replaced_stays_private() {
    await fs.writeFile("pay.txt", "", { mode: 0o600 });
    await cloche.save([await cloche.upload(["pay.txt", Buffer.from("1")])], ".");
    const { size, mode } = await fs.stat("pay.txt");
    assert.deepEqual([size, mode & 0o777], [1, 0o600]);
  },

  async a_text_that_was_cut_within_a_character() {
    const cut = "a😀".slice(0, 2);
    const code = `import tools; print(tools.preview(), "${cut}")`;
    const result = await cloche.run(code, { tools: { preview: () => [cut, "\\ud83d"] } });
    assert.equal(result.stdout_excerpt, "['a\ufffd', '\\\\ud83d'] a\ufffd\n");
  },

  async a_stream() {
    const events = await all(cloche.stream("print('é\\u2028' * 100_000)"));
    const texts = events.map(({ event, data }) => (event === "stdout" ? data.text : ""));
    assert.equal(texts.join(""), `${"é\u2028".repeat(100_000)}\n`);
    assert.equal(resultOf(events).outcome, "ok");
  },

  async leaving_a_stream_cancels_its_run() {
    for await (const { event } of cloche.stream(SLEEPER, { task_id: "ts left" })) {
      if (event === "stdout") break;
    }
    assert.equal((await awaitRecord("ts left")).outcome, "cancelled");
  },

  async cancel_and_abort() {
    const run = cloche.run(SLEEPER, { task_id: "ts cancel" });
    await cloche.cancel((await awaitRecord("ts cancel", "running")).run_id);
    assert.equal((await run).outcome, "cancelled");

    const stop = new AbortController();
    const aborted = cloche.run(SLEEPER, { task_id: "ts abort", signal: stop.signal });
    await awaitRecord("ts abort", "running");
    stop.abort(new Error("enough"));
    await assert.rejects(aborted, { name: "Error", message: "enough" });
    assert.equal((await awaitRecord("ts abort")).outcome, "cancelled");
  },

  async records_come_page_after_page() {
    const made = [];
    while (made.length < 5) made.unshift((await cloche.run("", { task_id: "a b+ts" })).run_id);
    const records = await all(cloche.records({ task_id: "a b+ts", limit: 2 }));
    const listed = records.map((record) => record.run_id);
    assert.deepEqual(listed, made);
  },

  async a_session() {
    const has = async (id: string) => (await cloche.sessions()).some((s) => s.session_id === id);
    let kept;
    {
      await using session = await cloche.session({ env: { N: "2" } });
      kept = session;
      await session.run("import os\nx = 21 * int(os.environ['N'])\nopen('kept', 'w').close()");
      assert.equal(resultOf(await all(session.stream("x"))).value, "42");
      assert.equal((await session.pause()).status, "paused");
      await using fork = await session.fork();
      assert.equal((await fork.files())[0].path, "kept");
      assert.equal((await (await cloche.attach(session.id)).run("x")).value, "42");
      assert.equal((await session.info()).steps, 3);
      assert(await has(session.id));
    }
    assert(!(await has(kept.id)));
    await kept.close();
  },

  async a_sessions_files() {
    const name = "a b/%41?#é.txt";
    await fs.writeFile("large", LARGE);
    await using session = await cloche.session();
    const written = await session.writeFile(name, pathToFileURL("large"));
    assert.deepEqual(written, { path: name, bytes: LARGE.length });
    await session.saveFile(name, "copy");
    assert(LARGE.equals(await fs.readFile("copy")));
    await session.writeFile(name, Buffer.alloc(0));
    assert.equal((await session.readFile(name)).length, 0);
    await session.deleteFile(name);
    assert.deepEqual(await session.files(), []);
  },

  async a_path_or_an_id_leads_to_no_other_route() {
    await using session = await cloche.session();
    await using other = await cloche.session();
    await assert.rejects(session.deleteFile(`../../${other.id}`), TypeError);
    await assert.rejects(cloche.deleteFile(`../sessions/${other.id}`), ApiError);
    assert.equal((await other.info()).status, "idle");
  },

  async processes() {
    await using session = await cloche.session();
    const started = await session.start("echo $N; tr a-z A-Z; exit 3", { env: { N: "ready" } });
    let printed = "";
    for await (const { output } of started.follow()) {
      if (!printed) await started.send({ text: "tea", close: true });
      printed += output;
    }
    const { output, exit_code } = await started.wait();
    assert.deepEqual([printed, output, exit_code], ["ready\nTEA", "ready\nTEA", 3]);

    await session.process((await session.start(["sleep", "600"])).id).kill();
    assert.equal((await session.processes())[1].exit_code, 137);
  },

  async the_host() {
    assert((await cloche.host()).languages?.includes("python"));
    assert((await cloche.environments()).some(({ name }) => name === "default"));
  },

  async refusals() {
    const run = cloche.run("", { limits: { wall_ms: 1e9 } });
    await assert.rejects(run, /wall_ms .*\(400 invalid_request\)/);
    // @ts-expect-error -- as JavaScript may call it
    await assert.rejects(all(cloche.stream("", { no_such: 1 })), /no_such/);
    await assert.rejects(cloche.upload(["large.png", LARGE]), { status: 415 });
    assert.throws(() => new Cloche({ url: "host:5000" }), /must be like http:/);
  },

  async a_reply_that_is_not_the_services() {
    const errors = {
      "502 Bad\r\nRetry-After: 3\r\n\r\nDown": {
        code: null,
        message: /Down/,
        retryAfterSeconds: 3,
      },
      "307 Moved\r\nLocation: /elsewhere\r\n\r\n": { name: "ApiError", status: 307 },
      "200 OK\r\n\r\nevent: result\ndata: <html>\n\n": /TransportError.*not JSON/,
      "200 OK\r\n\r\nevent: start\ndata: {}\n\n": /TransportError.*without a result/,
      nonsense: /TransportError: POST http:.*\/prefix\/v1\/runs/,
    };
    const { client } = await scripted(...Object.keys(errors));
    for (const error of Object.values(errors)) await assert.rejects(all(client.stream("")), error);
  },

  async a_download_that_breaks_off_leaves_the_old_file() {
    const [saved] = await cloche.save([await cloche.upload(["a", Buffer.from("old")])], "out");
    const { client } = await scripted("200 OK\r\nContent-Length: 9\r\n\r\nnew");
    const artifact = { name: "a", file_id: "1", bytes: 9, media_type: "", sha256: "" };
    await assert.rejects(client.save([artifact], "out"), { name: "TransportError" });
    assert.deepEqual([await fs.readdir("out"), await fs.readFile(saved, "utf8")], [["a"], "old"]);
  },

  async tools_are_called() {
    const code = "import tools\nprint(tools.get_price(item='tea'), tools.nothing())";
    const tools = { get_price, nothing: { run: () => sleep(1), description: "Waits." } };
    await using session = await cloche.session();
    for (const runner of [cloche, session]) {
      assert.equal((await runner.run(code, { tools })).stdout_excerpt, "40 None\n");
      assert.equal(resultOf(await all(runner.stream(code, { tools }))).stdout_excerpt, "40 None\n");
    }
    // @ts-expect-error -- as JavaScript may call it
    await assert.rejects(cloche.run(code, { tools: [get_price] }), /must be an object/);
  },

  async a_tools_failure_is_raised_in_the_code() {
    const parameters = { type: "object", properties: { item: { type: "string" } } };
    const tools = { get_price: { run: get_price, parameters }, large: () => 1n };
    for (const [call, words] of [
      ["get_price(item='gold')", /RangeError: no price for gold/],
      ["get_price(item=1)", /item.*string/],
      ["large()", /BigInt/],
    ] as const) {
      const code = `import tools\ntry: tools.${call}\nexcept Exception as error: print(error)`;
      assert.match((await cloche.run(code, { tools })).stdout_excerpt, words);
    }
  },

  async calls_that_arrive_together_run_together() {
    let arrived = 0;
    async function meet({ n }: { n: number }): Promise<number> {
      for (arrived++; arrived < 3;) await sleep(10);
      return n;
    }
    const code = "console.log(await Promise.all([1, 2, 3].map((n) => tools.meet({ n }))))";
    const result = await cloche.run(code, { language: "javascript", tools: { meet } });
    assert.equal(result.stdout_excerpt, "[ 1, 2, 3 ]\n");
  },

  async a_call_names_only_a_tool_that_was_given() {
    const names = ["get_price", "constructor"];
    const tool_calls = names.map((name) => ({ id: name, name, input: { item: "tea" } }));
    const replies = [{ run_id: "1", outcome: "tool_calls", tool_calls }, { outcome: "ok" }];
    const { client, seen } = await scripted(
      ...replies.map((reply) => `200 OK\r\n\r\n${JSON.stringify(reply)}`),
    );
    await client.run("", { tools: { get_price } });
    const results = [
      { id: "get_price", output: 40 },
      { id: "constructor", error: "there is no tool constructor" },
    ];
    assert.equal(seen[1], `/prefix/v1/runs/1/tool_results ${JSON.stringify({ results })}`);
  },

  async a_tool_that_takes_too_long_is_a_result() {
    const code = "import tools; tools.slow()";
    const options = (task_id: string) => {
      return {
        task_id,
        tools: { slow: () => awaitRecord(task_id) },
        limits: { tool_wait_ms: 100 },
      };
    };
    assert.equal((await cloche.run(code, options("ts slow"))).outcome, "timeout");
    assert.equal(resultOf(await all(cloche.stream(code, options("ts slower")))).outcome, "timeout");
  },

  async aborting_during_a_call_cancels_the_run() {
    const stop = new AbortController();
    const tools = { hang: () => new Promise(() => stop.abort()) };
    const options = { tools, task_id: "ts hang", signal: stop.signal };
    await assert.rejects(cloche.run("import tools; tools.hang()", options), { name: "AbortError" });
    assert.equal((await all(cloche.records({ task_id: "ts hang" })))[0].outcome, "cancelled");
  },

  // Each of those that follow has a service of its own.

  async own_tasks() {
    const task = await cloche.ask("What is the revenue?", { inputs: [orders], expect });
    assert.deepEqual(await cloche.download(task.artifacts[0].file_id), summary);
    assert.deepEqual(await cloche.task(task.task_id), task);

    for await (const { event, data } of cloche.askStream("And?", { inputs: [orders], expect })) {
      if (event === "start") await cloche.cancelTask(data.task_id);
    }
    const statuses = (await all(cloche.tasks({ limit: 1 }))).map(({ status }) => status);
    assert.deepEqual(statuses, ["cancelled", "delivered"]);
  },

  async own_key_and_certificate() {
    const ca = await fs.readFile("site.pem");
    assert.equal((await new Cloche({ ca }).host()).tenant, "acme");
    await assert.rejects(new Cloche({ ca, key: "" }).host(), { code: "unauthorized" });
    await assert.rejects(cloche.host(), /TransportError.*certificate/);
  },

  async own_long_run() {
    const result = await cloche.run(process.env.CODE!, { limits: { wall_ms: 600_000 } });
    assert.equal(result.outcome, "ok");
  },
};

await cases[process.argv[2]]();
console.log("passed");

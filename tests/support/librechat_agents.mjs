// LibreChat's own tools, each called as its agent loop does, which carries the files from call to
// call. It takes the folder that has them, and $TOKEN and $OTHER_TOKEN for two users.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const require = createRequire(`${process.argv[2]}/`);
// Its CommonJS build can't call the version of node-fetch that it is installed with.
const agents = await import(`${process.argv[2]}/node_modules/@librechat/agents/dist/esm/main.mjs`);
const { AIMessage } = require("@langchain/core/messages");
const { tool } = require("@langchain/core/tools");
const axios = require("axios");
const FormData = require("form-data");

const base = agents.getCodeBaseURL();
const authHeaders = { Authorization: `Bearer ${process.env.TOKEN}` };

const parameters = {
  type: "object",
  properties: { item: { type: "string" } },
  required: ["item"],
};
const asked = [];
const getPrice = tool(
  ({ item }) => {
    asked.push(item);
    if (item === "gold") throw new Error("not for sale");
    return { item, price: item.length };
  },
  { name: "get-price", description: "The price of an item.", schema: parameters },
);

function conversation(headers, sessions) {
  const options = { authHeaders: headers };
  const definition = { name: getPrice.name, parameters, allowed_callers: ["code_execution"] };
  const node = new agents.ToolNode({
    tools: [
      getPrice,
      agents.createCodeExecutionTool(options),
      agents.createBashExecutionTool(options),
      agents.createProgrammaticToolCallingTool(options),
      agents.createBashProgrammaticToolCallingTool(options),
    ],
    toolRegistry: new Map([[definition.name, definition]]),
    sessions,
  });
  let count = 0;
  return async (name, args) => {
    const call = new AIMessage({ content: "", tool_calls: [{ id: `${++count}`, name, args }] });
    return (await node.invoke({ messages: [call] })).messages[0].content;
  };
}

// LibreChat's server does these two, with the same libraries.
async function upload(path, content) {
  const form = new FormData();
  form.append("kind", "user");
  form.append("id", "ann");
  form.append("file", Buffer.from(content), { filepath: path });
  const headers = { ...form.getHeaders(), "Content-Type": "multipart/form-data", ...authHeaders };
  const { data } = await axios.post(`${base}/upload`, form, { headers });
  assert.equal(data.message, "success");
  return data.storage_session_id;
}

async function download({ storage_session_id: session, id }) {
  const url = `${base}/download/${session}/${id}?kind=user&id=ann`;
  return (await axios.get(url, { headers: authHeaders, responseType: "text" })).data;
}

const { EXECUTE_CODE, BASH_TOOL, PROGRAMMATIC_TOOL_CALLING, BASH_PROGRAMMATIC_TOOL_CALLING } =
  agents.Constants;
const session = await upload("shop/items.csv", "item\ntea\n");
const files = await agents.fetchSessionFiles(base, session, { kind: "user", id: "ann" }, authHeaders);
const sessions = new Map([[EXECUTE_CODE, { session_id: session, files, lastUpdated: Date.now() }]]);
const call = conversation(authHeaders, sessions);
const held = () => Object.fromEntries(sessions.get(EXECUTE_CODE).files.map((f) => [f.name, f]));

const append = "open('/mnt/data/shop/items.csv', 'a').write('milk\\n'); open('note.py', 'w')";
assert.match(await call(EXECUTE_CODE, { lang: "py", code: append }), /2 persisted file/);
const command = "sed -i s/tea/cocoa/ /mnt/data/shop/items.csv && rm note.py && echo done";
assert.match(await call(BASH_TOOL, { command }), /^stdout:\ndone\n/);
assert.deepEqual(Object.keys(held()), ["shop/items.csv"]);
assert.equal(await download(held()["shop/items.csv"]), "item\ncocoa\nmilk\n");

const program = `
items = open("/mnt/data/shop/items.csv").read().split()[1:]
prices = await asyncio.gather(*(get_price(item=item) for item in items))
open("/mnt/data/total.txt", "w").write(str(sum(one["price"] for one in prices)))
try:
    await get_price(item="gold")
except Exception as error:
    print(error)`;
assert.match(await call(PROGRAMMATIC_TOOL_CALLING, { code: program }), /^stdout:\nnot for sale\n/);
assert.equal(await download(held()["total.txt"]), "9");
assert.match(await call(PROGRAMMATIC_TOOL_CALLING, { code: "{}['key']" }), /KeyError: 'key'/);

const code = `raw=$(get_price '{"item": "rice"}'); echo "$raw $(cat /mnt/data/total.txt)"`;
assert.match(await call(BASH_PROGRAMMATIC_TOOL_CALLING, { code }), /\{"item":"rice","price":4} 9/);
assert.deepEqual(asked, ["cocoa", "milk", "gold", "rice"]);

const other = conversation({ Authorization: `Bearer ${process.env.OTHER_TOKEN}` }, sessions);
assert.match(await other(BASH_TOOL, { command: "cat total.txt" }), /is not authorized/);
console.log("all is as expected");

// What this host enforces, and the environments that it has.

import { json } from "../api.js";
import { disclosure, empty, facts, failure, grid, h, loaded, note, section } from "../dom.js";
import { bytes, duration, plural } from "../format.js";

/** @typedef {import("../types.js").Host} Host */

/** @type {Record<string, string>} */
const LIMITS = {
  wall_ms: "Time on the clock",
  cpu_ms: "CPU time",
  memory_bytes: "Memory",
  processes: "Processes and threads",
  disk_bytes: "Files written",
  output_bytes: "Output",
  excerpt_bytes: "Each stream in a result",
  artifacts: "Artifacts",
  artifact_bytes: "Each artifact",
};

/**
 * @param {import("../types.js").Isolation} isolation
 * @param {string[]} hosts
 */
function layersView({ mode, memory, landlock_abi: abi }, hosts) {
  const hasNamespaces = mode === "namespaces";
  const hasCgroups = memory !== "watchdog";

  /** @type {[boolean, string, string][]} */
  const layers = [
    [
      hasNamespaces,
      "Namespaces",
      hasNamespaces
        ? "Each run sees only its own processes, files and loopback."
        : "None: each run has a user id and a folder of its own instead.",
    ],
    [true, "System-call filter", "Only calls on an allow-list get through."],
    [
      abi > 0,
      "Landlock",
      abi > 0 ? `ABI ${abi} guards the host's files.` : "This kernel has none.",
    ],
    [
      hasCgroups,
      "Cgroups",
      hasCgroups
        ? `Version ${memory.at(-1)} holds memory to its limit.`
        : "None: a watchdog looks at memory every 10 ms, which is weaker.",
    ],
    [
      true,
      "Network",
      hosts.length ? `Only through the proxy, to ${hosts.join(", ")}.` : "Code can reach no host.",
    ],
  ];

  return h(
    "ul",
    "checks",
    layers.map(([holds, name, detail]) =>
      h(
        "li",
        holds ? "good" : "warn",
        h(
          "span",
          { class: "mark", role: "img", "aria-label": holds ? "In force" : "Absent" },
          holds ? "✓" : "!",
        ),
        h("div", {}, h("strong", {}, name), h("p", {}, detail)),
      ),
    ),
  );
}

/** @param {Host} host */
function limitsView({ limits, ceilings }) {
  const rows = Object.entries(LIMITS).map(([name, label]) => {
    const show = name.endsWith("_ms")
      ? duration
      : name.endsWith("_bytes")
        ? bytes
        : (/** @type {number} */ n) => n.toLocaleString("en");
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, label),
      h("td", "number", show(limits[name])),
      h("td", "number", show(ceilings[name])),
    );
  });

  return grid(
    "Limits",
    [h("th", {}, "Limit"), h("th", "number", "By default"), h("th", "number", "At most")],
    rows,
  );
}

/** @param {Host} host */
function serviceView({ version, tenant, model, storage_bytes: quota, retention }) {
  /** @param {number | null} ms */
  const period = (ms) =>
    ms === null ? "for ever" : ms === 0 ? "not at all" : `for ${duration(ms)}`;

  return facts([
    ["Version", version],
    ["Tenant", tenant],
    ["Model", model ?? "none"],
    ["Storage quota", quota === null ? "none" : bytes(quota)],
    ["Files are kept", period(retention.files_ms)],
    ["Code and output", period(retention.content_ms)],
    ["Records", period(retention.records_ms)],
  ]);
}

/** @param {import("../types.js").Environment} environment */
function environmentView(environment) {
  const title = [
    h("span", "name", environment.name),
    environment.default && h("span", "badge info", "default"),
  ];
  if (environment.error)
    return h(
      "div",
      "file",
      disclosure(
        [...title, h("span", "badge bad", "broken")],
        () => failure(environment.error),
        true,
      ),
    );

  const packages = [
    ...Object.entries(environment.packages),
    ...Object.entries(environment.npm_packages).map(([name, version]) => [`npm:${name}`, version]),
  ];
  const about = h(
    "span",
    "aside",
    `${environment.python ? `Python ${environment.python}` : "No Python"}, ${plural(packages.length, "package")}`,
  );
  const list = () => [
    h(
      "ul",
      "packages",
      packages.map(([name, version]) => h("li", {}, name, h("span", "aside", version))),
    ),
    note("Digest ", h("code", {}, environment.digest)),
  ];

  return h("div", "file", disclosure([...title, about], list, environment.default));
}

export function hostView() {
  const enforced = loaded("what is in force", async () => {
    /** @type {Host} */
    const host = await json("v1/host");
    const layers = host.isolation
      ? [
          layersView(host.isolation, host.allowed_hosts),
          note("As found in a sandbox that was opened just now."),
        ]
      : failure(`No sandbox could be opened: ${host.problem}`);

    return h(
      "div",
      "thirds",
      section("What is enforced", layers),
      section("Limits", limitsView(host)),
      section("This service", serviceView(host)),
    );
  });
  const environments = loaded("the environments", async () => {
    const reply = await json("v1/environments");
    return reply.environments.length
      ? reply.environments.map(environmentView)
      : empty("No environment is on offer");
  });

  return h("div", "stack", h("h1", {}, "Host"), enforced, section("Environments", environments));
}

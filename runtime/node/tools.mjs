// The half of tools.js that sees import statements, on Node's loader thread.
let url = "";

/** @type {import("node:module").InitializeHook<string[]>} */
export function initialize(names) {
  const exported = names.map(
    (name, i) => `const t${i} = tools["${name}"]; export { t${i} as "${name}" };`,
  );
  const source = `const { tools } = globalThis; export default tools; ${exported.join("")}`;

  url = `data:text/javascript,${encodeURIComponent(source)}`;
}

/** @type {import("node:module").ResolveHook} */
export function resolve(specifier, context, nextResolve) {
  const isTools = specifier === "tools" && !context.parentURL?.includes("/node_modules/");

  return isTools ? { url, shortCircuit: true } : nextResolve(specifier, context);
}

/// <reference lib="esnext.disposable" preserve="true" />

export type { Cancellable, ClientOptions } from "./api.js";
export { Cloche, type AskArguments } from "./client.js";
export { ApiError, ClocheError, TransportError, UnsafeNameError } from "./errors.js";
export type { Content, InputLike, LocalPath } from "./files.js";
export { Process } from "./process.js";
export type { RunArguments } from "./runs.js";
export { Session } from "./session.js";
export type { Tool, ToolFunction, Tools } from "./tools.js";
export type * as types from "./types.js";

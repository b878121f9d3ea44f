// What a call can throw. Code that fails in its sandbox is a result, and throws nothing.

import type * as types from "./types.js";

export class ClocheError extends Error {
  override name = "ClocheError";
}

/** The service refused the request. `code` is null if something else did, such as a proxy. */
export class ApiError extends ClocheError {
  override name = "ApiError";

  constructor(
    readonly status: number,
    readonly code: types.Error["code"] | null,
    message: string,
    readonly retryAfterSeconds: number | null,
  ) {
    super(`${message} (${status} ${code ?? "from something other than Cloche"})`);
  }
}

/** The service could not be reached, or its reply broke off. The code may have run. */
export class TransportError extends ClocheError {
  override name = "TransportError";
}

/** An artifact would have been saved outside its folder. */
export class UnsafeNameError extends ClocheError {
  override name = "UnsafeNameError";
}

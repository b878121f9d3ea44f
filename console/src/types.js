// What the console reads of the API's replies. openapi.yaml has them whole.

/**
 * @typedef {{name: string, file_id?: string | null, bytes: number, media_type?: string}} StoredFile
 * @typedef {{media_type: string, file_id?: string, text?: string}} Display
 * @typedef {{rows: string[][], count: number}} DifferingRows
 * @typedef {{columns: string[], actual: DifferingRows, expected: DifferingRows}} Difference
 * @typedef {{name: string, layer: string, passed: boolean, detail?: string | null, difference?: Difference}} Check
 * @typedef {{kind: string, source: string, detail: string}} SecurityEvent
 * @typedef {{mode: string, memory: string, landlock_abi: number, warm: boolean}} Isolation
 * @typedef {Record<string, number>} Limits
 */

/**
 * @typedef {object} Result
 * @property {string} run_id
 * @property {string | null} outcome null while it runs, and then most of the rest is absent
 * @property {string} next
 * @property {string | null} message
 * @property {number | null} exit_code
 * @property {string | null} stdout_excerpt
 * @property {string | null} stderr_excerpt
 * @property {number} stdout_bytes
 * @property {number} stderr_bytes
 * @property {boolean} truncated
 * @property {string | null} [value]
 * @property {StoredFile[]} artifacts
 * @property {{name: string, reason: string}[]} rejected_artifacts
 * @property {Display[]} displays
 * @property {Check[]} checks
 * @property {string} verified_by
 * @property {{file: string, line: number, text: string}[]} [assumptions] absent from an old record
 * @property {{artifact: string, columns: string[] | null}[]} [unchecked]
 * @property {SecurityEvent[]} security_events
 * @property {{host: string, port: number, status: string, received_bytes: number}[]} connections
 * @property {{name: string, digest: string} | null} environment
 * @property {Record<string, number>} resource_usage
 * @property {Isolation | null} isolation
 */

/**
 * @typedef {object} Setup
 * @property {string} created_at
 * @property {string} language
 * @property {string} layout
 * @property {string | null} code
 * @property {string | null} stdin
 * @property {string | null} stdin_sha256
 * @property {string[] | null} args
 * @property {object | null} expect
 * @property {(StoredFile & {alias?: string})[]} inputs
 * @property {string[]} env_names
 * @property {Limits} limits
 * @property {{allow: string[]}} network
 * @property {string[]} [packages]
 * @property {string[]} [accept]
 * @property {string[]} allowed_modules
 * @property {string | null} working_dir
 * @property {string} user
 * @property {string | null} key_id
 * @property {string} task_id
 * @property {string} [session_id]
 * @property {number} [step]
 * @property {string | null} [previous_run_id]
 * @property {object[]} [tools]
 * @property {{name: string, status: string, input?: object, output?: unknown, error?: string}[]} [tool_calls]
 * @property {boolean} content_expired
 * @typedef {Result & Setup} RunRecord
 */

/**
 * @typedef {{function: {name: string, arguments: string}}} ToolCall
 * @typedef {{role: string, content: string, tool_calls?: ToolCall[]}} Message
 * @typedef {{purpose: string, messages: Message[]}} Asking
 * @typedef {{code: string, result: Result | null, calls_before?: number}} Round
 * @typedef {{purpose: string, name: string, arguments: any, result: string}} Look
 * @typedef {{artifact: string, row: number | null, column: string}} Source
 * @typedef {{text: string, value: number | string | null, source: Source | null, checked: boolean}} Claim
 * @typedef {{inputs?: Record<string, unknown>[] | null}} Expect
 * @typedef {object} Task an old record lacks what is optional
 * @property {string} task_id
 * @property {string} status
 * @property {string} question
 * @property {string} answer
 * @property {string} verified_by
 * @property {string | null} unverified_because
 * @property {Expect | null} expect
 * @property {boolean} expect_by_model
 * @property {Record<string, unknown>[]} [model_settings]
 * @property {string | null} parent_task_id
 * @property {string} user
 * @property {string | null} context
 * @property {string | null} environment
 * @property {string} [samples]
 * @property {StoredFile[]} artifacts
 * @property {Check[]} checks
 * @property {Round[]} rounds
 * @property {(Asking & {error: string | null, tool_calls?: ToolCall[]})[]} model_calls
 * @property {StoredFile[]} inputs
 * @property {Look[]} [looks]
 * @property {Claim[]} [claims]
 * @property {string[]} [warnings]
 * @property {string[]} [unread]
 * @property {Result["assumptions"]} [assumptions]
 * @property {Result["unchecked"]} [unchecked]
 * @property {string | null} [check_script]
 * @property {string[]} [documents]
 * @property {{file: string, column: string | null, state: string}[]} [permissions]
 * @property {boolean} content_expired
 */

/**
 * @typedef {object} Sheet
 * @property {string} [name]
 * @property {number} [part]
 * @property {string | null} problem
 * @property {number} rows
 * @property {number} rows_left_out
 * @property {number | null} header_line
 * @property {{name: string, type: string, problem: string | null, written_as: string | null, date_order: string | null}[]} columns
 * @property {string[][]} sample
 * @property {string[]} warnings
 * @typedef {Sheet & {format: string, encoding: string | null, delimiter: string | null, sheets?: Sheet[]}} Table
 */

/**
 * @typedef {object} TaskSummary
 * @property {string} task_id
 * @property {string} status
 * @property {string | null} question
 * @property {string} user
 * @property {string | null} parent_task_id
 * @property {string} created_at
 */

/**
 * @typedef {object} Session
 * @property {string} session_id
 * @property {string} status
 * @property {string} language
 * @property {string} environment
 * @property {string} user
 * @property {number} steps
 * @property {string | null} last_run_id
 * @property {Limits} limits
 * @property {string} on_idle
 * @property {string} created_at
 * @property {string | null} saved_at
 * @property {string} expires_at
 */

/**
 * @typedef {object} StepFields
 * @property {number} step
 * @property {boolean} [variables_lost]
 * @property {boolean} [session_lost]
 * @property {string | null} [files_as_of]
 * @typedef {Result & StepFields & Pick<Setup, "code" | "language" | "previous_run_id">} Step
 */

/**
 * @typedef {object} Process
 * @property {string} process_id
 * @property {string} command
 * @property {string} status
 * @property {string | null} outcome
 * @property {number | null} exit_code
 * @property {string | null} message
 */

/**
 * @typedef {object} Environment
 * @property {string} name
 * @property {boolean} default
 * @property {string} [error] in place of the rest
 * @property {string | null} python
 * @property {string} digest
 * @property {Record<string, string>} packages
 * @property {Record<string, string>} npm_packages
 */

/**
 * @typedef {object} Host
 * @property {string} version
 * @property {string} tenant
 * @property {Isolation | null} isolation
 * @property {string | null} problem
 * @property {Limits} limits
 * @property {Limits} ceilings
 * @property {string[]} allowed_hosts
 * @property {number | null} storage_bytes
 * @property {Record<string, number | null>} retention
 * @property {string | null} model
 */

export {};

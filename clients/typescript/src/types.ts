// The API's requests and replies. `./dev clients` writes this file from openapi.yaml.

// prettier-ignore
export type Outcome = "ok" | "code_error" | "artifact_error" | "check_failed" | "expect_error" | "input_error" | "missing_package" | "timeout" | "out_of_memory" | "output_limit" | "disk_limit" | "process_limit" | "denied" | "cancelled" | "interrupted" | "system_error";

// prettier-ignore
export interface ListRunsQuery {
  outcome?: Outcome;
  user?: string;
  task_id?: string;
  created_after?: string;
  created_before?: string;
  search?: string;
  cursor?: string;
  limit?: number;
}

// prettier-ignore
export interface RecordedInput {
  name: string;
  /** Null until a URL is fetched. */
  bytes: number | null;
  /** Null until a URL is fetched. */
  sha256?: string | null;
  /** Null if its bytes were not kept. */
  file_id?: string | null;
  /** Its other path in the flat layout. */
  alias?: string;
}

// prettier-ignore
export interface AppliedLimits {
  wall_ms: number;
  cpu_ms: number;
  memory_bytes: number;
  processes: number;
  disk_bytes: number;
  output_bytes: number;
  excerpt_bytes: number;
  artifacts: number;
  artifact_bytes: number;
  tool_calls?: number;
  tool_wait_ms?: number;
}

// prettier-ignore
export interface RecordedNetwork {
  allow: Array<string>;
  endpoints?: Array<string>;
}

// prettier-ignore
export interface ExpectedFile {
  /** Its path within input/ or output/. */
  name: string;
  /** An extension that Cloche knows, or a media type. */
  type?: string | null;
  /** Its SQL name. */
  table?: string | null;
  columns?: Array<string> | null;
  not_empty?: Array<string> | null;
  min_rows?: number | null;
  /** From a column's name in the file to its name in the checks. */
  rename?: { [key: string]: string } | null;
  /** Each query that reads the file skips blanks, and `not_empty` is lifted. */
  skip_blanks?: boolean | null;
  sheet?: string | null;
  /** 0 if there is no header. */
  header_line?: number | null;
  encoding?: string | null;
  /** One ASCII character or `tab`. */
  delimiter?: string | null;
  decimal_mark?: "." | "," | null;
  date_order?: "dmy" | "mdy" | "ymd" | null;
  /** Rows that look like totals are data. */
  keep_totals?: boolean | null;
  /** A short last line is not cut off. */
  pad_rows?: boolean | null;
  /** The earliest year that two digits stand for. */
  pivot_year?: number | null;
  keep_lines?: Array<number> | null;
  skip_lines?: Array<number> | null;
  /** The column with no name is the first. */
  row_names?: boolean | null;
  text_columns?: Array<string> | null;
  na_values?: Array<string> | null;
}

// prettier-ignore
export interface Query {
  name?: string | null;
  /** Reads the artifacts as output.NAME. */
  actual: string;
  /** Reads the inputs as input.NAME. */
  expected: string;
  /** Absolute. A string must spell a decimal number. */
  tolerance?: number | string | null;
  /** Two empty sides pass. */
  allow_empty?: boolean | null;
  /** Sums leave out blanks and words. */
  skip_blanks?: boolean | null;
}

// prettier-ignore
export interface ExpectStdout {
  contains?: Array<string> | null;
}

// prettier-ignore
export interface ExpectVerifier {
  code: string;
  language?: "python" | "javascript" | "typescript" | "r" | "bash" | "shell" | null;
}

// prettier-ignore
export interface Expect {
  inputs?: Array<ExpectedFile> | null;
  artifacts?: Array<ExpectedFile> | null;
  queries?: Array<Query> | null;
  stdout?: ExpectStdout | null;
  /** A program that passes the result by exiting with 0. It has the inputs in input/, the artifacts in output/ and the checked code's stdout as its stdin. */
  verifier?: ExpectVerifier | null;
}

// prettier-ignore
export interface Tool {
  name: string;
  description?: string | null;
  /** A JSON Schema, against which each call's `input` is checked. */
  parameters?: { [key: string]: unknown } | null;
}

// prettier-ignore
export interface FilePolicy {
  mounts: Array<string>;
  allowed_content: Array<string>;
  forbidden_types: Array<string>;
}

// prettier-ignore
export interface Inventory {
  /** Its version. Null if there is no Python. */
  python: string | null;
  /** From name to version. */
  packages: { [key: string]: string };
  /** From name to version. */
  npm_packages: { [key: string]: string };
}

// prettier-ignore
export interface UsedEnvironment {
  name: string;
  digest: string;
}

// prettier-ignore
export interface RunningRecord {
  tenant: string;
  /** Null if no key was used. */
  key_id?: string | null;
  /** The run that this one repeats. */
  replay_of?: string | null;
  /** Only a step has this, and the fields that follow. */
  session_id?: string;
  /** Null for a process. */
  step?: number | null;
  /** The session's step before this one. */
  previous_run_id?: string | null;
  /** Its hash in the chain. Null while it runs. */
  chain_link: string | null;
  /** The code, args, stdin, expect, excerpts and messages are no longer kept. */
  content_expired: boolean;
  user: string;
  task_id: string;
  created_at: string;
  language: string;
  layout: "folders" | "flat";
  /** Null once the content has expired. */
  code: string | null;
  code_sha256: string;
  /** Its first MiB. */
  stdin: string;
  /** Null if something was piped to `cloche run`. */
  stdin_sha256?: string | null;
  args: Array<string>;
  env_names: Array<string>;
  inputs: Array<RecordedInput>;
  limits: AppliedLimits;
  network?: RecordedNetwork;
  packages?: Array<string>;
  accept?: Array<string>;
  allowed_modules?: Array<string>;
  working_dir?: string | null;
  /** Only of a run for LibreChat. */
  edits_inputs?: true;
  /** Only of a run whose tenant had a VM. */
  needs_vm?: true;
  expect?: Expect | null;
  tools?: Array<Tool>;
  /** As LibreChat's code has them. */
  tools_are_global?: boolean;
  file_policy?: FilePolicy;
  /** Left out of lists. */
  inventory?: Inventory | null;
  status: "running";
  run_id: string;
  outcome: null;
  next: null;
  finished_at: null;
  environment?: UsedEnvironment;
}

// prettier-ignore
export interface UncaughtException {
  type: string;
  message: string;
  line: number | null;
}

// prettier-ignore
export interface Artifact {
  name: string;
  file_id: string;
  bytes: number;
  media_type: string;
  sha256: string;
}

// prettier-ignore
export interface RejectedArtifact {
  name: string;
  code: "link" | "not_regular" | "bad_name" | "forbidden_type" | "too_large" | "too_many" | "program" | "sensitive" | "active_content" | "type_mismatch";
  reason: string;
}

// prettier-ignore
export interface Display {
  media_type: string;
  text?: string;
  file_id?: string;
}

// prettier-ignore
export interface DifferingRows {
  /** The first ten. */
  rows: Array<Array<string>>;
  count: number;
}

// prettier-ignore
export interface CheckDifference {
  columns: Array<string>;
  actual: DifferingRows;
  expected: DifferingRows;
}

// prettier-ignore
export interface Check {
  name: string;
  layer: "technical" | "data" | "business";
  passed: boolean;
  detail: string;
  /** Of a query whose sides differ, the rows that each has and the other lacks. */
  difference?: CheckDifference;
}

// prettier-ignore
export type VerifiedBy = "caller" | "model" | "none";

// prettier-ignore
export interface Assumption {
  file: string;
  line: number;
  text: string;
}

// prettier-ignore
export interface UncheckedArtifact {
  artifact: string;
  /** Null for the whole file. */
  columns: Array<string> | null;
}

// prettier-ignore
export interface SecurityEvent {
  kind: "network" | "filesystem" | "syscall";
  source: "kernel" | "program" | "proxy";
  detail: string;
}

// prettier-ignore
export interface Connection {
  host: string;
  port: number;
  /** Null if no name was resolved. */
  address: string | null;
  status: "connected" | "failed" | "refused";
  sent_bytes: number;
  received_bytes: number;
}

// prettier-ignore
export interface FinishedRecordAddedPackagesItem {
  /** For an npm package, npm: and its place in node_modules. */
  name: string;
  version: string;
  /** Of its wheel as sha256:HEX, or npm's integrity. */
  hash: string;
}

// prettier-ignore
export interface ResourceUsage {
  wall_ms: number;
  cpu_ms: number;
  /** For a step with a cgroup, the session's peak so far. */
  peak_memory_bytes: number;
  /** The wait for a slot, memory and a sandbox, which no limit counts. */
  queued_ms: number;
}

// prettier-ignore
export interface Isolation {
  mode: "namespaces" | "landlock" | "vm";
  /** Only with vm. Whether its guest runs without KVM. */
  emulated?: boolean;
  memory: "cgroup2" | "cgroup1" | "watchdog";
  /** 0 without Landlock. */
  landlock_abi: number;
  warm: boolean;
}

// prettier-ignore
export interface RecordedToolCall {
  id: string;
  name: string;
  input_sha256: string;
  status: "ok" | "error" | "refused" | "unanswered";
  /** An object; or its text if a secret was one of its keys or numbers. */
  input?: unknown;
  /** Any JSON. */
  output?: unknown;
  error?: string;
}

// prettier-ignore
export interface FinishedRecord {
  tenant: string;
  /** Null if no key was used. */
  key_id?: string | null;
  /** The run that this one repeats. */
  replay_of?: string | null;
  /** Only a step has this, and the fields that follow. */
  session_id?: string;
  /** Null for a process. */
  step?: number | null;
  /** The session's step before this one. */
  previous_run_id?: string | null;
  /** Its hash in the chain. Null while it runs. */
  chain_link: string | null;
  /** The code, args, stdin, expect, excerpts and messages are no longer kept. */
  content_expired: boolean;
  user: string;
  task_id: string;
  created_at: string;
  language: string;
  layout: "folders" | "flat";
  /** Null once the content has expired. */
  code: string | null;
  code_sha256: string;
  /** Its first MiB. */
  stdin: string;
  /** Null if something was piped to `cloche run`. */
  stdin_sha256?: string | null;
  args: Array<string>;
  env_names: Array<string>;
  inputs: Array<RecordedInput>;
  limits: AppliedLimits;
  network?: RecordedNetwork;
  packages?: Array<string>;
  accept?: Array<string>;
  allowed_modules?: Array<string>;
  working_dir?: string | null;
  /** Only of a run for LibreChat. */
  edits_inputs?: true;
  /** Only of a run whose tenant had a VM. */
  needs_vm?: true;
  expect?: Expect | null;
  tools?: Array<Tool>;
  /** As LibreChat's code has them. */
  tools_are_global?: boolean;
  file_policy?: FilePolicy;
  /** Left out of lists. */
  inventory?: Inventory | null;
  run_id: string;
  outcome: Outcome;
  next: "deliver" | "repair" | "ask_user" | "stop";
  /** The outcome in a sentence, for a person or a model. Even after `ok`, it names bash syntax in a `shell` script, and files that were left outside output/. */
  message: string;
  /** 128+N after signal N. Null if the code never ran. */
  exit_code: number | null;
  signal: number | null;
  /** It was stopped for wall or CPU time, even if another outcome ranks higher. */
  timed_out: boolean;
  /** Up to the moment of a kill. One over `excerpt_bytes` keeps its start and end around `[... cut ...]`. Bytes that are not UTF-8 become U+FFFD. The same holds for stderr. */
  stdout_excerpt: string;
  stderr_excerpt: string;
  stdout_bytes: number;
  stderr_bytes: number;
  /** An excerpt was cut, or the run passed `output_bytes`. */
  truncated: boolean;
  error: UncaughtException | null;
  artifacts: Array<Artifact>;
  rejected_artifacts: Array<RejectedArtifact>;
  /** What the code showed, in order; up to 50 images and 100 texts. */
  displays: Array<Display>;
  /** Those that were made, in order. Empty without `expect`. */
  checks: Array<Check>;
  verified_by: VerifiedBy;
  /** Each choice by which the reader left rows out or settled a doubt. A record has this and `unchecked` for as long as it has its content. */
  assumptions?: Array<Assumption>;
  /** What was delivered and no query read. */
  unchecked?: Array<UncheckedArtifact>;
  security_events: Array<SecurityEvent>;
  /** What was asked of the proxy. A record from an older Cloche may lack it. */
  connections?: Array<Connection>;
  /** Null or absent only in a record from an older Cloche. */
  environment?: UsedEnvironment | null;
  /** Those that it had beside its environment's. An older record lacks it. */
  added_packages?: Array<FinishedRecordAddedPackagesItem>;
  resource_usage: ResourceUsage;
  /** Null if no sandbox was made. */
  isolation: Isolation | null;
  /** The text of a final expression, cut to `excerpt_bytes`. Null for None and undefined, and in Python after a semicolon. */
  value?: string | null;
  /** Python's variables are as they were before this step. */
  rolled_back?: boolean;
  /** The session has ended, with its variables and files. */
  session_lost?: boolean;
  /** An interpreter has had to start anew over the kept files, since the last step. */
  variables_lost?: boolean;
  /** The session was cut off, and this step began with the files that were saved then. */
  files_as_of?: string | null;
  status: "finished";
  finished_at: string;
  stdout_sha256?: string;
  stderr_sha256?: string;
  tool_calls?: Array<RecordedToolCall>;
}

// prettier-ignore
export type Record = RunningRecord | FinishedRecord;

// prettier-ignore
export interface RecordPage {
  runs: Array<Record>;
  /** Null on the last page. */
  next_cursor: string | null;
}

// prettier-ignore
export interface Error {
  code: "invalid_request" | "unauthorized" | "forbidden" | "not_found" | "method_not_allowed" | "conflict" | "too_large" | "unsupported_media_type" | "range_not_satisfiable" | "queue_full" | "internal_error" | "unavailable";
  message: string;
}

// prettier-ignore
export interface ErrorReply {
  error: Error;
}

// prettier-ignore
export interface Input {
  name: string;
  text?: string | null;
  base64?: string | null;
  /** Of an upload, an artifact or a kept input. */
  file_id?: string | null;
  /** An http or https URL, whose host and redirects `network.allow` must cover. */
  url?: string | null;
}

// prettier-ignore
export interface RequestedLimits {
  /** Time on the clock. */
  wall_ms?: number | null;
  /** CPU time of all processes. */
  cpu_ms?: number | null;
  /** Includes files. */
  memory_bytes?: number | null;
  /** Includes threads. */
  processes?: number | null;
  /** All files written. */
  disk_bytes?: number | null;
  /** Both streams together. */
  output_bytes?: number | null;
  /** Each stream's excerpt. */
  excerpt_bytes?: number | null;
  /** Number of artifacts. */
  artifacts?: number | null;
  /** Each artifact's size. */
  artifact_bytes?: number | null;
  /** Calls of the caller's tools. */
  tool_calls?: number | null;
  /** All waits for those. */
  tool_wait_ms?: number | null;
}

// prettier-ignore
export interface RunRequestNetwork {
  /** What the run and its URL inputs may reach, as HOST, HOST:PORT or *.DOMAIN. With no port, 80 and 443. One that the operator has not allowed is a 403. */
  allow?: Array<unknown> | null;
  /** The operator's endpoints that the code may call, each at the URL in `$ENDPOINT_NAME`. One that the tenant has not been given is a 403. Requests use HTTP/1.1, and a streamed reply arrives line by line. A reply is decompressed before keys are redacted, and is cut off if it can't be. */
  endpoints?: Array<string> | null;
}

// prettier-ignore
export interface RunRequest {
  /** The program. One Markdown fence around all of it is removed. */
  code: string;
  /** One of these, or one that the operator has defined. /v1/host lists all. */
  language?: "python" | "javascript" | "typescript" | "r" | "bash" | "shell" | null | string;
  /** To add to the environment. One that the operator has not allowed is a 403. */
  packages?: Array<string> | null;
  /** With `source`, the scripts that it writes are artifacts. */
  accept?: Array<"source"> | null;
  inputs?: Array<Input> | null;
  stdin?: string | null;
  /** Up to 512 KiB in all. Each is under 128 KiB and has no NUL. */
  args?: Array<string> | null;
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  limits?: RequestedLimits | null;
  /** With `flat`, the working directory also has the inputs and is collected. */
  layout?: "folders" | "flat" | null;
  /** A name from /v1/environments. By default, or for `default`, the one that the operator chose. */
  environment?: string | null;
  network?: RunRequestNetwork | null;
  /** If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary. */
  allowed_modules?: Array<string> | null;
  /** A folder of the sandbox to start in, absolute or relative to /workspace. */
  working_dir?: string | null;
  /** The caller's own, which Python and JavaScript can call. Up to 1 MiB in all. Calls from threads arrive together if they are within 3 ms. The time for refused calls counts toward `wall_ms`. */
  tools?: Array<Tool> | null;
  expect?: Expect | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  user?: string | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  task_id?: string | null;
  stream?: boolean | null;
}

// prettier-ignore
export interface RunOptions {
  /** One of these, or one that the operator has defined. /v1/host lists all. */
  language?: "python" | "javascript" | "typescript" | "r" | "bash" | "shell" | null | string;
  /** To add to the environment. One that the operator has not allowed is a 403. */
  packages?: Array<string> | null;
  /** With `source`, the scripts that it writes are artifacts. */
  accept?: Array<"source"> | null;
  stdin?: string | null;
  /** Up to 512 KiB in all. Each is under 128 KiB and has no NUL. */
  args?: Array<string> | null;
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  limits?: RequestedLimits | null;
  /** With `flat`, the working directory also has the inputs and is collected. */
  layout?: "folders" | "flat" | null;
  /** A name from /v1/environments. By default, or for `default`, the one that the operator chose. */
  environment?: string | null;
  network?: RunRequestNetwork | null;
  /** If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary. */
  allowed_modules?: Array<string> | null;
  /** A folder of the sandbox to start in, absolute or relative to /workspace. */
  working_dir?: string | null;
  expect?: Expect | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  user?: string | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  task_id?: string | null;
}

// prettier-ignore
export interface RunResult {
  run_id: string;
  outcome: Outcome;
  next: "deliver" | "repair" | "ask_user" | "stop";
  /** The outcome in a sentence, for a person or a model. Even after `ok`, it names bash syntax in a `shell` script, and files that were left outside output/. */
  message: string;
  /** 128+N after signal N. Null if the code never ran. */
  exit_code: number | null;
  signal: number | null;
  /** It was stopped for wall or CPU time, even if another outcome ranks higher. */
  timed_out: boolean;
  /** Up to the moment of a kill. One over `excerpt_bytes` keeps its start and end around `[... cut ...]`. Bytes that are not UTF-8 become U+FFFD. The same holds for stderr. */
  stdout_excerpt: string;
  stderr_excerpt: string;
  stdout_bytes: number;
  stderr_bytes: number;
  /** An excerpt was cut, or the run passed `output_bytes`. */
  truncated: boolean;
  error: UncaughtException | null;
  artifacts: Array<Artifact>;
  rejected_artifacts: Array<RejectedArtifact>;
  /** What the code showed, in order; up to 50 images and 100 texts. */
  displays: Array<Display>;
  /** Those that were made, in order. Empty without `expect`. */
  checks: Array<Check>;
  verified_by: VerifiedBy;
  /** Each choice by which the reader left rows out or settled a doubt. A record has this and `unchecked` for as long as it has its content. */
  assumptions?: Array<Assumption>;
  /** What was delivered and no query read. */
  unchecked?: Array<UncheckedArtifact>;
  security_events: Array<SecurityEvent>;
  /** What was asked of the proxy. A record from an older Cloche may lack it. */
  connections?: Array<Connection>;
  /** Null or absent only in a record from an older Cloche. */
  environment?: UsedEnvironment | null;
  /** Those that it had beside its environment's. An older record lacks it. */
  added_packages?: Array<FinishedRecordAddedPackagesItem>;
  resource_usage: ResourceUsage;
  /** Null if no sandbox was made. */
  isolation: Isolation | null;
  /** Only a step has this, and the fields that follow. */
  session_id?: string;
  /** Null for a process. */
  step?: number | null;
  /** The text of a final expression, cut to `excerpt_bytes`. Null for None and undefined, and in Python after a semicolon. */
  value?: string | null;
  /** Python's variables are as they were before this step. */
  rolled_back?: boolean;
  /** The session has ended, with its variables and files. */
  session_lost?: boolean;
  /** An interpreter has had to start anew over the kept files, since the last step. */
  variables_lost?: boolean;
  /** The session was cut off, and this step began with the files that were saved then. */
  files_as_of?: string | null;
}

// prettier-ignore
export interface PendingToolCall {
  id: string;
  name: string;
  input: { [key: string]: unknown };
}

// prettier-ignore
export interface PendingToolCalls {
  run_id: string;
  outcome: "tool_calls";
  next: "call_tools";
  tool_calls: Array<PendingToolCall>;
}

// prettier-ignore
export type RunReply = RunResult | PendingToolCalls;

// prettier-ignore
export interface StartEvent {
  run_id: string;
}

// prettier-ignore
export interface RunEventStart {
  event: "start";
  data: StartEvent;
}

// prettier-ignore
export interface TextEvent {
  text: string;
}

// prettier-ignore
export interface RunEventStdout {
  event: "stdout" | "stderr";
  data: TextEvent;
}

// prettier-ignore
export interface RunEventToolCalls {
  event: "tool_calls";
  data: PendingToolCalls;
}

// prettier-ignore
export interface RunEventResult {
  event: "result";
  data: RunResult;
}

// prettier-ignore
export type RunEvent = RunEventStart | RunEventStdout | RunEventToolCalls | RunEventResult;

// prettier-ignore
export interface EndedRun {
  run_id: string;
  status: "finished";
}

// prettier-ignore
export interface ToolResult {
  id: string;
  /** Any JSON. */
  output?: unknown;
  /** Is raised in the code. */
  error?: string | null;
}

// prettier-ignore
export interface ToolResults {
  /** One for each call. */
  results: Array<ToolResult>;
}

// prettier-ignore
export interface Session {
  session_id: string;
  status: "idle" | "busy" | "paused";
  language: string;
  layout: "folders" | "flat";
  environment: string;
  user: string;
  steps: number;
  last_run_id: string | null;
  limits: AppliedLimits;
  idle_ms: number;
  lifetime_ms: number;
  created_at: string;
  on_idle: "end" | "pause";
  /** When its files last were. */
  saved_at: string | null;
  /** It was cut off, and went back to the files that were saved then. A step clears this. */
  files_as_of: string | null;
  /** When it ends or pauses, if no further call comes. */
  expires_at: string;
}

// prettier-ignore
export interface SessionList {
  sessions: Array<Session>;
}

// prettier-ignore
export interface SessionRequest {
  /** One of these, or one that the operator has defined. /v1/host lists all. */
  language?: "python" | "javascript" | "typescript" | "r" | "bash" | "shell" | null | string;
  /** To add to the environment. One that the operator has not allowed is a 403. */
  packages?: Array<string> | null;
  /** With `source`, the scripts that it writes are artifacts. */
  accept?: Array<"source"> | null;
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  limits?: RequestedLimits | null;
  /** With `flat`, the working directory also has the inputs and is collected. */
  layout?: "folders" | "flat" | null;
  /** A name from /v1/environments. By default, or for `default`, the one that the operator chose. */
  environment?: string | null;
  network?: RunRequestNetwork | null;
  /** If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary. */
  allowed_modules?: Array<string> | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  user?: string | null;
  /** By default, and at most, what the operator has set. */
  idle_ms?: number | null;
  /** By default, and at most, what the operator has set. */
  lifetime_ms?: number | null;
  /** What happens when either period is over. */
  on_idle?: "end" | "pause" | null;
}

// prettier-ignore
export interface SessionFile {
  /** From the working directory. */
  path: string;
  bytes: number;
  /** Null unless a copy was stored. */
  file_id: string | null;
}

// prettier-ignore
export interface SessionFiles {
  files: Array<SessionFile>;
}

// prettier-ignore
export interface WrittenFile {
  path: string;
  bytes: number;
}

// prettier-ignore
export interface ForkRequest {
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  /** By default, and at most, what the operator has set. */
  idle_ms?: number | null;
  /** By default, and at most, what the operator has set. */
  lifetime_ms?: number | null;
  /** What happens when either period is over. */
  on_idle?: "end" | "pause" | null;
}

// prettier-ignore
export interface Process {
  /** Also the id of its record. */
  process_id: string;
  /** As the session's code sees it. */
  pid: number;
  command: string;
  pty: boolean;
  status: "running" | "exited";
  /** After a signal, 128 and its number. */
  exit_code: number | null;
  signal: number | null;
  outcome: null | Outcome;
  message: string | null;
  started_at: string;
}

// prettier-ignore
export interface ProcessList {
  processes: Array<Process>;
}

// prettier-ignore
export interface TerminalSize {
  cols: number;
  rows: number;
}

// prettier-ignore
export interface ProcessRequest {
  /** A line for bash, or a program and its arguments. Under 128 KiB. */
  command: string | Array<string>;
  /** From the working directory. */
  cwd?: string | null;
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  /** Whether it has a terminal, which is 80 by 24 unless a size is given, and takes lines of up to 4,095 bytes. */
  pty?: boolean | null | TerminalSize;
}

// prettier-ignore
export interface ProcessOptions {
  /** From the working directory. */
  cwd?: string | null;
  /** Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL. */
  env?: { [key: string]: string } | null;
  /** Whether it has a terminal, which is 80 by 24 unless a size is given, and takes lines of up to 4,095 bytes. */
  pty?: boolean | null | TerminalSize;
}

// prettier-ignore
export interface ReadProcessQuery {
  offset?: number;
  wait_ms?: number;
}

// prettier-ignore
export interface ProcessOutput {
  /** Also the id of its record. */
  process_id: string;
  /** As the session's code sees it. */
  pid?: number;
  command?: string;
  pty?: boolean;
  status: "running" | "exited";
  /** After a signal, 128 and its number. */
  exit_code: number | null;
  signal?: number | null;
  outcome?: null | Outcome;
  message?: string | null;
  started_at?: string;
  /** Stdout and stderr, as they came. */
  output: string;
  next_offset: number;
  /** What came first from the offset on is no longer kept. */
  truncated: boolean;
}

// prettier-ignore
export interface ProcessInput {
  text?: string | null;
  /** End its stdin after the text. */
  close?: boolean | null;
  size?: null | TerminalSize;
  /** For its process group and its terminal's job. */
  signal?: "SIGHUP" | "SIGINT" | "SIGQUIT" | "SIGKILL" | "SIGUSR1" | "SIGUSR2" | "SIGTERM" | "SIGCONT" | "SIGSTOP" | null;
}

// prettier-ignore
export type TaskStatus = "running" | "delivered" | "needs_input" | "stopped" | "gave_up" | "cancelled" | "interrupted";

// prettier-ignore
export interface ListTasksQuery {
  status?: TaskStatus;
  user?: string;
  parent_task_id?: string;
  created_after?: string;
  created_before?: string;
  search?: string;
  cursor?: string;
  limit?: number;
}

// prettier-ignore
export interface TaskSummaryUsage {
  input_tokens?: number;
  output_tokens?: number;
}

// prettier-ignore
export interface TaskSummary {
  task_id: string;
  status: TaskStatus;
  /** Null once it has expired. */
  question: string | null;
  verified_by: VerifiedBy;
  user: string;
  parent_task_id: string | null;
  created_at: string;
  finished_at: string | null;
  /** Null if the task has none. */
  usage: TaskSummaryUsage | null;
}

// prettier-ignore
export interface TaskPage {
  tasks: Array<TaskSummary>;
  /** Null on the last page. */
  next_cursor: string | null;
}

// prettier-ignore
export interface TaskRequest {
  /** Up to 64 KiB. */
  question: string;
  /** Business definitions. Up to 64 KiB. */
  context?: string | null;
  inputs?: Array<Input> | null;
  expect?: Expect | null;
  limits?: RequestedLimits | null;
  /** A name from /v1/environments. By default, or for `default`, the one that the operator chose. */
  environment?: string | null;
  network?: RunRequestNetwork | null;
  max_repairs?: number | null;
  deadline_ms?: number | null;
  /** With `none`, the model is told of no values and no sample rows of the inputs. With `full`, it may see all of the data, and run code to look at it. */
  samples?: "masked" | "none" | "full" | null;
  /** How often the model may call a tool to look at the inputs. 0 offers no tools. */
  max_looks?: number | null;
  /** The inputs that the model is sent whole, whatever `samples` is. */
  documents?: Array<string> | null;
  /** Inputs of the parent task that this follow-up does not inherit. */
  drop_inputs?: Array<string> | null;
  /** An ended task of the same `user`, whose inputs, questions and code carry on. */
  parent_task_id?: string | null;
  /** With `conversation`, a follow-up has only its parent's questions, replies and last script, and the permissions for each input that it gives again by the same `file_id`. A `samples` of `none` holds until another is given. */
  inherit?: "all" | "conversation" | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  user?: string | null;
  stream?: boolean | null;
}

// prettier-ignore
export interface TaskOptions {
  /** Business definitions. Up to 64 KiB. */
  context?: string | null;
  expect?: Expect | null;
  limits?: RequestedLimits | null;
  /** A name from /v1/environments. By default, or for `default`, the one that the operator chose. */
  environment?: string | null;
  network?: RunRequestNetwork | null;
  max_repairs?: number | null;
  deadline_ms?: number | null;
  /** With `none`, the model is told of no values and no sample rows of the inputs. With `full`, it may see all of the data, and run code to look at it. */
  samples?: "masked" | "none" | "full" | null;
  /** How often the model may call a tool to look at the inputs. 0 offers no tools. */
  max_looks?: number | null;
  /** The inputs that the model is sent whole, whatever `samples` is. */
  documents?: Array<string> | null;
  /** Inputs of the parent task that this follow-up does not inherit. */
  drop_inputs?: Array<string> | null;
  /** An ended task of the same `user`, whose inputs, questions and code carry on. */
  parent_task_id?: string | null;
  /** With `conversation`, a follow-up has only its parent's questions, replies and last script, and the permissions for each input that it gives again by the same `file_id`. A `samples` of `none` holds until another is given. */
  inherit?: "all" | "conversation" | null;
  /** A label for the record, of up to 256 bytes with no control character. */
  user?: string | null;
}

// prettier-ignore
export interface ClaimSource {
  artifact: string;
  /** Null for a column's total. */
  row: number | null;
  column: string;
}

// prettier-ignore
export interface Claim {
  /** As the answer has it. */
  text: string;
  /** As its source has it. Null in a record, if it holds a secret. */
  value: number | string | null;
  /** Null unless it comes from a table among the artifacts. */
  source: ClaimSource | null;
  /** Whether a check recomputed it. */
  checked: boolean;
}

// prettier-ignore
export type CallPurpose = "reading" | "expectations" | "code" | "arbiter" | "answer";

// prettier-ignore
export interface Look {
  purpose: CallPurpose;
  name: string;
  /** A string if the model sent no JSON object or array. */
  arguments: { [key: string]: unknown } | Array<unknown> | string;
  /** As the model was sent it. */
  result: string;
}

// prettier-ignore
export interface TaskSettledItem {
  asked: string;
  reply: string;
}

// prettier-ignore
export interface Permission {
  file: string;
  /** Null for the whole file. */
  column: string | null;
  state: "asked" | "granted" | "refused";
}

// prettier-ignore
export interface TaskError {
  code: "model_error" | "system_error";
  message: string;
}

// prettier-ignore
export interface Round {
  /** How many of `model_calls` came before it. An older Cloche's record lacks it. */
  calls_before?: number;
  code: string;
  /** Null until the code has run. */
  result: RunResult | null;
}

// prettier-ignore
export interface ToolCallFunction {
  name: string;
  arguments: string;
}

// prettier-ignore
export interface ToolCall {
  id: string;
  type: "function";
  function: ToolCallFunction;
  /** What the service sent with a tool call and wants back. */
  extra_content?: unknown;
}

// prettier-ignore
export interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  tool_calls?: Array<ToolCall>;
  tool_call_id?: string;
  /** What the service sent with a tool call and wants back. */
  reasoning_content?: unknown;
  /** What the service sent with a tool call and wants back. */
  reasoning_details?: unknown;
  /** What the service sent with a tool call and wants back. */
  extra_content?: unknown;
}

// prettier-ignore
export interface TokenUsage {
  input_tokens: number;
  output_tokens: number;
}

// prettier-ignore
export interface ModelCall {
  purpose: CallPurpose;
  messages: Array<Message>;
  /** Without its reasoning. */
  reply: string | null;
  tool_calls?: Array<ToolCall>;
  usage?: TokenUsage;
  error: string | null;
  wall_ms: number;
}

// prettier-ignore
export interface Task {
  task_id: string;
  status: TaskStatus;
  /** The answer, or what went wrong. */
  answer: string;
  answer_source: "model" | "template";
  /** `none` where the last round has `model`, if there is a warning or the checks do not vouch for a figure of the answer. */
  verified_by: VerifiedBy;
  unverified_because?: string | null;
  /** The figures of the answer, in order. */
  claims?: Array<Claim>;
  /** Signs of a wrong answer. */
  warnings?: Array<string>;
  /** The inputs that neither the model nor the delivered code opened. */
  unread?: Array<string>;
  /** Those of the delivered round, and each read setting that the model chose. */
  assumptions?: Array<Assumption>;
  /** What was delivered and no query read. */
  unchecked?: Array<UncheckedArtifact>;
  looks?: Array<Look>;
  /** A second script, if the model's checks took their expected rows from one. */
  check_script?: string | null;
  /** The read settings in `expect.inputs` that the model chose. */
  model_settings?: Array<ExpectedFile>;
  /** What the user was asked earlier in the conversation, with their replies. */
  settled?: Array<TaskSettledItem>;
  /** Inherited ones included. */
  documents?: Array<string>;
  permissions?: Array<Permission>;
  error?: TaskError | null;
  /** Empty unless it was delivered. */
  artifacts: Array<Artifact>;
  expect?: Expect | null;
  /** Those of the inputs, before the first round. */
  checks?: Array<Check>;
  rounds: Array<Round>;
  model_calls?: Array<ModelCall>;
  usage?: TokenUsage;
  /** All that may quote data is no longer kept: the questions, code, checks, rounds, calls, looks, permissions and the answer, with its claims and caveats. */
  content_expired?: boolean;
  question?: string;
  earlier_questions?: Array<string>;
  /** Whether the model made the queries in `expect`. */
  expect_by_model?: boolean;
  /** The script that it inherited. */
  earlier_code?: string | null;
  context?: string | null;
  parent_task_id?: string | null;
  user?: string;
  environment?: string | null;
  samples?: "masked" | "none" | "full";
  model?: string;
  /** The stored files, which follow-ups inherit. */
  inputs?: Array<Artifact>;
  created_at?: string;
  finished_at?: string | null;
}

// prettier-ignore
export interface TaskStartEvent {
  task_id: string;
}

// prettier-ignore
export interface TaskEventStart {
  event: "start";
  data: TaskStartEvent;
}

// prettier-ignore
export interface AskingEvent {
  purpose: CallPurpose;
  messages: Array<Message>;
}

// prettier-ignore
export interface TaskEventAsking {
  event: "asking";
  data: AskingEvent;
}

// prettier-ignore
export interface TaskEventLook {
  event: "look";
  data: Look;
}

// prettier-ignore
export interface ExpectationsEvent {
  expect: Expect | null;
  unverified_because: string | null;
}

// prettier-ignore
export interface TaskEventExpectations {
  event: "expectations";
  data: ExpectationsEvent;
}

// prettier-ignore
export interface RoundEvent {
  /** How many of `model_calls` came before it. An older Cloche's record lacks it. */
  calls_before?: number;
  code: string;
  /** Null until the code has run. */
  result: RunResult | null;
  round: number;
}

// prettier-ignore
export interface TaskEventCode {
  event: "code" | "round";
  data: RoundEvent;
}

// prettier-ignore
export interface TaskEventResult {
  event: "result";
  data: Task;
}

// prettier-ignore
export type TaskEvent = TaskEventStart | TaskEventAsking | TaskEventLook | TaskEventExpectations | TaskEventCode | TaskEventResult;

// prettier-ignore
export interface EndedTask {
  task_id: string;
  status: "cancelled";
}

// prettier-ignore
export interface UploadFileQuery {
  name?: string | "";
  user?: string;
}

// prettier-ignore
export interface Upload {
  name: string;
  file_id: string;
  bytes: number;
  media_type: string;
  sha256: string;
  /** Null for never. */
  expires_at: string | null;
}

// prettier-ignore
export interface InspectFileQuery {
  rows?: number;
  view?: "typed" | "raw";
}

// prettier-ignore
export interface TableColumnsItem {
  name: string;
  type: "text" | "integer" | "decimal" | "date";
}

// prettier-ignore
export interface Table {
  file: string;
  format: string;
  rows: number;
  columns: Array<TableColumnsItem>;
  sample: Array<Array<string>>;
  warnings: Array<string>;
  /** For a file of several tables, each with the same fields, `name` and `part`. */
  sheets?: Array<{ [key: string]: unknown }>;
}

// prettier-ignore
export interface HostRetention {
  files_ms?: number | null;
  content_ms?: number | null;
  records_ms?: number | null;
}

// prettier-ignore
export interface Host {
  version: string;
  tenant: string;
  isolation: Isolation | null;
  /** Why no sandbox could be opened. */
  problem: string | null;
  limits: AppliedLimits;
  ceilings: AppliedLimits;
  allowed_hosts: Array<string>;
  endpoints?: Array<string>;
  allowed_packages?: Array<string>;
  languages?: Array<string>;
  storage_bytes: number | null;
  /** A period that is null has no end. */
  retention: HostRetention;
  model: string | null;
}

// prettier-ignore
export interface Environment {
  /** Its version. Null if there is no Python. */
  python: string | null;
  /** From name to version. */
  packages: { [key: string]: string };
  /** From name to version. */
  npm_packages: { [key: string]: string };
  name: string;
  /** Runs that name no environment get this one. */
  default: boolean;
  origin: "host" | "built" | "adopted";
  digest: string;
}

// prettier-ignore
export interface BrokenEnvironment {
  name: string;
  default: boolean;
  error: string;
}

// prettier-ignore
export interface Environments {
  environments: Array<Environment | BrokenEnvironment>;
}

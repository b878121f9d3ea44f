"""The API's requests and replies. `./dev clients` writes this file from openapi.yaml."""

# ruff: noqa: E501, I001, RUF036
# fmt: off

from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict


Outcome = Literal["ok", "code_error", "artifact_error", "check_failed", "expect_error", "input_error", "missing_package", "timeout", "out_of_memory", "output_limit", "disk_limit", "process_limit", "denied", "cancelled", "interrupted", "system_error"]


class ListRunsQuery(TypedDict):
    outcome: NotRequired[Outcome]
    user: NotRequired[str]
    task_id: NotRequired[str]
    created_after: NotRequired[str]
    created_before: NotRequired[str]
    search: NotRequired[str]
    cursor: NotRequired[str]
    limit: NotRequired[int]


class RecordedInput(TypedDict):
    name: str
    bytes: int | None
    "Null until a URL is fetched."
    sha256: NotRequired[str | None]
    "Null until a URL is fetched."
    file_id: NotRequired[str | None]
    "Null if its bytes were not kept."
    alias: NotRequired[str]
    "Its other path in the flat layout."


class AppliedLimits(TypedDict):
    wall_ms: int
    cpu_ms: int
    memory_bytes: int
    processes: int
    disk_bytes: int
    output_bytes: int
    excerpt_bytes: int
    artifacts: int
    artifact_bytes: int
    tool_calls: NotRequired[int]
    tool_wait_ms: NotRequired[int]


class RecordedNetwork(TypedDict):
    allow: list[str]
    endpoints: NotRequired[list[str]]


class ExpectedFile(TypedDict):
    name: str
    "Its path within input/ or output/."
    type: NotRequired[str | None]
    "An extension that Cloche knows, or a media type."
    table: NotRequired[str | None]
    "Its SQL name."
    columns: NotRequired[list[str] | None]
    not_empty: NotRequired[list[str] | None]
    min_rows: NotRequired[int | None]
    rename: NotRequired[dict[str, str] | None]
    "From a column's name in the file to its name in the checks."
    skip_blanks: NotRequired[bool | None]
    "Each query that reads the file skips blanks, and `not_empty` is lifted."
    sheet: NotRequired[str | None]
    header_line: NotRequired[int | None]
    "0 if there is no header."
    encoding: NotRequired[str | None]
    delimiter: NotRequired[str | None]
    "One ASCII character or `tab`."
    decimal_mark: NotRequired[Literal[".", ","] | None]
    date_order: NotRequired[Literal["dmy", "mdy", "ymd"] | None]
    keep_totals: NotRequired[bool | None]
    "Rows that look like totals are data."
    pad_rows: NotRequired[bool | None]
    "A short last line is not cut off."
    pivot_year: NotRequired[int | None]
    "The earliest year that two digits stand for."
    keep_lines: NotRequired[list[int] | None]
    skip_lines: NotRequired[list[int] | None]
    row_names: NotRequired[bool | None]
    "The column with no name is the first."
    text_columns: NotRequired[list[str] | None]
    na_values: NotRequired[list[str] | None]


class Query(TypedDict):
    name: NotRequired[str | None]
    actual: str
    "Reads the artifacts as output.NAME."
    expected: str
    "Reads the inputs as input.NAME."
    tolerance: NotRequired[float | str | None]
    "Absolute. A string must spell a decimal number."
    allow_empty: NotRequired[bool | None]
    "Two empty sides pass."
    skip_blanks: NotRequired[bool | None]
    "Sums leave out blanks and words."


class ExpectStdout(TypedDict):
    contains: NotRequired[list[str] | None]


class ExpectVerifier(TypedDict):
    code: str
    language: NotRequired[Literal["python", "javascript", "typescript", "r", "bash", "shell"] | None]


class Expect(TypedDict):
    inputs: NotRequired[list[ExpectedFile] | None]
    artifacts: NotRequired[list[ExpectedFile] | None]
    queries: NotRequired[list[Query] | None]
    stdout: NotRequired[ExpectStdout | None]
    verifier: NotRequired[ExpectVerifier | None]
    "A program that passes the result by exiting with 0. It has the inputs in input/, the artifacts in output/ and the checked code's stdout as its stdin."


class Tool(TypedDict):
    name: str
    description: NotRequired[str | None]
    parameters: NotRequired[dict[str, Any] | None]
    "A JSON Schema, against which each call's `input` is checked."


class FilePolicy(TypedDict):
    mounts: list[str]
    allowed_content: list[str]
    forbidden_types: list[str]


class Inventory(TypedDict):
    python: str | None
    "Its version. Null if there is no Python."
    packages: dict[str, str]
    "From name to version."
    npm_packages: dict[str, str]
    "From name to version."


class UsedEnvironment(TypedDict):
    name: str
    digest: str


class RunningRecord(TypedDict):
    tenant: str
    key_id: NotRequired[str | None]
    "Null if no key was used."
    replay_of: NotRequired[str | None]
    "The run that this one repeats."
    session_id: NotRequired[str]
    "Only a step has this, and the fields that follow."
    step: NotRequired[int | None]
    "Null for a process."
    previous_run_id: NotRequired[str | None]
    "The session's step before this one."
    chain_link: str | None
    "Its hash in the chain. Null while it runs."
    content_expired: bool
    "The code, args, stdin, expect, excerpts and messages are no longer kept."
    user: str
    task_id: str
    created_at: str
    language: str
    layout: Literal["folders", "flat"]
    code: str | None
    "Null once the content has expired."
    code_sha256: str
    stdin: str
    "Its first MiB."
    stdin_sha256: NotRequired[str | None]
    "Null if something was piped to `cloche run`."
    args: list[str]
    env_names: list[str]
    inputs: list[RecordedInput]
    limits: AppliedLimits
    network: NotRequired[RecordedNetwork]
    packages: NotRequired[list[str]]
    accept: NotRequired[list[str]]
    allowed_modules: NotRequired[list[str]]
    working_dir: NotRequired[str | None]
    edits_inputs: NotRequired[Literal[True]]
    "Only of a run for LibreChat."
    needs_vm: NotRequired[Literal[True]]
    "Only of a run whose tenant had a VM."
    expect: NotRequired[Expect | None]
    tools: NotRequired[list[Tool]]
    tools_are_global: NotRequired[bool]
    "As LibreChat's code has them."
    file_policy: NotRequired[FilePolicy]
    inventory: NotRequired[Inventory | None]
    "Left out of lists."
    status: Literal["running"]
    run_id: str
    outcome: None
    next: None
    finished_at: None
    environment: NotRequired[UsedEnvironment]


class UncaughtException(TypedDict):
    type: str
    message: str
    line: int | None


class Artifact(TypedDict):
    name: str
    file_id: str
    bytes: int
    media_type: str
    sha256: str


class RejectedArtifact(TypedDict):
    name: str
    code: Literal["link", "not_regular", "bad_name", "forbidden_type", "too_large", "too_many", "program", "sensitive", "active_content", "type_mismatch"]
    reason: str


class Display(TypedDict):
    media_type: str
    text: NotRequired[str]
    file_id: NotRequired[str]


class DifferingRows(TypedDict):
    rows: list[list[str]]
    "The first ten."
    count: int


class CheckDifference(TypedDict):
    columns: list[str]
    actual: DifferingRows
    expected: DifferingRows


class Check(TypedDict):
    name: str
    layer: Literal["technical", "data", "business"]
    passed: bool
    detail: str
    difference: NotRequired[CheckDifference]
    "Of a query whose sides differ, the rows that each has and the other lacks."


VerifiedBy = Literal["caller", "model", "none"]


class Assumption(TypedDict):
    file: str
    line: int
    text: str


class UncheckedArtifact(TypedDict):
    artifact: str
    columns: list[str] | None
    "Null for the whole file."


class SecurityEvent(TypedDict):
    kind: Literal["network", "filesystem", "syscall"]
    source: Literal["kernel", "program", "proxy"]
    detail: str


class Connection(TypedDict):
    host: str
    port: int
    address: str | None
    "Null if no name was resolved."
    status: Literal["connected", "failed", "refused"]
    sent_bytes: int
    received_bytes: int


class FinishedRecordAddedPackagesItem(TypedDict):
    name: str
    "For an npm package, npm: and its place in node_modules."
    version: str
    hash: str
    "Of its wheel as sha256:HEX, or npm's integrity."


class ResourceUsage(TypedDict):
    wall_ms: int
    cpu_ms: int
    peak_memory_bytes: int
    "For a step with a cgroup, the session's peak so far."
    queued_ms: int
    "The wait for a slot, memory and a sandbox, which no limit counts."


class Isolation(TypedDict):
    mode: Literal["namespaces", "landlock", "vm"]
    emulated: NotRequired[bool]
    "Only with vm. Whether its guest runs without KVM."
    memory: Literal["cgroup2", "cgroup1", "watchdog"]
    landlock_abi: int
    "0 without Landlock."
    warm: bool


class RecordedToolCall(TypedDict):
    id: str
    name: str
    input_sha256: str
    status: Literal["ok", "error", "refused", "unanswered"]
    input: NotRequired[Any]
    "An object; or its text if a secret was one of its keys or numbers."
    output: NotRequired[Any]
    "Any JSON."
    error: NotRequired[str]


class FinishedRecord(TypedDict):
    tenant: str
    key_id: NotRequired[str | None]
    "Null if no key was used."
    replay_of: NotRequired[str | None]
    "The run that this one repeats."
    session_id: NotRequired[str]
    "Only a step has this, and the fields that follow."
    step: NotRequired[int | None]
    "Null for a process."
    previous_run_id: NotRequired[str | None]
    "The session's step before this one."
    chain_link: str | None
    "Its hash in the chain. Null while it runs."
    content_expired: bool
    "The code, args, stdin, expect, excerpts and messages are no longer kept."
    user: str
    task_id: str
    created_at: str
    language: str
    layout: Literal["folders", "flat"]
    code: str | None
    "Null once the content has expired."
    code_sha256: str
    stdin: str
    "Its first MiB."
    stdin_sha256: NotRequired[str | None]
    "Null if something was piped to `cloche run`."
    args: list[str]
    env_names: list[str]
    inputs: list[RecordedInput]
    limits: AppliedLimits
    network: NotRequired[RecordedNetwork]
    packages: NotRequired[list[str]]
    accept: NotRequired[list[str]]
    allowed_modules: NotRequired[list[str]]
    working_dir: NotRequired[str | None]
    edits_inputs: NotRequired[Literal[True]]
    "Only of a run for LibreChat."
    needs_vm: NotRequired[Literal[True]]
    "Only of a run whose tenant had a VM."
    expect: NotRequired[Expect | None]
    tools: NotRequired[list[Tool]]
    tools_are_global: NotRequired[bool]
    "As LibreChat's code has them."
    file_policy: NotRequired[FilePolicy]
    inventory: NotRequired[Inventory | None]
    "Left out of lists."
    run_id: str
    outcome: Outcome
    next: Literal["deliver", "repair", "ask_user", "stop"]
    message: str
    "The outcome in a sentence, for a person or a model. Even after `ok`, it names bash syntax in a `shell` script, and files that were left outside output/."
    exit_code: int | None
    "128+N after signal N. Null if the code never ran."
    signal: int | None
    timed_out: bool
    "It was stopped for wall or CPU time, even if another outcome ranks higher."
    stdout_excerpt: str
    "Up to the moment of a kill. One over `excerpt_bytes` keeps its start and end around `[... cut ...]`. Bytes that are not UTF-8 become U+FFFD. The same holds for stderr."
    stderr_excerpt: str
    stdout_bytes: int
    stderr_bytes: int
    truncated: bool
    "An excerpt was cut, or the run passed `output_bytes`."
    error: UncaughtException | None
    artifacts: list[Artifact]
    rejected_artifacts: list[RejectedArtifact]
    displays: list[Display]
    "What the code showed, in order; up to 50 images and 100 texts."
    checks: list[Check]
    "Those that were made, in order. Empty without `expect`."
    verified_by: VerifiedBy
    assumptions: NotRequired[list[Assumption]]
    "Each choice by which the reader left rows out or settled a doubt. A record has this and `unchecked` for as long as it has its content."
    unchecked: NotRequired[list[UncheckedArtifact]]
    "What was delivered and no query read."
    security_events: list[SecurityEvent]
    connections: NotRequired[list[Connection]]
    "What was asked of the proxy. A record from an older Cloche may lack it."
    environment: NotRequired[UsedEnvironment | None]
    "Null or absent only in a record from an older Cloche."
    added_packages: NotRequired[list[FinishedRecordAddedPackagesItem]]
    "Those that it had beside its environment's. An older record lacks it."
    resource_usage: ResourceUsage
    isolation: Isolation | None
    "Null if no sandbox was made."
    value: NotRequired[str | None]
    "The text of a final expression, cut to `excerpt_bytes`. Null for None and undefined, and in Python after a semicolon."
    rolled_back: NotRequired[bool]
    "Python's variables are as they were before this step."
    session_lost: NotRequired[bool]
    "The session has ended, with its variables and files."
    variables_lost: NotRequired[bool]
    "An interpreter has had to start anew over the kept files, since the last step."
    files_as_of: NotRequired[str | None]
    "The session was cut off, and this step began with the files that were saved then."
    status: Literal["finished"]
    finished_at: str
    stdout_sha256: NotRequired[str]
    stderr_sha256: NotRequired[str]
    tool_calls: NotRequired[list[RecordedToolCall]]


Record = RunningRecord | FinishedRecord


class RecordPage(TypedDict):
    runs: list[Record]
    next_cursor: str | None
    "Null on the last page."


class Error(TypedDict):
    code: Literal["invalid_request", "unauthorized", "forbidden", "not_found", "method_not_allowed", "conflict", "too_large", "unsupported_media_type", "range_not_satisfiable", "queue_full", "internal_error", "unavailable"]
    message: str


class ErrorReply(TypedDict):
    error: Error


class Input(TypedDict):
    name: str
    text: NotRequired[str | None]
    base64: NotRequired[str | None]
    file_id: NotRequired[str | None]
    "Of an upload, an artifact or a kept input."
    url: NotRequired[str | None]
    "An http or https URL, whose host and redirects `network.allow` must cover."


class RequestedLimits(TypedDict):
    wall_ms: NotRequired[int | None]
    "Time on the clock."
    cpu_ms: NotRequired[int | None]
    "CPU time of all processes."
    memory_bytes: NotRequired[int | None]
    "Includes files."
    processes: NotRequired[int | None]
    "Includes threads."
    disk_bytes: NotRequired[int | None]
    "All files written."
    output_bytes: NotRequired[int | None]
    "Both streams together."
    excerpt_bytes: NotRequired[int | None]
    "Each stream's excerpt."
    artifacts: NotRequired[int | None]
    "Number of artifacts."
    artifact_bytes: NotRequired[int | None]
    "Each artifact's size."
    tool_calls: NotRequired[int | None]
    "Calls of the caller's tools."
    tool_wait_ms: NotRequired[int | None]
    "All waits for those."


class RunRequestNetwork(TypedDict):
    allow: NotRequired[list[Any] | None]
    "What the run and its URL inputs may reach, as HOST, HOST:PORT or *.DOMAIN. With no port, 80 and 443. One that the operator has not allowed is a 403."
    endpoints: NotRequired[list[str] | None]
    "The operator's endpoints that the code may call, each at the URL in `$ENDPOINT_NAME`. One that the tenant has not been given is a 403. Requests use HTTP/1.1, and a streamed reply arrives line by line. A reply is decompressed before keys are redacted, and is cut off if it can't be."


class RunRequest(TypedDict):
    code: str
    "The program. One Markdown fence around all of it is removed."
    language: NotRequired[Literal["python", "javascript", "typescript", "r", "bash", "shell"] | None | str]
    "One of these, or one that the operator has defined. /v1/host lists all."
    packages: NotRequired[list[str] | None]
    "To add to the environment. One that the operator has not allowed is a 403."
    accept: NotRequired[list[Literal["source"]] | None]
    "With `source`, the scripts that it writes are artifacts."
    inputs: NotRequired[list[Input] | None]
    stdin: NotRequired[str | None]
    args: NotRequired[list[str] | None]
    "Up to 512 KiB in all. Each is under 128 KiB and has no NUL."
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    limits: NotRequired[RequestedLimits | None]
    layout: NotRequired[Literal["folders", "flat"] | None]
    "With `flat`, the working directory also has the inputs and is collected."
    environment: NotRequired[str | None]
    "A name from /v1/environments. By default, or for `default`, the one that the operator chose."
    network: NotRequired[RunRequestNetwork | None]
    allowed_modules: NotRequired[list[str] | None]
    "If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary."
    working_dir: NotRequired[str | None]
    "A folder of the sandbox to start in, absolute or relative to /workspace."
    tools: NotRequired[list[Tool] | None]
    "The caller's own, which Python and JavaScript can call. Up to 1 MiB in all. Calls from threads arrive together if they are within 3 ms. The time for refused calls counts toward `wall_ms`."
    expect: NotRequired[Expect | None]
    user: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."
    task_id: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."
    stream: NotRequired[bool | None]


class RunOptions(TypedDict):
    language: NotRequired[Literal["python", "javascript", "typescript", "r", "bash", "shell"] | None | str]
    "One of these, or one that the operator has defined. /v1/host lists all."
    packages: NotRequired[list[str] | None]
    "To add to the environment. One that the operator has not allowed is a 403."
    accept: NotRequired[list[Literal["source"]] | None]
    "With `source`, the scripts that it writes are artifacts."
    stdin: NotRequired[str | None]
    args: NotRequired[list[str] | None]
    "Up to 512 KiB in all. Each is under 128 KiB and has no NUL."
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    limits: NotRequired[RequestedLimits | None]
    layout: NotRequired[Literal["folders", "flat"] | None]
    "With `flat`, the working directory also has the inputs and is collected."
    environment: NotRequired[str | None]
    "A name from /v1/environments. By default, or for `default`, the one that the operator chose."
    network: NotRequired[RunRequestNetwork | None]
    allowed_modules: NotRequired[list[str] | None]
    "If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary."
    working_dir: NotRequired[str | None]
    "A folder of the sandbox to start in, absolute or relative to /workspace."
    expect: NotRequired[Expect | None]
    user: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."
    task_id: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."


class RunResult(TypedDict):
    run_id: str
    outcome: Outcome
    next: Literal["deliver", "repair", "ask_user", "stop"]
    message: str
    "The outcome in a sentence, for a person or a model. Even after `ok`, it names bash syntax in a `shell` script, and files that were left outside output/."
    exit_code: int | None
    "128+N after signal N. Null if the code never ran."
    signal: int | None
    timed_out: bool
    "It was stopped for wall or CPU time, even if another outcome ranks higher."
    stdout_excerpt: str
    "Up to the moment of a kill. One over `excerpt_bytes` keeps its start and end around `[... cut ...]`. Bytes that are not UTF-8 become U+FFFD. The same holds for stderr."
    stderr_excerpt: str
    stdout_bytes: int
    stderr_bytes: int
    truncated: bool
    "An excerpt was cut, or the run passed `output_bytes`."
    error: UncaughtException | None
    artifacts: list[Artifact]
    rejected_artifacts: list[RejectedArtifact]
    displays: list[Display]
    "What the code showed, in order; up to 50 images and 100 texts."
    checks: list[Check]
    "Those that were made, in order. Empty without `expect`."
    verified_by: VerifiedBy
    assumptions: NotRequired[list[Assumption]]
    "Each choice by which the reader left rows out or settled a doubt. A record has this and `unchecked` for as long as it has its content."
    unchecked: NotRequired[list[UncheckedArtifact]]
    "What was delivered and no query read."
    security_events: list[SecurityEvent]
    connections: NotRequired[list[Connection]]
    "What was asked of the proxy. A record from an older Cloche may lack it."
    environment: NotRequired[UsedEnvironment | None]
    "Null or absent only in a record from an older Cloche."
    added_packages: NotRequired[list[FinishedRecordAddedPackagesItem]]
    "Those that it had beside its environment's. An older record lacks it."
    resource_usage: ResourceUsage
    isolation: Isolation | None
    "Null if no sandbox was made."
    session_id: NotRequired[str]
    "Only a step has this, and the fields that follow."
    step: NotRequired[int | None]
    "Null for a process."
    value: NotRequired[str | None]
    "The text of a final expression, cut to `excerpt_bytes`. Null for None and undefined, and in Python after a semicolon."
    rolled_back: NotRequired[bool]
    "Python's variables are as they were before this step."
    session_lost: NotRequired[bool]
    "The session has ended, with its variables and files."
    variables_lost: NotRequired[bool]
    "An interpreter has had to start anew over the kept files, since the last step."
    files_as_of: NotRequired[str | None]
    "The session was cut off, and this step began with the files that were saved then."


class PendingToolCall(TypedDict):
    id: str
    name: str
    input: dict[str, Any]


class PendingToolCalls(TypedDict):
    run_id: str
    outcome: Literal["tool_calls"]
    next: Literal["call_tools"]
    tool_calls: list[PendingToolCall]


RunReply = RunResult | PendingToolCalls


class StartEvent(TypedDict):
    run_id: str


class RunEventStart(TypedDict):
    event: Literal["start"]
    data: StartEvent


class TextEvent(TypedDict):
    text: str


class RunEventStdout(TypedDict):
    event: Literal["stdout", "stderr"]
    data: TextEvent


class RunEventToolCalls(TypedDict):
    event: Literal["tool_calls"]
    data: PendingToolCalls


class RunEventResult(TypedDict):
    event: Literal["result"]
    data: RunResult


RunEvent = RunEventStart | RunEventStdout | RunEventToolCalls | RunEventResult


class EndedRun(TypedDict):
    run_id: str
    status: Literal["finished"]


class ToolResult(TypedDict):
    id: str
    output: NotRequired[Any]
    "Any JSON."
    error: NotRequired[str | None]
    "Is raised in the code."


class ToolResults(TypedDict):
    results: list[ToolResult]
    "One for each call."


class Session(TypedDict):
    session_id: str
    status: Literal["idle", "busy", "paused"]
    language: str
    layout: Literal["folders", "flat"]
    environment: str
    user: str
    steps: int
    last_run_id: str | None
    limits: AppliedLimits
    idle_ms: int
    lifetime_ms: int
    created_at: str
    on_idle: Literal["end", "pause"]
    saved_at: str | None
    "When its files last were."
    files_as_of: str | None
    "It was cut off, and went back to the files that were saved then. A step clears this."
    expires_at: str
    "When it ends or pauses, if no further call comes."


class SessionList(TypedDict):
    sessions: list[Session]


class SessionRequest(TypedDict):
    language: NotRequired[Literal["python", "javascript", "typescript", "r", "bash", "shell"] | None | str]
    "One of these, or one that the operator has defined. /v1/host lists all."
    packages: NotRequired[list[str] | None]
    "To add to the environment. One that the operator has not allowed is a 403."
    accept: NotRequired[list[Literal["source"]] | None]
    "With `source`, the scripts that it writes are artifacts."
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    limits: NotRequired[RequestedLimits | None]
    layout: NotRequired[Literal["folders", "flat"] | None]
    "With `flat`, the working directory also has the inputs and is collected."
    environment: NotRequired[str | None]
    "A name from /v1/environments. By default, or for `default`, the one that the operator chose."
    network: NotRequired[RunRequestNetwork | None]
    allowed_modules: NotRequired[list[str] | None]
    "If not empty, the only top-level modules that Python or JavaScript code may import. A convenience, not a security boundary."
    user: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."
    idle_ms: NotRequired[int | None]
    "By default, and at most, what the operator has set."
    lifetime_ms: NotRequired[int | None]
    "By default, and at most, what the operator has set."
    on_idle: NotRequired[Literal["end", "pause"] | None]
    "What happens when either period is over."


class SessionFile(TypedDict):
    path: str
    "From the working directory."
    bytes: int
    file_id: str | None
    "Null unless a copy was stored."


class SessionFiles(TypedDict):
    files: list[SessionFile]


class WrittenFile(TypedDict):
    path: str
    bytes: int


class ForkRequest(TypedDict):
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    idle_ms: NotRequired[int | None]
    "By default, and at most, what the operator has set."
    lifetime_ms: NotRequired[int | None]
    "By default, and at most, what the operator has set."
    on_idle: NotRequired[Literal["end", "pause"] | None]
    "What happens when either period is over."


class Process(TypedDict):
    process_id: str
    "Also the id of its record."
    pid: int
    "As the session's code sees it."
    command: str
    pty: bool
    status: Literal["running", "exited"]
    exit_code: int | None
    "After a signal, 128 and its number."
    signal: int | None
    outcome: None | Outcome
    message: str | None
    started_at: str


class ProcessList(TypedDict):
    processes: list[Process]


class TerminalSize(TypedDict):
    cols: int
    rows: int


class ProcessRequest(TypedDict):
    command: str | list[str]
    "A line for bash, or a program and its arguments. Under 128 KiB."
    cwd: NotRequired[str | None]
    "From the working directory."
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    pty: NotRequired[bool | None | TerminalSize]
    "Whether it has a terminal, which is 80 by 24 unless a size is given, and takes lines of up to 4,095 bytes."


class ProcessOptions(TypedDict):
    cwd: NotRequired[str | None]
    "From the working directory."
    env: NotRequired[dict[str, str] | None]
    "Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL."
    pty: NotRequired[bool | None | TerminalSize]
    "Whether it has a terminal, which is 80 by 24 unless a size is given, and takes lines of up to 4,095 bytes."


class ReadProcessQuery(TypedDict):
    offset: NotRequired[int]
    wait_ms: NotRequired[int]


class ProcessOutput(TypedDict):
    process_id: str
    "Also the id of its record."
    pid: NotRequired[int]
    "As the session's code sees it."
    command: NotRequired[str]
    pty: NotRequired[bool]
    status: Literal["running", "exited"]
    exit_code: int | None
    "After a signal, 128 and its number."
    signal: NotRequired[int | None]
    outcome: NotRequired[None | Outcome]
    message: NotRequired[str | None]
    started_at: NotRequired[str]
    output: str
    "Stdout and stderr, as they came."
    next_offset: int
    truncated: bool
    "What came first from the offset on is no longer kept."


class ProcessInput(TypedDict):
    text: NotRequired[str | None]
    close: NotRequired[bool | None]
    "End its stdin after the text."
    size: NotRequired[None | TerminalSize]
    signal: NotRequired[Literal["SIGHUP", "SIGINT", "SIGQUIT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGTERM", "SIGCONT", "SIGSTOP"] | None]
    "For its process group and its terminal's job."


TaskStatus = Literal["running", "delivered", "needs_input", "stopped", "gave_up", "cancelled", "interrupted"]


class ListTasksQuery(TypedDict):
    status: NotRequired[TaskStatus]
    user: NotRequired[str]
    parent_task_id: NotRequired[str]
    created_after: NotRequired[str]
    created_before: NotRequired[str]
    search: NotRequired[str]
    cursor: NotRequired[str]
    limit: NotRequired[int]


class TaskSummaryUsage(TypedDict):
    input_tokens: NotRequired[int]
    output_tokens: NotRequired[int]


class TaskSummary(TypedDict):
    task_id: str
    status: TaskStatus
    question: str | None
    "Null once it has expired."
    verified_by: VerifiedBy
    user: str
    parent_task_id: str | None
    created_at: str
    finished_at: str | None
    usage: TaskSummaryUsage | None
    "Null if the task has none."


class TaskPage(TypedDict):
    tasks: list[TaskSummary]
    next_cursor: str | None
    "Null on the last page."


class TaskRequest(TypedDict):
    question: str
    "Up to 64 KiB."
    context: NotRequired[str | None]
    "Business definitions. Up to 64 KiB."
    inputs: NotRequired[list[Input] | None]
    expect: NotRequired[Expect | None]
    limits: NotRequired[RequestedLimits | None]
    environment: NotRequired[str | None]
    "A name from /v1/environments. By default, or for `default`, the one that the operator chose."
    network: NotRequired[RunRequestNetwork | None]
    max_repairs: NotRequired[int | None]
    deadline_ms: NotRequired[int | None]
    samples: NotRequired[Literal["masked", "none", "full"] | None]
    "With `none`, the model is told of no values and no sample rows of the inputs. With `full`, it may see all of the data, and run code to look at it."
    max_looks: NotRequired[int | None]
    "How often the model may call a tool to look at the inputs. 0 offers no tools."
    documents: NotRequired[list[str] | None]
    "The inputs that the model is sent whole, whatever `samples` is."
    drop_inputs: NotRequired[list[str] | None]
    "Inputs of the parent task that this follow-up does not inherit."
    parent_task_id: NotRequired[str | None]
    "An ended task of the same `user`, whose inputs, questions and code carry on."
    inherit: NotRequired[Literal["all", "conversation"] | None]
    "With `conversation`, a follow-up has only its parent's questions, replies and last script, and the permissions for each input that it gives again by the same `file_id`. A `samples` of `none` holds until another is given."
    user: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."
    stream: NotRequired[bool | None]


class TaskOptions(TypedDict):
    context: NotRequired[str | None]
    "Business definitions. Up to 64 KiB."
    expect: NotRequired[Expect | None]
    limits: NotRequired[RequestedLimits | None]
    environment: NotRequired[str | None]
    "A name from /v1/environments. By default, or for `default`, the one that the operator chose."
    network: NotRequired[RunRequestNetwork | None]
    max_repairs: NotRequired[int | None]
    deadline_ms: NotRequired[int | None]
    samples: NotRequired[Literal["masked", "none", "full"] | None]
    "With `none`, the model is told of no values and no sample rows of the inputs. With `full`, it may see all of the data, and run code to look at it."
    max_looks: NotRequired[int | None]
    "How often the model may call a tool to look at the inputs. 0 offers no tools."
    documents: NotRequired[list[str] | None]
    "The inputs that the model is sent whole, whatever `samples` is."
    drop_inputs: NotRequired[list[str] | None]
    "Inputs of the parent task that this follow-up does not inherit."
    parent_task_id: NotRequired[str | None]
    "An ended task of the same `user`, whose inputs, questions and code carry on."
    inherit: NotRequired[Literal["all", "conversation"] | None]
    "With `conversation`, a follow-up has only its parent's questions, replies and last script, and the permissions for each input that it gives again by the same `file_id`. A `samples` of `none` holds until another is given."
    user: NotRequired[str | None]
    "A label for the record, of up to 256 bytes with no control character."


class ClaimSource(TypedDict):
    artifact: str
    row: int | None
    "Null for a column's total."
    column: str


class Claim(TypedDict):
    text: str
    "As the answer has it."
    value: float | str | None
    "As its source has it. Null in a record, if it holds a secret."
    source: ClaimSource | None
    "Null unless it comes from a table among the artifacts."
    checked: bool
    "Whether a check recomputed it."


CallPurpose = Literal["reading", "expectations", "code", "arbiter", "answer"]


class Look(TypedDict):
    purpose: CallPurpose
    name: str
    arguments: dict[str, Any] | list[Any] | str
    "A string if the model sent no JSON object or array."
    result: str
    "As the model was sent it."


class TaskSettledItem(TypedDict):
    asked: str
    reply: str


class Permission(TypedDict):
    file: str
    column: str | None
    "Null for the whole file."
    state: Literal["asked", "granted", "refused"]


class TaskError(TypedDict):
    code: Literal["model_error", "system_error"]
    message: str


class Round(TypedDict):
    calls_before: NotRequired[int]
    "How many of `model_calls` came before it. An older Cloche's record lacks it."
    code: str
    result: RunResult | None
    "Null until the code has run."


class ToolCallFunction(TypedDict):
    name: str
    arguments: str


class ToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: ToolCallFunction
    extra_content: NotRequired[Any]
    "What the service sent with a tool call and wants back."


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]
    reasoning_content: NotRequired[Any]
    "What the service sent with a tool call and wants back."
    reasoning_details: NotRequired[Any]
    "What the service sent with a tool call and wants back."
    extra_content: NotRequired[Any]
    "What the service sent with a tool call and wants back."


class TokenUsage(TypedDict):
    input_tokens: int
    output_tokens: int


class ModelCall(TypedDict):
    purpose: CallPurpose
    messages: list[Message]
    reply: str | None
    "Without its reasoning."
    tool_calls: NotRequired[list[ToolCall]]
    usage: NotRequired[TokenUsage]
    error: str | None
    wall_ms: int


class Task(TypedDict):
    task_id: str
    status: TaskStatus
    answer: str
    "The answer, or what went wrong."
    answer_source: Literal["model", "template"]
    verified_by: VerifiedBy
    "`none` where the last round has `model`, if there is a warning or the checks do not vouch for a figure of the answer."
    unverified_because: NotRequired[str | None]
    claims: NotRequired[list[Claim]]
    "The figures of the answer, in order."
    warnings: NotRequired[list[str]]
    "Signs of a wrong answer."
    unread: NotRequired[list[str]]
    "The inputs that neither the model nor the delivered code opened."
    assumptions: NotRequired[list[Assumption]]
    "Those of the delivered round, and each read setting that the model chose."
    unchecked: NotRequired[list[UncheckedArtifact]]
    "What was delivered and no query read."
    looks: NotRequired[list[Look]]
    check_script: NotRequired[str | None]
    "A second script, if the model's checks took their expected rows from one."
    model_settings: NotRequired[list[ExpectedFile]]
    "The read settings in `expect.inputs` that the model chose."
    settled: NotRequired[list[TaskSettledItem]]
    "What the user was asked earlier in the conversation, with their replies."
    documents: NotRequired[list[str]]
    "Inherited ones included."
    permissions: NotRequired[list[Permission]]
    error: NotRequired[TaskError | None]
    artifacts: list[Artifact]
    "Empty unless it was delivered."
    expect: NotRequired[Expect | None]
    checks: NotRequired[list[Check]]
    "Those of the inputs, before the first round."
    rounds: list[Round]
    model_calls: NotRequired[list[ModelCall]]
    usage: NotRequired[TokenUsage]
    content_expired: NotRequired[bool]
    "All that may quote data is no longer kept: the questions, code, checks, rounds, calls, looks, permissions and the answer, with its claims and caveats."
    question: NotRequired[str]
    earlier_questions: NotRequired[list[str]]
    expect_by_model: NotRequired[bool]
    "Whether the model made the queries in `expect`."
    earlier_code: NotRequired[str | None]
    "The script that it inherited."
    context: NotRequired[str | None]
    parent_task_id: NotRequired[str | None]
    user: NotRequired[str]
    environment: NotRequired[str | None]
    samples: NotRequired[Literal["masked", "none", "full"]]
    model: NotRequired[str]
    inputs: NotRequired[list[Artifact]]
    "The stored files, which follow-ups inherit."
    created_at: NotRequired[str]
    finished_at: NotRequired[str | None]


class TaskStartEvent(TypedDict):
    task_id: str


class TaskEventStart(TypedDict):
    event: Literal["start"]
    data: TaskStartEvent


class AskingEvent(TypedDict):
    purpose: CallPurpose
    messages: list[Message]


class TaskEventAsking(TypedDict):
    event: Literal["asking"]
    data: AskingEvent


class TaskEventLook(TypedDict):
    event: Literal["look"]
    data: Look


class ExpectationsEvent(TypedDict):
    expect: Expect | None
    unverified_because: str | None


class TaskEventExpectations(TypedDict):
    event: Literal["expectations"]
    data: ExpectationsEvent


class RoundEvent(TypedDict):
    calls_before: NotRequired[int]
    "How many of `model_calls` came before it. An older Cloche's record lacks it."
    code: str
    result: RunResult | None
    "Null until the code has run."
    round: int


class TaskEventCode(TypedDict):
    event: Literal["code", "round"]
    data: RoundEvent


class TaskEventResult(TypedDict):
    event: Literal["result"]
    data: Task


TaskEvent = TaskEventStart | TaskEventAsking | TaskEventLook | TaskEventExpectations | TaskEventCode | TaskEventResult


class EndedTask(TypedDict):
    task_id: str
    status: Literal["cancelled"]


class UploadFileQuery(TypedDict):
    name: NotRequired[str | Literal[""]]
    user: NotRequired[str]


class Upload(TypedDict):
    name: str
    file_id: str
    bytes: int
    media_type: str
    sha256: str
    expires_at: str | None
    "Null for never."


class InspectFileQuery(TypedDict):
    rows: NotRequired[int]
    view: NotRequired[Literal["typed", "raw"]]


class TableColumnsItem(TypedDict):
    name: str
    type: Literal["text", "integer", "decimal", "date"]


class Table(TypedDict):
    file: str
    format: str
    rows: int
    columns: list[TableColumnsItem]
    sample: list[list[str]]
    warnings: list[str]
    sheets: NotRequired[list[dict[str, Any]]]
    "For a file of several tables, each with the same fields, `name` and `part`."


class HostRetention(TypedDict):
    files_ms: NotRequired[int | None]
    content_ms: NotRequired[int | None]
    records_ms: NotRequired[int | None]


class Host(TypedDict):
    version: str
    tenant: str
    isolation: Isolation | None
    problem: str | None
    "Why no sandbox could be opened."
    limits: AppliedLimits
    ceilings: AppliedLimits
    allowed_hosts: list[str]
    endpoints: NotRequired[list[str]]
    allowed_packages: NotRequired[list[str]]
    languages: NotRequired[list[str]]
    storage_bytes: int | None
    retention: HostRetention
    "A period that is null has no end."
    model: str | None


class Environment(TypedDict):
    python: str | None
    "Its version. Null if there is no Python."
    packages: dict[str, str]
    "From name to version."
    npm_packages: dict[str, str]
    "From name to version."
    name: str
    default: bool
    "Runs that name no environment get this one."
    origin: Literal["host", "built", "adopted"]
    digest: str


class BrokenEnvironment(TypedDict):
    name: str
    default: bool
    error: str


class Environments(TypedDict):
    environments: list[Environment | BrokenEnvironment]

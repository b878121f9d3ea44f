openapi: 3.1.0
info:
  title: Cloche
  version: 0.1.0
  description: >-
    Runs untrusted code in a kernel sandbox, checks its results, and has a model write and repair
    it. Replies may gain fields and enum values, so ignore fields that you don't know and branch on
    `next`. The wording of `message`, `reason` and `detail` may change. No key is needed until
    the operator has made the first. No integer in a body may pass 64 bits, nor a key hold a NUL.
servers:
  - url: http://127.0.0.1:5000
security:
  - bearer: []
  - apiKey: []

paths:
  /:
    get:
      operationId: getConsole
      summary: Get the console, for a browser
      security: []
      responses:
        "200":
          description: Its page.
          content:
            text/html: {}
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /console/{name}:
    get:
      operationId: getConsoleFile
      summary: Get one of the console's files
      description: Their names are no part of the interface.
      security: []
      parameters:
        - name: name
          in: path
          required: true
          schema: { type: string, pattern: "^[a-z]+\\.[a-z]+$" }
      responses:
        "200":
          description: The file.
          content:
            "*/*": {}
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /health:
    get:
      operationId: getHealth
      summary: Say whether runs can start
      security: []
      responses:
        "200":
          description: They can.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ready" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "503":
          description: They can't, and the error says why.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/NotReady" }
        default: { $ref: "#/components/responses/Other" }

  /openapi.yaml:
    get:
      operationId: getSpecification
      summary: Get this document
      security: []
      responses:
        "200":
          description: The specification.
          content:
            application/yaml: {}
        "403": { $ref: "#/components/responses/Forbidden" }
        default: { $ref: "#/components/responses/Other" }

  /metrics:
    get:
      operationId: getMetrics
      summary: Get the service's counters, for Prometheus
      responses:
        "200":
          description: The caller's tenant's figures, or for an operator those of the whole service.
          content:
            text/plain: {}
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        default: { $ref: "#/components/responses/Other" }

  /v1/runs:
    get:
      operationId: listRuns
      summary: List the tenant's records, newest first
      description: Any other argument is a 400.
      parameters:
        - name: outcome
          in: query
          schema: { $ref: "#/components/schemas/Outcome" }
        - &user
          name: user
          in: query
          schema: { $ref: "#/components/schemas/Label" }
        - name: task_id
          in: query
          schema: { $ref: "#/components/schemas/Label" }
        - &created_after
          name: created_after
          in: query
          description: &moment A date, or a time in ISO 8601. Without an offset it is in UTC.
          schema: { type: string, minLength: 10 }
        - &created_before
          name: created_before
          in: query
          description: *moment
          schema: { type: string, minLength: 10 }
        - name: search
          in: query
          description: >-
            The start of its id or its session's, a part of its user, task_id or code, or its
            outcome or language.
          schema: { $ref: "#/components/schemas/Label" }
        - &cursor
          name: cursor
          in: query
          description: The `next_cursor` of the page before.
          schema: { $ref: "#/components/schemas/Id" }
        - &limit
          name: limit
          in: query
          description: >-
            A page also ends once it holds 8 MiB of code, output or questions. With `search` or a
            date it looks through 5,000 records at most, so it may be empty and have a cursor.
          schema: { type: integer, minimum: 1, maximum: 1000, default: 50 }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RecordPage" }
        "400":
          description: An argument is wrong, and the message names it.
          content: &error
            application/json:
              schema: { $ref: "#/components/schemas/ErrorReply" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The key is run-only, the Host or Origin is foreign, or `--no-auth` is on.
          content: *error
        default: { $ref: "#/components/responses/Other" }
    post:
      operationId: createRun
      summary: Run code
      description: Answers when the run has ended. Closing the connection cancels the run.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/RunRequest" }
            example:
              language: bash
              code: sort input/names.txt > output/sorted.txt; echo done
              inputs: [{ name: names.txt, text: "pear\napple\n" }]
              limits: { wall_ms: 5000 }
      responses:
        "200":
          description: >-
            The result, whatever the program did, or the calls of a run with `tools`; as events if
            `stream` was true.
          links:
            record:
              operationId: getRun
              parameters: &its_run { id: "$response.body#/run_id" }
            cancel: { operationId: cancelRun, parameters: *its_run }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunReply" }
            text/event-stream:
              schema: { $ref: "#/components/schemas/RunEvent" }
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The Host or Origin is foreign, or the operator has not allowed a host.
          content: *error
        "404":
          description: An input's `file_id` names no file that this tenant and user may use.
          content: *error
        "413":
          description: The body is over 64 MiB, or the tenant is at its quota.
          content: *error
        "415":
          description: The Content-Type is not application/json.
          content: *error
        "429":
          description: The queue is full, or too many large requests are waiting.
          headers: &retry
            Retry-After:
              description: Seconds to wait.
              schema: { type: integer }
          content: *error
        "503":
          description: The service is draining, or can't start this run.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/runs/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getRun
      summary: Read a run's record
      responses:
        "200": { $ref: "#/components/responses/Record" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/runs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: cancelRun
      summary: Cancel a queued or running run
      description: Answers when the run has ended.
      responses:
        "200":
          description: The run's record; for a run-only key, no more than its id and status.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Record"
                  - $ref: "#/components/schemas/EndedRun"
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409":
          description: The run has ended, or belongs to another Cloche process.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/runs/{id}/tool_results:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: postToolResults
      summary: Answer the tool calls that a run or a step waits for
      description: Closing the connection cancels the run.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ToolResults" }
            example: { results: [{ id: call_1, output: 3 }] }
      responses:
        "200":
          description: Its next calls, or its result.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunReply" }
        "204":
          description: The run is streamed, and goes on there.
        "400":
          description: A result is missing or wrong. The run goes on waiting.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409":
          description: The run is not waiting. If it has ended, the message has its outcome.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions:
    get:
      operationId: listSessions
      summary: List the tenant's sessions, paused ones too
      responses:
        "200":
          description: Those in memory, and then those that are only in the store.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SessionList" }
        "400":
          description: It takes no argument.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The key is run-only, the Host or Origin is foreign, or `--no-auth` is on.
          content: *error
        default: { $ref: "#/components/responses/Other" }
    post:
      operationId: createSession
      summary: Start a session, whose steps share variables and files
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/SessionRequest" }
            example: { limits: { memory_bytes: 2147483648 }, idle_ms: 600000 }
      responses:
        "201":
          description: The session. Its sandbox is built for its first step or call.
          links:
            read:
              operationId: getSession
              parameters: &its_session { id: "$response.body#/session_id" }
            step: { operationId: createStep, parameters: *its_session }
            files: { operationId: listSessionFiles, parameters: *its_session }
            pause: { operationId: pauseSession, parameters: *its_session }
            fork: { operationId: forkSession, parameters: *its_session }
            start: { operationId: startProcess, parameters: *its_session }
            delete: { operationId: deleteSession, parameters: *its_session }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Session" }
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The Host or Origin is foreign, or the operator has not allowed a host.
          content: *error
        "429":
          description: The tenant or the service has as many sessions as it may.
          headers: *retry
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getSession
      summary: Look at a session, which does not count as using it
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Session" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }
    delete:
      operationId: deleteSession
      summary: End a session, and cancel its steps
      responses:
        "204":
          description: Its processes and its working directory are gone. Stored artifacts stay.
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/runs:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: createStep
      summary: Run code in a session
      description: >-
        As POST /v1/runs, after the session's earlier steps. Its `env` stays for later steps in
        every language, and records also redact the last 100 values that were replaced. A URL input
        that fails changes nothing. A rejected file is listed again only when it changes. In the
        flat layout, a file that the code wrote keeps its name, and a later input of that name is
        only in input/. JavaScript may use `require` and `import`, and declare a variable again with
        the same keyword. Its `process.exit()` throws, and its final promise is awaited. It does not
        wait for timers of over 10 seconds, and says on stderr when it stops waiting for callbacks.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/RunRequest" }
            example: { code: "x = 20\nx + 1" }
      responses:
        "200":
          description: The result, with a step's fields; as events if `stream` was true.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RunReply" }
            text/event-stream:
              schema: { $ref: "#/components/schemas/RunEvent" }
        "400":
          description: The request is wrong, or would change what is fixed for the session.
          content: *error
        "429":
          description: The queue is full, or too many large requests are waiting.
          headers: *retry
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/files:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listSessionFiles
      summary: List a session's working directory
      responses:
        "200":
          description: Its inputs, and then its other files by path.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/SessionFiles" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/files/{path}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - name: path
        in: path
        required: true
        description: >-
          From the working directory, in UTF-8 with no control character. It may have slashes. No
          link leads out of the sandbox.
        schema: { type: string, minLength: 1 }
    get:
      operationId: readSessionFile
      summary: Download a file of a session, also while a step is at work
      description: >-
        The reply breaks off if the file is replaced or rewritten meanwhile.
      responses:
        "200":
          description: Its bytes, as an attachment.
          content:
            application/octet-stream: {}
        "400":
          description: The path leaves the working directory, or is not that of a plain file.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }
    put:
      operationId: writeSessionFile
      summary: Write a file of up to 1 GiB, and make its folders
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: It is written.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WrittenFile" }
        "400":
          description: The path leaves the working directory, or is not that of a plain file.
          content: *error
        "413":
          description: It does not fit, and any old file is as it was.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }
    delete:
      operationId: deleteSessionFile
      summary: Remove a file, or a folder with all that it holds
      responses:
        "204":
          description: It is gone.
        "400":
          description: The path leaves the working directory, or is not that of a plain file.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/pause:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: pauseSession
      summary: Save a session's files and stop it, until the next call into it
      description: >-
        Modes, times, links, holes and dotfiles are saved, but inputs get new times. Files are
        stored in chunks of 1 MiB, once for each tenant. A pause hashes each file that was read or
        written since the last, and with Landlock all of them. A session that is saved at a shutdown
        lasts as long as it would have. After a crash of the service, a saved session is paused.
      responses:
        "200":
          description: It is paused, or was already.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Session" }
        "413":
          description: Its files would go over the tenant's storage quota. Nothing has changed.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/fork:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: forkSession
      summary: Start a session with another's files and settings
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ForkRequest" }
            example: { on_idle: pause }
      responses:
        "201":
          description: The new session.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Session" }
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "413":
          description: Its files would go over the tenant's storage quota. Nothing has changed.
          content: *error
        "429":
          description: The tenant or the service has as many sessions as it may.
          headers: *retry
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/processes:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listProcesses
      summary: List a session's processes, the oldest first
      responses:
        "200":
          description: Those that are running, and the last 64 that have exited.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ProcessList" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }
    post:
      operationId: startProcess
      summary: Start a process, which runs on between calls and beside steps
      description: >-
        During a step, it shares that step's `cpu_ms`. It is `interrupted` if the sandbox ends, or
        if a process kills the session's daemon. Its record is finished when it exits, and has the
        session's connections, security events and CPU time between steps, since the last exit. What
        orphans add after the last exit gets a record of its own.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ProcessRequest" }
            example: { command: "echo hello" }
      responses:
        "201":
          description: It has started.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Process" }
        "400":
          description: The request is wrong, or its `cwd` or its program is not there.
          content: *error
        "429":
          description: The session has as many processes or terminals as it may.
          headers: *retry
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/processes/{name}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ProcessId"
    get:
      operationId: readProcess
      summary: Read a process's output and status
      description: >-
        The latest `output_bytes` of each process are kept, and twice that for all of a session's;
        less once all sessions' output fills an eighth of the service's heap. What its orphans write
        after it has exited is dropped.
      parameters:
        - name: offset
          in: query
          description: The last reply's `next_offset`.
          schema: { type: integer, minimum: 0, maximum: 9223372036854775807, default: 0 }
        - name: wait_ms
          in: query
          description: How long to wait for more output, or for its exit.
          schema: { type: integer, minimum: 0, maximum: 600000, default: 0 }
      responses:
        "200":
          description: All that is kept of its output, from the offset on.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ProcessOutput" }
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }
    delete:
      operationId: killProcess
      summary: Kill a process, with its process group
      responses:
        "204":
          description: It has exited, or had already.
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/sessions/{id}/processes/{name}/input:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/ProcessId"
    post:
      operationId: sendProcessInput
      summary: Write to a process's stdin, resize its terminal, or signal it
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ProcessInput" }
            example: { text: "yes\n", close: true }
      responses:
        "204":
          description: It is on its way.
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "409":
          description: It has exited, or its stdin is closed.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/tasks:
    get:
      operationId: listTasks
      summary: List the tenant's tasks, newest first
      description: Any other argument is a 400.
      parameters:
        - name: status
          in: query
          schema: { $ref: "#/components/schemas/TaskStatus" }
        - *user
        - name: parent_task_id
          in: query
          schema: { $ref: "#/components/schemas/Id" }
        - *created_after
        - *created_before
        - name: search
          in: query
          description: The start of its id, a part of its user or question, or its status.
          schema: { $ref: "#/components/schemas/Label" }
        - *cursor
        - *limit
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TaskPage" }
        "400":
          description: An argument is wrong, and the message names it.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The key is run-only, the Host or Origin is foreign, or `--no-auth` is on.
          content: *error
        default: { $ref: "#/components/responses/Other" }
    post:
      operationId: createTask
      summary: Have a model answer a question with checked code
      description: Answers when the task has ended. Closing the connection cancels the task.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TaskRequest" }
            example:
              question: What is the total?
              inputs: [{ name: sales.csv, text: "item,amount\npear,1.50\nfig,2.25\n" }]
      responses:
        "200":
          description: The task, however it ended; as events if `stream` was true.
          links:
            record:
              operationId: getTask
              parameters: &its_task { id: "$response.body#/task_id" }
            cancel: { operationId: cancelTask, parameters: *its_task }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Task" }
            text/event-stream:
              schema: { $ref: "#/components/schemas/TaskEvent" }
        "400":
          description: The request is wrong, and the message names the field.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The Host or Origin is foreign, or the operator has not allowed a host.
          content: *error
        "404":
          description: The parent task or an input's file is not this user's, or is no longer kept.
          content: *error
        "409":
          description: The parent task is still running.
          content: *error
        "413":
          description: The body is over 64 MiB, or the tenant is at its quota.
          content: *error
        "415":
          description: The Content-Type is not application/json.
          content: *error
        "429":
          description: Too many tasks are under way, or too many large requests are waiting.
          headers: *retry
          content: *error
        "503":
          description: The service is draining, has no model, or can't run Python.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/tasks/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getTask
      summary: Read a task, with all that the model was sent
      responses:
        "200": { $ref: "#/components/responses/Task" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/tasks/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: cancelTask
      summary: Cancel a running task
      description: Answers when the task has ended.
      responses:
        "200":
          description: The task; for a run-only key, no more than its id and status.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Task"
                  - $ref: "#/components/schemas/EndedTask"
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409":
          description: The task has ended, or belongs to another Cloche process.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/files:
    post:
      operationId: uploadFile
      summary: Store a file of up to 1 GiB, for later runs
      description: >-
        A body of any type but multipart/form-data is the file itself. Any other argument is a 400.
      parameters:
        - name: name
          in: query
          description: Required, unless the body is a form. There it replaces the file's own name.
          schema: &upload_name
            anyOf:
              - $ref: "#/components/schemas/FileName"
              - const: ""
        - <<: *user
          description: Only this user's runs may then have the file as an input.
      requestBody:
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
          multipart/form-data:
            schema:
              type: object
              description: One file. Any field other than these is a 400.
              required: [file]
              additionalProperties: false
              properties:
                file: { type: string, format: binary }
                name: *upload_name
                user: { $ref: "#/components/schemas/Label" }
                purpose: { description: Ignored. }
      responses:
        "201":
          description: It is stored.
          links:
            download:
              operationId: getFile
              parameters: &its_file { id: "$response.body#/file_id" }
            delete: { operationId: deleteFile, parameters: *its_file }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Upload" }
        "400":
          description: The name, the user or the form is wrong.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403":
          description: The Host or Origin is foreign, or the service keeps no files.
          content: *error
        "413":
          description: The file is over 1 GiB, or does not fit the tenant's quota.
          content: *error
        "415":
          description: Its type is forbidden, or its content contradicts its extension.
          content: *error
        "503":
          description: The disk is full.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/files/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getFile
      summary: Download an upload, an artifact, a display or a kept input
      parameters:
        - name: Range
          in: header
          description: One range of bytes, as in `bytes=0-99`. Anything else is ignored.
          schema: { type: string }
        - name: If-Range
          in: header
          description: Unless this is the file's ETag, Range is ignored.
          schema: { type: string }
      responses:
        "200":
          description: Its bytes, with its `media_type` as the Content-Type.
          headers: &download
            Content-Disposition:
              description: "`attachment`, with the last part of the file's name."
              required: true
              schema: { type: string }
            Accept-Ranges:
              required: true
              schema: { type: string, const: bytes }
            ETag:
              description: Its SHA-256, in quotes.
              required: true
              schema: { type: string }
          content:
            "*/*": {}
        "206":
          description: The range that was asked for.
          headers:
            <<: *download
            Content-Range: &range
              required: true
              schema: { type: string }
          content:
            "*/*": {}
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "416":
          description: The range starts past the file's end.
          headers:
            Content-Range: *range
          content: *error
        default: { $ref: "#/components/responses/Other" }
    delete:
      operationId: deleteFile
      summary: Remove a file from the disk
      responses:
        "204":
          description: It is gone. Records keep its name and hash.
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/files/{id}/table:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: inspectFile
      summary: Read a stored file as a table, as checks would
      description: It is parsed in a sandbox, and waits in the queue as a run does, but leaves no record.
      parameters:
        - name: rows
          in: query
          description: How many to put in `sample`, which also ends at 20,000 cells.
          schema: { type: integer, minimum: 0, maximum: 1000, default: 5 }
        - name: view
          in: query
          description: >-
            With `raw`, each sheet is one table of text with no header, which has every row, also
            titles, totals and empty ones.
          schema: { type: string, enum: [typed, raw], default: typed }
      responses:
        "200":
          description: Its main table, as `cloche inspect --json` prints it.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Table" }
        "400":
          description: An argument is unknown or out of range.
          content: *error
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "415":
          description: No table can be read from it, and the error says why.
          content: *error
        default: { $ref: "#/components/responses/Other" }

  /v1/host:
    get:
      operationId: getHost
      summary: Say what holds for the caller's runs
      description: It has a sandbox opened, and so waits in the queue as a run does.
      responses:
        "200":
          description: The layers that are in force, and the tenant's settings.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Host" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        default: { $ref: "#/components/responses/Other" }

  /v1/environments:
    get:
      operationId: listEnvironments
      summary: List the environments and their packages
      responses:
        "200":
          description: Those that a request can name.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Environments" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        default: { $ref: "#/components/responses/Other" }

  /mcp:
    post:
      operationId: mcp
      summary: Answer one message of the Model Context Protocol
      description: >-
        The protocol's own specification has the messages and their headers. A stream of events
        ends with the response, and closes the connection. A cancellation that comes after the
        response is ignored. A session ends if the response that started it could not be sent.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object }
            example: { jsonrpc: "2.0", id: 1, method: tools/list }
      responses:
        "200":
          description: >-
            The response to a request, with a result or an error. For a `tools/call` with a
            `progressToken`, if Accept allows it, events: the progress, and then the response. A
            request that was cancelled gets a stream of events that has no response.
          content:
            application/json: &rpc
              schema: { type: object, required: [jsonrpc] }
            text/event-stream:
              schema:
                type: object
                required: [event, data]
                properties:
                  event: { enum: [message] }
                  data:
                    contentMediaType: application/json
                    contentSchema: { type: object, required: [jsonrpc] }
        "202":
          description: A notification has been heard.
        "400":
          description: The message, its version or its headers are wrong.
          content: { application/json: *rpc }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404":
          description: There is no such method in version 2026-07-28.
          content: { application/json: *rpc }
        default: { $ref: "#/components/responses/Other" }

  /execute:
    post:
      operationId: echoExecute
      summary: Run Python, as ECHO's worker 1.x does
      parameters:
        - name: X-OpenWebUI-User-Id
          in: header
          description: The record's `user`.
          schema: { type: string, maxLength: 256 }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/EchoRequest" }
            example: { code: print(6 * 7), timeout: 5 }
      responses:
        "200":
          description: How the run went, or what is wrong with the request.
          content: &echo
            application/json:
              schema: { $ref: "#/components/schemas/EchoReply" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "429":
          description: The queue is full, or (as an ErrorReply) too many large requests are waiting.
          headers: *retry
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/EchoReply"
                  - $ref: "#/components/schemas/ErrorReply"
        "503":
          description: The service is draining, or can't start this run.
          content: *echo
        default: { $ref: "#/components/responses/Other" }

  /v1/execute:
    post:
      operationId: flytoExecute
      summary: Run a sandbox module, as flyto-core 2.28 does
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/FlytoRequest" }
            example:
              module_id: sandbox.execute_shell
              params: { command: echo $N, timeout: 5, working_dir: /tmp, env: { "N": 1 } }
      responses:
        "200":
          description: How the run went, or what is wrong with the module or its parameters.
          content: &flyto
            application/json:
              schema: { $ref: "#/components/schemas/FlytoReply" }
        "400":
          description: The body is not a JSON object.
          content: *flyto
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "429":
          description: The queue is full, or (as an ErrorReply) too many large requests are waiting.
          headers: *retry
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/FlytoReply"
                  - $ref: "#/components/schemas/ErrorReply"
        "503":
          description: The service is draining, or can't start this run.
          content: *flyto
        default: { $ref: "#/components/responses/Other" }

  /v1/modules:
    get:
      operationId: flytoListModules
      summary: List flyto's sandbox modules
      parameters:
        - name: category
          in: query
          description: Answer with this category alone. The only one is `sandbox`.
          schema: { type: string }
      responses:
        "200":
          description: All categories, or the one that was asked for.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/FlytoCategories"
                  - $ref: "#/components/schemas/FlytoCategory"
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/FlytoNotFound" }
        default: { $ref: "#/components/responses/Other" }

  /v1/modules/{name}:
    parameters:
      - name: name
        in: path
        required: true
        schema: { $ref: "#/components/schemas/FlytoModuleId" }
    get:
      operationId: flytoGetModule
      summary: Describe one of flyto's sandbox modules
      responses:
        "200":
          description: Its parameters, its output and an example.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FlytoModuleDetail" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/FlytoNotFound" }
        default: { $ref: "#/components/responses/Other" }

  /librechat/v1/exec:
    post:
      operationId: librechatExec
      summary: Run code among the files that it names, as LibreChat's code API does
      security: &librechat [{ librechatJwt: [] }, { bearer: [] }, { apiKey: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/LibreChatRequest" }
            example: { lang: py, code: "open('/mnt/data/answer.txt', 'w').write('42')" }
      responses:
        "200":
          description: The program ran, however it ended.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/LibreChatResult" }
        "400": &librechat_error { $ref: "#/components/responses/LibreChatError" }
        "401": *librechat_error
        "403": *librechat_error
        default: *librechat_error

  /librechat/v1/exec/programmatic:
    post:
      operationId: librechatExecProgrammatic
      summary: Run code that calls LibreChat's tools, or give it their results
      security: *librechat
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/LibreChatProgram"
                - $ref: "#/components/schemas/LibreChatToolResults"
            example: { code: "print(await get_price(item='tea'))", tools: [{ name: get-price }] }
      responses:
        "200":
          description: The program is waiting for tools, or has ended.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/LibreChatToolCalls"
                  - $ref: "#/components/schemas/LibreChatResult"
        "400": *librechat_error
        "401": *librechat_error
        "403": *librechat_error
        "404": *librechat_error
        default: *librechat_error

  /librechat/v1/upload:
    post:
      operationId: librechatUpload
      summary: Store files as one storage session, all or none
      security: *librechat
      requestBody: &librechat_form
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                kind: &librechat_kind { type: string, enum: [user, agent, skill, ""], default: user }
                id: { type: string, description: Of the agent or the skill. }
                version: { type: string, description: Of the skill. }
                read_only: { type: string, description: "With true, no run's change is kept." }
                file:
                  description: Up to 200 parts. A part's filename may have folders.
                  type: string
                  format: binary
      responses:
        "200": &librechat_uploaded
          description: They are stored.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/LibreChatUpload" }
        "400": *librechat_error
        "401": *librechat_error
        "413": *librechat_error
        "415": *librechat_error
        default: *librechat_error

  /librechat/v1/upload/batch:
    post:
      operationId: librechatUploadBatch
      summary: The same, but store the others if a file's name or content is refused
      security: *librechat
      requestBody: *librechat_form
      responses:
        "200": *librechat_uploaded
        "400":
          description: The form is wrong, or every file was refused.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/LibreChatUpload"
                  - $ref: "#/components/schemas/LibreChatError"
        "401": *librechat_error
        default: *librechat_error

  /librechat/v1/download/{id}/{name}:
    parameters: &librechat_file
      - &librechat_session
        name: id
        in: path
        required: true
        description: The storage session.
        schema: { type: string, pattern: "^[0-9a-f]{32}$" }
      - name: name
        in: path
        required: true
        description: The file's id.
        schema: { type: string, pattern: "^[0-9a-f]{32}$" }
      - &librechat_owner_kind { name: kind, in: query, schema: *librechat_kind }
      - &librechat_owner_id { name: id, in: query, schema: { type: string } }
      - &librechat_owner_version { name: version, in: query, schema: { type: string } }
    get:
      operationId: librechatDownload
      summary: Download a file of a storage session
      security: *librechat
      responses:
        "200":
          description: Its bytes.
          content:
            "*/*": {}
        "401": *librechat_error
        "404": *librechat_error
        default: *librechat_error

  /librechat/v1/files/{id}:
    get:
      operationId: librechatListFiles
      summary: List a storage session's files
      security: *librechat
      parameters:
        - *librechat_session
        - *librechat_owner_kind
        - *librechat_owner_id
        - *librechat_owner_version
        - name: detail
          in: query
          schema: { type: string, enum: [simple, summary, full, normalized, ""], default: simple }
      responses:
        "200":
          description: With `simple`, each is only its `name`.
          content:
            application/json:
              schema:
                type: array
                items:
                  oneOf:
                    - type: string
                    - $ref: "#/components/schemas/LibreChatMetadata"
        "401": *librechat_error
        "404": *librechat_error
        default: *librechat_error

  /librechat/v1/files/{id}/{name}:
    parameters: *librechat_file
    delete:
      operationId: librechatDeleteFile
      summary: Delete a file of a storage session
      security: *librechat
      responses: &librechat_deleted
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  message: { const: success }
                  session_id: { type: string }
                  fileId: { type: string }
        "401": *librechat_error
        "404": *librechat_error
        default: *librechat_error

  /librechat/v1/sessions/{id}/objects/{name}:
    parameters: *librechat_file
    get:
      operationId: librechatDescribeFile
      summary: Get a file's metadata
      security: *librechat
      responses:
        "200":
          description: It is still kept.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/LibreChatMetadata" }
        "401": *librechat_error
        "404": *librechat_error
        default: *librechat_error
    delete:
      operationId: librechatDeleteObject
      summary: Delete it, as older versions of LibreChat ask
      security: *librechat
      responses: *librechat_deleted

  /v1/sandbox/run:
    post:
      operationId: difyRun
      summary: Run a node's code, as Dify's sandbox does
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/DifyRequest" }
            example: { language: python3, code: print(6 * 7), enable_network: true }
      responses:
        "200":
          description: The program ran, however it ended.
          content: &dify
            application/json:
              schema: { $ref: "#/components/schemas/DifyReply" }
        "400":
          description: The request is wrong.
          content: *dify
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "503":
          description: The queue is full, the service is draining, or it can't start this run.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/DifyReply"
                  - $ref: "#/components/schemas/ErrorReply"
        default: { $ref: "#/components/responses/Other" }

  /v1/sandbox/dependencies:
    get:
      operationId: difyListDependencies
      summary: List the installed packages, as Dify's sandbox does
      parameters:
        - name: language
          in: query
          required: true
          schema: { $ref: "#/components/schemas/DifyLanguage" }
      responses:
        "200":
          description: Those of the service's environment.
          content: *dify
        "400":
          description: The language is wrong.
          content: *dify
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "503":
          description: The environment can't be used.
          content: *dify
        default: { $ref: "#/components/responses/Other" }

  /open-terminal/api/config:
    get:
      operationId: openTerminalConfig
      summary: Say which features there are
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalConfig" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/openapi.json:
    get:
      operationId: openTerminalTools
      summary: Describe the model's tools, and their arguments
      security: []
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { type: object }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/system:
    get:
      operationId: openTerminalPrompt
      summary: Tell the model about the sandbox
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalPrompt" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/execute:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalExecute
      summary: Start a command
      parameters:
        - { name: wait, in: query, schema: { type: number, minimum: 0, maximum: 300 } }
        - { name: tail, in: query, schema: { type: integer, minimum: 0 } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalExecution" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalCommand" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }
    get:
      operationId: openTerminalListCommands
      summary: List the chat's commands
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/OpenTerminalCommand" } }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/execute/{name}:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
      - $ref: "#/components/parameters/ProcessId"
    delete:
      operationId: openTerminalKill
      summary: Stop a command
      parameters:
        - { name: force, in: query, schema: { type: boolean } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalStatus" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/execute/{name}/status:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
      - $ref: "#/components/parameters/ProcessId"
    get:
      operationId: openTerminalPoll
      summary: Get a command's status and output
      parameters:
        - { name: wait, in: query, schema: { type: number, minimum: 0, maximum: 300 } }
        - { name: offset, in: query, schema: { type: integer, minimum: 0 } }
        - { name: tail, in: query, schema: { type: integer, minimum: 0 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalCommand" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/execute/{name}/input:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
      - $ref: "#/components/parameters/ProcessId"
    post:
      operationId: openTerminalSendInput
      summary: Type into a command's terminal
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalInput" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalStatus" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/cwd:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalGetFolder
      summary: Get the chat's folder
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFolder" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }
    post:
      operationId: openTerminalSetFolder
      summary: Set the chat's folder
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalPath" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFolder" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/list:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalList
      summary: List a folder
      parameters:
        - { name: directory, in: query, schema: { type: string } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalListing" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/display:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalDisplay
      summary: Say whether there is a file to show
      parameters:
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/read:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalRead
      summary: Read a text, a document or an image
      parameters:
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: start_line, in: query, schema: { type: integer, minimum: 0 } }
        - { name: end_line, in: query, schema: { type: integer, minimum: 0 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
            "image/*": {}
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/view:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalView
      summary: Download a file
      parameters:
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200":
          description: Done.
          content:
            "*/*": {}
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/serve/{path}:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
      - { name: path, in: path, required: true, schema: { type: string, minLength: 1 } }
    get:
      operationId: openTerminalServe
      summary: Get a file by its absolute path, and HTML as a sandboxed page
      responses:
        "200":
          description: Done.
          content:
            "*/*": {}
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/write:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalWrite
      summary: Write a text file
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalWrite" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/replace:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalReplace
      summary: Replace parts of a file
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalEdit" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/upload:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalUpload
      summary: Upload one file
      parameters:
        - { name: directory, in: query, schema: { type: string } }
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: { type: string, format: binary }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/mkdir:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalMakeFolder
      summary: Make a folder
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalPath" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/move:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalMove
      summary: Move a file or a folder to a free name
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalMove" }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalMove" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/delete:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    delete:
      operationId: openTerminalDelete
      summary: Delete a file or a folder
      parameters:
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFile" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/archive:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    post:
      operationId: openTerminalArchive
      summary: Download files and folders as one ZIP archive
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OpenTerminalArchive" }
      responses:
        "200":
          description: Done.
          content:
            "application/zip": {}
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/grep:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalGrep
      summary: Search files' text, with the further arguments of the tool grep_search
      parameters:
        - { name: query, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: path, in: query, schema: { type: string } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFindings" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/glob:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalGlob
      summary: Search files' names, with the further arguments of the tool glob_search
      parameters:
        - { name: pattern, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: path, in: query, schema: { type: string } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalFindings" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/files/matches:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalMatch
      summary: Search both, for the file browser
      parameters:
        - { name: query, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: path, in: query, schema: { type: string } }
        - { name: show_hidden, in: query, schema: { type: boolean } }
        - { name: offset, in: query, schema: { type: integer, minimum: 0 } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalMatches" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/skills:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalListSkills
      summary: List the skills in the home folder
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/OpenTerminalSkill" } }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /open-terminal/skills/read:
    parameters:
      - $ref: "#/components/parameters/OpenTerminalUser"
      - $ref: "#/components/parameters/OpenTerminalChat"
    get:
      operationId: openTerminalReadSkill
      summary: Read a skill
      parameters:
        - { name: name, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200":
          description: Done.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/OpenTerminalSkill" }
        "401": { $ref: "#/components/responses/OpenTerminalRefusal" }
        default: { $ref: "#/components/responses/OpenTerminalRefusal" }

  /run_code:
    post:
      operationId: fusionRunCode
      summary: Run a program, as SandboxFusion does
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/FusionRequest" }
            example: { language: python, code: print(input()), stdin: "42", run_timeout: 5 }
      responses:
        "200":
          description: How the run went.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FusionReply" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "422":
          description: The request is wrong.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FusionRefusal" }
        "504":
          description: The run can't be taken now. Try again.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/FusionRefusal"
                  - $ref: "#/components/schemas/ErrorReply"
        default: { $ref: "#/components/responses/Other" }

  /v1/ping:
    get:
      operationId: fusionPing
      summary: Answer SandboxFusion's ping
      responses:
        "200":
          description: The service is there.
          content:
            application/json:
              schema: { type: string, const: pong }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        default: { $ref: "#/components/responses/Other" }

components:
  securitySchemes:
    librechatJwt: { type: http, scheme: bearer, bearerFormat: JWT }
    bearer:
      type: http
      scheme: bearer
      description: A key from `cloche keys create`.
    apiKey:
      type: apiKey
      in: header
      name: X-API-Key
      description: The same key.

  parameters:
    Id:
      name: id
      in: path
      required: true
      schema: { $ref: "#/components/schemas/Id" }
    OpenTerminalUser:
      name: X-User-Id
      in: header
      required: true
      description: Whose workspace it is. One is made for a user who has none.
      schema: { type: string, minLength: 1, maxLength: 256 }
    OpenTerminalChat:
      name: X-Session-Id
      in: header
      description: The chat, which has its own current folder and commands.
      schema: { type: string, maxLength: 256 }
    ProcessId:
      name: name
      in: path
      required: true
      description: The `process_id`.
      schema: { $ref: "#/components/schemas/Id" }

  responses:
    LibreChatError:
      description: It is refused. Another's file is answered as one that is not there.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/LibreChatError" }
    Record:
      description: The run's record.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Record" }
    Task:
      description: The task as it stands.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Task" }
    Unauthorized:
      description: The key is missing, wrong or revoked.
      headers:
        WWW-Authenticate:
          required: true
          schema: { type: string, const: Bearer }
      content: *error
    Forbidden:
      description: >-
        A run-only key asked for a record, or to delete a file that it did not store; or, without
        keys, the Host or Origin is foreign or the caller's user can't be told.
      content: *error
    NotFound:
      description: The tenant has nothing with this id, or it has expired.
      content: *error
    OpenTerminalRefusal:
      description: Any error, with the status that it has on Cloche's own routes.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/OpenTerminalError" }
    FlytoNotFound:
      description: There is no such module or category.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/FlytoError" }
    Other:
      description: Any other error.
      content: *error

  schemas:
    Id:
      type: string
      description: 128 random bits.
      pattern: "^[0-9a-f]{32}$"
    Sha256:
      type: string
      pattern: "^[0-9a-f]{64}$"
    Count:
      type: integer
      minimum: 0
    OptionalText:
      type: [string, "null"]
      pattern: &no_nul '^[^\x00]*$'
    Label:
      type: string
      description: Up to 256 bytes, with no control character.
      maxLength: 256
      pattern: &printable '^[^\x00-\x1f\x7f-\x9f]*$'
    FileName:
      type: string
      description: >-
        A relative path with no control character and no empty, "." or ".." part. At most 1024 bytes
        and 32 parts, of 255 bytes each.
      minLength: 1
      maxLength: 1024
      pattern: '^(\.?[^/.\x00-\x1f\x7f-\x9f]|\.\.[^/\x00-\x1f\x7f-\x9f])[^/\x00-\x1f\x7f-\x9f]*(/(\.?[^/.\x00-\x1f\x7f-\x9f]|\.\.[^/\x00-\x1f\x7f-\x9f])[^/\x00-\x1f\x7f-\x9f]*){0,31}$'
    Outcome:
      type: string
      description: >-
        `out_of_memory` is a kill at the run's limit, or an allocation that its interpreter was
        refused. `timeout` is for wall or CPU time. `disk_limit` and `process_limit` need the run to
        have reached the limit, and to have failed or said so on stderr. These slips are a
        `code_error`, and no denial or input error: reading an input from the wrong directory or by
        another Unicode form of its name; changing an input in /mnt/data; importing an input that is
        not on `sys.path`; writing to a missing or read-only directory other than input/; failing to
        open a path outside the sandbox's directories, unless the call is known to be a read; and
        `DATA_ERROR:` followed only by a quoted name, which is how a caught KeyError prints.
      enum:
        - ok
        - code_error
        - artifact_error
        - check_failed
        - expect_error
        - input_error
        - missing_package
        - timeout
        - out_of_memory
        - output_limit
        - disk_limit
        - process_limit
        - denied
        - cancelled
        - interrupted
        - system_error

    RunRequest:
      type: object
      description: A field that is null counts as absent.
      required: [code]
      additionalProperties: false
      if: { required: [language], properties: { language: { enum: [r, bash, shell] } } }
      then: { properties: { allowed_modules: { maxItems: 0 }, tools: { maxItems: 0 } } }
      properties:
        code:
          type: string
          description: The program. One Markdown fence around all of it is removed.
        language: &run_language
          description: One of these, or one that the operator has defined. /v1/host lists all.
          anyOf:
            - enum: [python, javascript, typescript, r, bash, shell, null]
            - { type: string, pattern: "^[A-Za-z0-9_-]+$" }
          default: python
        packages: &packages
          type: [array, "null"]
          description: To add to the environment. One that the operator has not allowed is a 403.
          maxItems: 100
          items: { type: string, maxLength: 256, examples: ["humanize>=4", "npm:lodash@4"] }
        accept: &accept
          type: [array, "null"]
          description: With `source`, the scripts that it writes are artifacts.
          items: { type: string, enum: [source] }
        inputs: &inputs
          type: [array, "null"]
          maxItems: 10000
          items: { $ref: "#/components/schemas/Input" }
        stdin:
          type: [string, "null"]
        args:
          type: [array, "null"]
          description: Up to 512 KiB in all. Each is under 128 KiB and has no NUL.
          maxItems: 4096
          items: &c_string { type: string, pattern: *no_nul }
        env: &env
          type: [object, "null"]
          description: Up to 512 KiB in all. Each NAME=VALUE is under 128 KiB and has no NUL.
          maxProperties: 4096
          propertyNames: { pattern: '^[^=\x00]+$' }
          additionalProperties: *c_string
        limits: { $ref: "#/components/schemas/RequestedLimits" }
        layout: &layout
          type: [string, "null"]
          description: With `flat`, the working directory also has the inputs and is collected.
          enum: [folders, flat, null]
          default: folders
        environment: &environment
          type: [string, "null"]
          description: >-
            A name from /v1/environments. By default, or for `default`, the one that the operator
            chose.
          pattern: "^[A-Za-z0-9][A-Za-z0-9._-]*$"
          maxLength: 64
        network: &network
          type: [object, "null"]
          additionalProperties: false
          properties:
            allow:
              type: [array, "null"]
              description: >-
                What the run and its URL inputs may reach, as HOST, HOST:PORT or *.DOMAIN. With no
                port, 80 and 443. One that the operator has not allowed is a 403.
              maxItems: 256
              items:
                type: string
                anyOf:
                  - pattern: '^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*\.?(:[0-9]{1,5})?$'
                  - pattern: '^\[[0-9A-Fa-f:.]+\](:[0-9]{1,5})?$'
                  - format: ipv6
                    pattern: "^[0-9A-Fa-f:.]+$"
            endpoints:
              type: [array, "null"]
              description: >-
                The operator's endpoints that the code may call, each at the URL in
                `$ENDPOINT_NAME`. One that the tenant has not been given is a 403. Requests use
                HTTP/1.1, and a streamed reply arrives line by line. A reply is decompressed before
                keys are redacted, and is cut off if it can't be.
              uniqueItems: true
              items: { type: string }
        allowed_modules: &allowed_modules
          type: [array, "null"]
          description: >-
            If not empty, the only top-level modules that Python or JavaScript code may import. A
            convenience, not a security boundary.
          items: { type: string, pattern: '^[^, \x00]+$' }
        working_dir:
          type: [string, "null"]
          description: A folder of the sandbox to start in, absolute or relative to /workspace.
          maxLength: 256
          pattern: *printable
        tools:
          type: [array, "null"]
          description: >-
            The caller's own, which Python and JavaScript can call. Up to 1 MiB in all. Calls from
            threads arrive together if they are within 3 ms. The time for refused calls counts
            toward `wall_ms`.
          maxItems: 512
          items: { $ref: "#/components/schemas/Tool" }
        expect: { $ref: "#/components/schemas/Expect" }
        user: &label
          type: [string, "null"]
          description: A label for the record, of up to 256 bytes with no control character.
          maxLength: 256
          pattern: *printable
        task_id: *label
        stream:
          type: [boolean, "null"]
          default: false

    SessionRequest:
      type: object
      description: What its steps inherit. A field that is null counts as absent.
      additionalProperties: false
      properties:
        language: *run_language
        packages: *packages
        accept: *accept
        env: *env
        limits: { $ref: "#/components/schemas/RequestedLimits" }
        layout: *layout
        environment: *environment
        network: *network
        allowed_modules: *allowed_modules
        user: *label
        idle_ms: &period
          type: [integer, "null"]
          description: By default, and at most, what the operator has set.
          minimum: 100
        lifetime_ms: *period
        on_idle: &on_idle
          type: [string, "null"]
          description: What happens when either period is over.
          enum: [end, pause, null]

    ForkRequest:
      type: object
      description: What is to differ from the source.
      additionalProperties: false
      properties:
        env: *env
        idle_ms: *period
        lifetime_ms: *period
        on_idle: *on_idle

    Session:
      type: object
      required:
        - session_id
        - status
        - language
        - layout
        - environment
        - user
        - steps
        - last_run_id
        - limits
        - idle_ms
        - lifetime_ms
        - on_idle
        - created_at
        - saved_at
        - files_as_of
        - expires_at
      properties:
        session_id: { $ref: "#/components/schemas/Id" }
        status: { type: string, enum: [idle, busy, paused] }
        language: { type: string }
        layout: { type: string, enum: [folders, flat] }
        environment: { type: string }
        user: { type: string }
        steps: { $ref: "#/components/schemas/Count" }
        last_run_id: { type: [string, "null"] }
        limits: { $ref: "#/components/schemas/AppliedLimits" }
        idle_ms: { $ref: "#/components/schemas/Count" }
        lifetime_ms: { $ref: "#/components/schemas/Count" }
        created_at: { type: string, format: date-time }
        on_idle: { type: string, enum: [end, pause] }
        saved_at: { type: [string, "null"], format: date-time, description: When its files last were. }
        files_as_of:
          type: [string, "null"]
          format: date-time
          description: It was cut off, and went back to the files that were saved then. A step clears this.
        expires_at:
          type: string
          format: date-time
          description: When it ends or pauses, if no further call comes.

    SessionList:
      type: object
      required: [sessions]
      properties:
        sessions:
          type: array
          items: { $ref: "#/components/schemas/Session" }

    SessionFiles:
      type: object
      required: [files]
      properties:
        files:
          type: array
          items: { $ref: "#/components/schemas/SessionFile" }

    SessionFile:
      type: object
      required: [path, bytes, file_id]
      properties:
        path: { type: string, description: From the working directory. }
        bytes: { $ref: "#/components/schemas/Count" }
        file_id: { type: [string, "null"], description: Null unless a copy was stored. }

    WrittenFile:
      type: object
      required: [path, bytes]
      properties:
        path: { type: string }
        bytes: { $ref: "#/components/schemas/Count" }

    ProcessRequest:
      type: object
      required: [command]
      additionalProperties: false
      properties:
        command:
          description: A line for bash, or a program and its arguments. Under 128 KiB.
          oneOf:
            - { type: string, minLength: 1, pattern: '^[^\x00]*$' }
            - { type: array, minItems: 1, items: { type: string, pattern: '^[^\x00]*$' } }
        cwd: { type: [string, "null"], description: From the working directory. }
        env: *env
        pty:
          description: >-
            Whether it has a terminal, which is 80 by 24 unless a size is given, and takes lines of
            up to 4,095 bytes.
          oneOf:
            - { type: [boolean, "null"] }
            - { $ref: "#/components/schemas/TerminalSize" }

    TerminalSize:
      type: object
      required: [cols, rows]
      additionalProperties: false
      properties:
        cols: &extent { type: integer, minimum: 1, maximum: 65535 }
        rows: *extent

    ProcessInput:
      type: object
      additionalProperties: false
      properties:
        text: { type: [string, "null"] }
        close: { type: [boolean, "null"], description: End its stdin after the text. }
        size:
          oneOf:
            - { type: "null" }
            - { $ref: "#/components/schemas/TerminalSize" }
        signal:
          type: [string, "null"]
          description: For its process group and its terminal's job.
          enum: [SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGUSR1, SIGUSR2, SIGTERM, SIGCONT, SIGSTOP, null]

    Process:
      type: object
      required: [process_id, pid, command, pty, status, exit_code, signal, outcome, message, started_at]
      properties: &process
        process_id: { $ref: "#/components/schemas/Id", description: Also the id of its record. }
        pid: { type: integer, description: As the session's code sees it. }
        command: { type: string }
        pty: { type: boolean }
        status: { type: string, enum: [running, exited] }
        exit_code: { type: [integer, "null"], description: "After a signal, 128 and its number." }
        signal: { type: [integer, "null"] }
        outcome:
          oneOf:
            - { type: "null" }
            - { $ref: "#/components/schemas/Outcome" }
        message: { type: [string, "null"] }
        started_at: { type: string, format: date-time }

    ProcessOutput:
      type: object
      required: [process_id, status, exit_code, output, next_offset, truncated]
      properties:
        <<: *process
        output: { type: string, description: "Stdout and stderr, as they came." }
        next_offset: { $ref: "#/components/schemas/Count" }
        truncated: { type: boolean, description: What came first from the offset on is no longer kept. }

    ProcessList:
      type: object
      required: [processes]
      properties:
        processes:
          type: array
          items: { $ref: "#/components/schemas/Process" }

    Input:
      type: object
      description: A file of input/. Its name is unique in the request, and is no other's directory.
      required: [name]
      oneOf:
        - { required: [text], properties: { text: { type: string } } }
        - { required: [base64], properties: { base64: { type: string } } }
        - { required: [file_id], properties: { file_id: { type: string } } }
        - { required: [url], properties: { url: { type: string } } }
      additionalProperties: false
      properties:
        name: { $ref: "#/components/schemas/FileName" }
        text: { type: [string, "null"] }
        base64:
          type: [string, "null"]
          contentEncoding: base64
          pattern: "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$"
        file_id:
          type: [string, "null"]
          description: Of an upload, an artifact or a kept input.
        url:
          type: [string, "null"]
          description: An http or https URL, whose host and redirects `network.allow` must cover.
          pattern: '^[Hh][Tt][Tt][Pp][Ss]?://[^\x00-\x1f\x7f-\x9f]*$'
          maxLength: 8192

    Expect:
      type: [object, "null"]
      description: |-
        What must be true of the inputs and the result. Up to 1 MiB.

        An artifact is read as its inputs were, as to the order of dates and the like. If it can
        still be read in two ways, the queries decide: a row called Total is data if they expect
        that row.

        Each figure of an artifact's totals row must be its column's sum, to two decimals or as many
        as it shows, or what a query gives without its GROUP BY. A percentage, or a column with a
        word such as avg, rate or price in its name, may also have the mean of its rows, and is
        exempt if no query gives its overall figure.
      additionalProperties: false
      properties:
        inputs: &expected_files
          type: [array, "null"]
          maxItems: 1000
          items: { $ref: "#/components/schemas/ExpectedFile" }
        artifacts: *expected_files
        queries:
          type: [array, "null"]
          maxItems: 100
          items: { $ref: "#/components/schemas/Query" }
        stdout:
          type: [object, "null"]
          additionalProperties: false
          properties:
            contains: &strings
              type: [array, "null"]
              items: *c_string
        verifier:
          type: [object, "null"]
          description: >-
            A program that passes the result by exiting with 0. It has the inputs in input/, the
            artifacts in output/ and the checked code's stdout as its stdin.
          required: [code]
          additionalProperties: false
          properties:
            code: { type: string, pattern: '[^ \t\n\v\f\r]' }
            language:
              type: [string, "null"]
              enum: [python, javascript, typescript, r, bash, shell, null]
              default: python

    ExpectedFile:
      type: object
      description: |-
        `columns` are required in any order and case, and the file may have more. `not_empty`
        columns may have no blank cell; among numbers or dates, N/A and the like are blank.
        `min_rows` counts data rows. `rename` does not change what the code sees, and fails if the
        file lacks a name or two columns would share one. Without `sheet`, the entry applies to the
        only sheet that has a table, or else to the one with all its columns.

        A file with an unknown extension is a table once its entry gives `table`, `columns`,
        `not_empty`, `min_rows`, `delimiter`, `header_line` or a table's `type`. Without such an
        entry, a file that is not plain text, JSON or XLSX is read only if a query names it, and
        yields that name to a file that is.
      required: [name]
      additionalProperties: false
      properties:
        name:
          $ref: "#/components/schemas/FileName"
          description: Its path within input/ or output/.
        type:
          $ref: "#/components/schemas/OptionalText"
          description: An extension that Cloche knows, or a media type.
        table: { type: [string, "null"], minLength: 1, pattern: *no_nul, description: Its SQL name. }
        columns: *strings
        not_empty: *strings
        min_rows: { type: [integer, "null"], minimum: 0 }
        rename:
          type: [object, "null"]
          description: From a column's name in the file to its name in the checks.
          propertyNames: { pattern: *no_nul }
          additionalProperties: { type: string, minLength: 1, pattern: *no_nul }
        skip_blanks:
          type: [boolean, "null"]
          description: Each query that reads the file skips blanks, and `not_empty` is lifted.
        sheet: { $ref: "#/components/schemas/OptionalText" }
        header_line: { type: [integer, "null"], minimum: 0, description: 0 if there is no header. }
        encoding: { $ref: "#/components/schemas/OptionalText" }
        delimiter:
          type: [string, "null"]
          description: One ASCII character or `tab`.
          pattern: '^([\x01-\x09\x0b\x0c\x0e-\x21\x23-\x7f]|tab|\\t)$'
        decimal_mark: { type: [string, "null"], enum: [".", ",", null] }
        date_order: { type: [string, "null"], enum: [dmy, mdy, ymd, null] }
        keep_totals: { type: [boolean, "null"], description: Rows that look like totals are data. }
        pad_rows: { type: [boolean, "null"], description: A short last line is not cut off. }
        pivot_year:
          type: [integer, "null"]
          minimum: 1000
          maximum: 9900
          description: The earliest year that two digits stand for.
        keep_lines: &lines
          type: [array, "null"]
          items: { type: integer, minimum: 0 }
        skip_lines: *lines
        row_names: { type: [boolean, "null"], description: The column with no name is the first. }
        text_columns: *strings
        na_values: { type: [array, "null"], items: *c_string, maxItems: 100 }

    Query:
      type: object
      description: |-
        Two SELECT statements, of up to 64 KiB each, that must give the same rows. The default
        `name` is "query 1" and so on. A side that has only NULL counts as empty.

        Floating-point values, which include cells with all the digits of a double, are compared to
        12 significant digits, and variances and regressions to 8. A double's noise is ignored:
        3.3000000000000003 is 3.3. A 0 matches no other number, unless ten cells of its column show
        that all were rounded at that decimal. round() may take a half either way, while
        decimal_round() rounds halves away from zero. The sum of no numbers may be 0.

        Between the sides, NULL equals a blank, TRUE equals "true" and 1, a time of 00:00:00 equals
        its date, and times with zones are instants.

        Within a statement, `<` and `a = b` skip a blank, `x != ''` leaves it out, ORDER BY puts it
        last, and `||` and length() take it for empty text. USING and NATURAL join a blank among
        words to another, as pandas does.
      required: [actual, expected]
      additionalProperties: false
      properties:
        name: { $ref: "#/components/schemas/OptionalText" }
        actual: { type: string, pattern: *no_nul, description: Reads the artifacts as output.NAME. }
        expected: { type: string, pattern: *no_nul, description: Reads the inputs as input.NAME. }
        tolerance:
          type: [number, string, "null"]
          description: Absolute. A string must spell a decimal number.
          minimum: 0
        allow_empty: { type: [boolean, "null"], description: Two empty sides pass. }
        skip_blanks: { type: [boolean, "null"], description: Sums leave out blanks and words. }

    RequestedLimits:
      type: [object, "null"]
      description: The operator sets each limit's default and ceiling. Above a ceiling is a 400.
      additionalProperties: false
      properties:
        wall_ms: { type: [integer, "null"], minimum: 1, description: Time on the clock. }
        cpu_ms: { type: [integer, "null"], minimum: 1, description: CPU time of all processes. }
        memory_bytes: { type: [integer, "null"], minimum: 1048576, description: Includes files. }
        processes: { type: [integer, "null"], minimum: 1, description: Includes threads. }
        disk_bytes: { type: [integer, "null"], minimum: 1, description: All files written. }
        output_bytes: { type: [integer, "null"], minimum: 1, description: Both streams together. }
        excerpt_bytes: { type: [integer, "null"], minimum: 0, description: Each stream's excerpt. }
        artifacts: { type: [integer, "null"], minimum: 0, description: Number of artifacts. }
        artifact_bytes: { type: [integer, "null"], minimum: 0, description: Each artifact's size. }
        tool_calls: { type: [integer, "null"], minimum: 0, description: Calls of the caller's tools. }
        tool_wait_ms: { type: [integer, "null"], minimum: 1, description: All waits for those. }

    Tool:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string, pattern: "^(?![-._]{2})[-._A-Za-z0-9]{1,128}$" }
        description: { type: [string, "null"] }
        parameters:
          type: [object, "null"]
          description: A JSON Schema, against which each call's `input` is checked.
          additionalProperties: true

    RunReply:
      oneOf:
        - $ref: "#/components/schemas/RunResult"
        - $ref: "#/components/schemas/PendingToolCalls"

    PendingToolCalls:
      type: object
      required: [run_id, outcome, next, tool_calls]
      properties:
        run_id: { $ref: "#/components/schemas/Id" }
        outcome: { type: string, const: tool_calls }
        next: { type: string, const: call_tools }
        tool_calls:
          type: array
          items: { $ref: "#/components/schemas/PendingToolCall" }

    PendingToolCall:
      type: object
      required: [id, name, input]
      properties:
        id: { type: string }
        name: { type: string }
        input: { type: object, additionalProperties: true }

    ToolResults:
      type: object
      required: [results]
      additionalProperties: false
      properties:
        results:
          type: array
          description: One for each call.
          items: { $ref: "#/components/schemas/ToolResult" }

    ToolResult:
      type: object
      required: [id]
      additionalProperties: false
      description: It has either `output` or `error`.
      properties:
        id: { type: string }
        output: { description: Any JSON. }
        error: { type: [string, "null"], description: Is raised in the code. }

    RecordedToolCall:
      type: object
      description: Lists and records whose content has expired have only the required fields.
      required: [id, name, input_sha256, status]
      properties:
        id: { type: string }
        name: { type: string }
        input_sha256: { $ref: "#/components/schemas/Sha256" }
        status: { type: string, enum: [ok, error, refused, unanswered] }
        input: { description: An object; or its text if a secret was one of its keys or numbers. }
        output: { description: Any JSON. }
        error: { type: string }

    RunResult:
      type: object
      required:
        - run_id
        - outcome
        - next
        - message
        - exit_code
        - signal
        - timed_out
        - stdout_excerpt
        - stderr_excerpt
        - stdout_bytes
        - stderr_bytes
        - truncated
        - error
        - artifacts
        - rejected_artifacts
        - displays
        - checks
        - verified_by
        - security_events
        - resource_usage
        - isolation
      properties:
        run_id: { $ref: "#/components/schemas/Id" }
        outcome: { $ref: "#/components/schemas/Outcome" }
        next:
          type: string
          enum: [deliver, repair, ask_user, stop]
        message:
          type: string
          description: >-
            The outcome in a sentence, for a person or a model. Even after `ok`, it names bash
            syntax in a `shell` script, and files that were left outside output/.
        exit_code:
          type: [integer, "null"]
          description: 128+N after signal N. Null if the code never ran.
        signal:
          type: [integer, "null"]
        timed_out:
          type: boolean
          description: It was stopped for wall or CPU time, even if another outcome ranks higher.
        stdout_excerpt:
          type: string
          description: >-
            Up to the moment of a kill. One over `excerpt_bytes` keeps its start and end around
            `[... cut ...]`. Bytes that are not UTF-8 become U+FFFD. The same holds for stderr.
        stderr_excerpt: { type: string }
        stdout_bytes: { $ref: "#/components/schemas/Count" }
        stderr_bytes: { $ref: "#/components/schemas/Count" }
        truncated:
          type: boolean
          description: An excerpt was cut, or the run passed `output_bytes`.
        error:
          oneOf:
            - $ref: "#/components/schemas/UncaughtException"
            - type: "null"
        artifacts:
          type: array
          items: { $ref: "#/components/schemas/Artifact" }
        rejected_artifacts:
          type: array
          items: { $ref: "#/components/schemas/RejectedArtifact" }
        displays:
          type: array
          description: What the code showed, in order; up to 50 images and 100 texts.
          maxItems: 150
          items: { $ref: "#/components/schemas/Display" }
        checks:
          type: array
          description: Those that were made, in order. Empty without `expect`.
          items: { $ref: "#/components/schemas/Check" }
        verified_by: { $ref: "#/components/schemas/VerifiedBy" }
        assumptions:
          type: array
          description: >-
            Each choice by which the reader left rows out or settled a doubt. A record has this and
            `unchecked` for as long as it has its content.
          items: { $ref: "#/components/schemas/Assumption" }
        unchecked: &unchecked
          type: array
          description: What was delivered and no query read.
          items: { $ref: "#/components/schemas/UncheckedArtifact" }
        security_events:
          type: array
          items: { $ref: "#/components/schemas/SecurityEvent" }
        connections:
          type: array
          description: What was asked of the proxy. A record from an older Cloche may lack it.
          items: { $ref: "#/components/schemas/Connection" }
        environment:
          description: Null or absent only in a record from an older Cloche.
          oneOf:
            - $ref: "#/components/schemas/UsedEnvironment"
            - type: "null"
        added_packages:
          type: array
          description: Those that it had beside its environment's. An older record lacks it.
          items:
            type: object
            required: [name, version, hash]
            properties:
              name: { type: string, description: "For an npm package, npm: and its place in node_modules." }
              version: { type: string }
              hash: { type: string, description: "Of its wheel as sha256:HEX, or npm's integrity." }
        resource_usage: { $ref: "#/components/schemas/ResourceUsage" }
        isolation:
          description: Null if no sandbox was made.
          oneOf:
            - $ref: "#/components/schemas/Isolation"
            - type: "null"
        session_id: &session_id
          description: Only a step has this, and the fields that follow.
          $ref: "#/components/schemas/Id"
        step: &step { type: [integer, "null"], minimum: 1, description: Null for a process. }
        value:
          type: [string, "null"]
          description: >-
            The text of a final expression, cut to `excerpt_bytes`. Null for None and undefined, and
            in Python after a semicolon.
        rolled_back:
          type: boolean
          description: Python's variables are as they were before this step.
        session_lost:
          type: boolean
          description: The session has ended, with its variables and files.
        variables_lost:
          type: boolean
          description: An interpreter has had to start anew over the kept files, since the last step.
        files_as_of:
          type: [string, "null"]
          format: date-time
          description: The session was cut off, and this step began with the files that were saved then.

    Assumption:
      type: object
      description: >-
        In a table that a check read, a row that the reader left out, an ambiguity that it resolved
        or on which no result depends, or a count of skipped blanks. Past 20 rows of a table, the
        rest are only counted. An artifact's `file` starts with `output/`.
      required: [file, line, text]
      properties:
        file: { type: string }
        line: { $ref: "#/components/schemas/Count" }
        text: { type: string }

    UncheckedArtifact:
      type: object
      required: [artifact, columns]
      properties:
        artifact: { type: string }
        columns:
          type: [array, "null"]
          items: { type: string }
          description: Null for the whole file.

    Check:
      type: object
      description: >-
        The `technical` layer has the code's exit, and whether each artifact is there, accepted, not
        empty and of its type. `data` has the entries of inputs and tables, totals and queries.
        `business` has `stdout` and the verifier.
      required: [name, layer, passed, detail]
      properties:
        name: { type: string }
        layer: { type: string, enum: [technical, data, business] }
        passed: { type: boolean }
        detail: { type: string }
        difference:
          type: object
          description: Of a query whose sides differ, the rows that each has and the other lacks.
          required: [columns, actual, expected]
          properties:
            columns: { type: array, items: { type: string } }
            actual: { $ref: "#/components/schemas/DifferingRows" }
            expected: { $ref: "#/components/schemas/DifferingRows" }

    DifferingRows:
      type: object
      required: [rows, count]
      properties:
        rows:
          type: array
          description: The first ten.
          items: { type: array, items: { type: string } }
        count: { $ref: "#/components/schemas/Count" }

    VerifiedBy:
      type: string
      description: Whose queries or verifier the result passed.
      enum: [caller, model, none]

    UncaughtException:
      type: object
      required: [type, message, line]
      properties:
        type: { type: string }
        message: { type: string }
        line: { type: [integer, "null"], minimum: 1 }

    Artifact:
      type: object
      required: [name, file_id, bytes, media_type, sha256]
      properties:
        name: { type: string }
        file_id: { $ref: "#/components/schemas/Id" }
        bytes: { $ref: "#/components/schemas/Count" }
        media_type: { type: string }
        sha256: { $ref: "#/components/schemas/Sha256" }

    Upload:
      type: object
      allOf:
        - $ref: "#/components/schemas/Artifact"
      required: [expires_at]
      properties:
        expires_at: { type: [string, "null"], format: date-time, description: Null for never. }

    Display:
      type: object
      description: >-
        An image has a `file_id`, and any other display has `text`. A matplotlib figure is a PNG and
        is then closed, and a Plotly figure is application/vnd.plotly.v1+json. Any other object
        gives the first of `_repr_png_`, `_repr_jpeg_`, `_repr_html_`, `_repr_svg_`,
        `_repr_markdown_`, `_repr_latex_` and `_repr_json_`, or of those forms in
        `_repr_mimebundle_` (not in JavaScript), or else text/plain. `value` counts toward the
        texts' `output_bytes`. A text beyond the limits, or of a forbidden type, is listed in
        `rejected_artifacts`. A record keeps 16 KiB of each, or none of a rich text if a value of
        `env` has a character that HTML or JSON might escape.
      required: [media_type]
      oneOf: [{ required: [file_id] }, { required: [text] }]
      properties:
        media_type: { type: string }
        text: { type: string }
        file_id: { $ref: "#/components/schemas/Id" }

    RejectedArtifact:
      type: object
      required: [name, code, reason]
      properties:
        name: { type: string }
        code:
          type: string
          enum:
            - link
            - not_regular
            - bad_name
            - forbidden_type
            - too_large
            - too_many
            - program
            - sensitive
            - active_content
            - type_mismatch
        reason: { type: string }

    SecurityEvent:
      type: object
      required: [kind, source, detail]
      properties:
        kind: { type: string, enum: [network, filesystem, syscall] }
        source: { type: string, enum: [kernel, program, proxy] }
        detail: { type: string }

    Connection:
      type: object
      description: >-
        One attempt. A call to an endpoint has its real host. It is `failed` if the name did not
        resolve or nothing answered, and `refused` if the host, port, address or an endpoint's path
        or method is not allowed, or a limit on bytes or connections was passed.
      required: [host, port, address, status, sent_bytes, received_bytes]
      properties:
        host: { type: string }
        port: { type: integer, minimum: 1, maximum: 65535 }
        address: { type: [string, "null"], description: Null if no name was resolved. }
        status: { type: string, enum: [connected, failed, refused] }
        sent_bytes: { $ref: "#/components/schemas/Count" }
        received_bytes: { $ref: "#/components/schemas/Count" }

    UsedEnvironment:
      type: object
      required: [name, digest]
      properties:
        name: { type: string }
        digest: { $ref: "#/components/schemas/Sha256" }

    ResourceUsage:
      type: object
      required: [wall_ms, cpu_ms, peak_memory_bytes, queued_ms]
      properties:
        wall_ms: { $ref: "#/components/schemas/Count" }
        cpu_ms: { $ref: "#/components/schemas/Count" }
        peak_memory_bytes:
          $ref: "#/components/schemas/Count"
          description: For a step with a cgroup, the session's peak so far.
        queued_ms:
          $ref: "#/components/schemas/Count"
          description: The wait for a slot, memory and a sandbox, which no limit counts.

    Isolation:
      type: object
      required: [mode, memory, landlock_abi, warm]
      properties:
        mode: { type: string, enum: [namespaces, landlock, vm] }
        emulated: { type: boolean, description: Only with vm. Whether its guest runs without KVM. }
        memory: { type: string, enum: [cgroup2, cgroup1, watchdog] }
        landlock_abi: { type: integer, minimum: 0, description: 0 without Landlock. }
        warm: { type: boolean }

    RunEvent:
      type: object
      description: >-
        One server-sent event, with a line of JSON as its data. `start` is the first and `result`
        the last. Comment lines keep a quiet connection open.
      required: [event, data]
      oneOf:
        - properties:
            event: { enum: [start] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/StartEvent" }
        - properties:
            event: { enum: [stdout, stderr] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/TextEvent" }
        - properties:
            event: { enum: [tool_calls] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/PendingToolCalls" }
        - properties:
            event: { enum: [result] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/RunResult" }

    StartEvent:
      type: object
      required: [run_id]
      properties:
        run_id: { $ref: "#/components/schemas/Id" }

    TextEvent:
      type: object
      required: [text]
      properties:
        text: { type: string }

    Record:
      description: |-
        Values of the run's variables are replaced with `[redacted]`. So is each line of a value
        that has four letters or digits, and the first 12 bytes of a value or line. So are a value's
        forms in Python's repr, JSON, Node's inspect, shell quoting, URLs and HTML, also nested, and
        in base64 if it has 6 bytes. In output and messages, so are any 16 bytes of it, and 4 of
        either end where the text was cut. In the request's own text, anything but a whole,
        unescaped value becomes `[redacted]<part>`. An input that holds a value or one of its lines
        is not stored.

        `running` includes queued. Times are in UTC. Expired content also includes the error's
        `message`, the checks' `detail` and `difference`, `assumptions`, `unchecked`, and a step's
        `value` and text displays.
      oneOf:
        - $ref: "#/components/schemas/RunningRecord"
        - $ref: "#/components/schemas/FinishedRecord"

    RecordPage:
      type: object
      required: [runs, next_cursor]
      properties:
        runs:
          type: array
          items: { $ref: "#/components/schemas/Record" }
        next_cursor: { type: [string, "null"], description: Null on the last page. }

    TaskStatus:
      type: string
      description: A task is `interrupted` if Cloche died while it ran.
      enum: [running, delivered, needs_input, stopped, gave_up, cancelled, interrupted]

    TaskPage:
      type: object
      required: [tasks, next_cursor]
      properties:
        tasks:
          type: array
          items: { $ref: "#/components/schemas/TaskSummary" }
        next_cursor: { type: [string, "null"], description: Null on the last page. }

    TaskSummary:
      type: object
      required:
        [task_id, status, question, verified_by, user, parent_task_id, created_at, finished_at, usage]
      properties:
        task_id: { $ref: "#/components/schemas/Id" }
        status: { $ref: "#/components/schemas/TaskStatus" }
        question: { type: [string, "null"], description: Null once it has expired. }
        verified_by: { $ref: "#/components/schemas/VerifiedBy" }
        user: { type: string }
        parent_task_id: { type: [string, "null"] }
        created_at: { type: string, format: date-time }
        finished_at: { type: [string, "null"], format: date-time }
        usage:
          type: [object, "null"]
          description: Null if the task has none.
          properties:
            input_tokens: { $ref: "#/components/schemas/Count" }
            output_tokens: { $ref: "#/components/schemas/Count" }

    EndedRun:
      type: object
      required: [run_id, status]
      properties:
        run_id: { $ref: "#/components/schemas/Id" }
        status: { type: string, const: finished }

    EndedTask:
      type: object
      required: [task_id, status]
      properties:
        task_id: { $ref: "#/components/schemas/Id" }
        status: { type: string, const: cancelled }

    RunningRecord:
      type: object
      allOf:
        - $ref: "#/components/schemas/RunSetup"
      required: [status, run_id, outcome, next, finished_at]
      properties:
        status: { type: string, const: running }
        run_id: { $ref: "#/components/schemas/Id" }
        outcome: { type: "null" }
        next: { type: "null" }
        finished_at: { type: "null" }
        environment: { $ref: "#/components/schemas/UsedEnvironment" }

    FinishedRecord:
      type: object
      allOf:
        - $ref: "#/components/schemas/RunSetup"
        - $ref: "#/components/schemas/RunResult"
      required: [status, finished_at]
      properties:
        status: { type: string, const: finished }
        finished_at: { type: string, format: date-time }
        stdout_sha256: { $ref: "#/components/schemas/Sha256" }
        stderr_sha256: { $ref: "#/components/schemas/Sha256" }
        tool_calls:
          type: array
          items: { $ref: "#/components/schemas/RecordedToolCall" }

    RunSetup:
      type: object
      description: >-
        A record from an older Cloche may lack the fields that are not required. `code` is without
        its Markdown fence, `limits` are as applied, and an input's URL is not recorded. The hashes
        of stdin, stdout and stderr are of the whole streams. A step's `inputs` are those that it
        added. A session's process has a `step` of null. With `edits_inputs`, the run started in
        /mnt/data among copies of its inputs.
      required:
        - tenant
        - user
        - task_id
        - created_at
        - language
        - layout
        - code
        - code_sha256
        - args
        - env_names
        - inputs
        - limits
        - stdin
        - content_expired
        - chain_link
      properties:
        tenant: { type: string }
        key_id: { type: [string, "null"], description: Null if no key was used. }
        replay_of: { type: [string, "null"], description: The run that this one repeats. }
        session_id: *session_id
        step: *step
        previous_run_id: { type: [string, "null"], description: The session's step before this one. }
        chain_link: { type: [string, "null"], description: Its hash in the chain. Null while it runs. }
        content_expired:
          type: boolean
          description: The code, args, stdin, expect, excerpts and messages are no longer kept.
        user: { type: string }
        task_id: { type: string }
        created_at: { type: string, format: date-time }
        language: { type: string }
        layout: { type: string, enum: [folders, flat] }
        code: { type: [string, "null"], description: Null once the content has expired. }
        code_sha256: { $ref: "#/components/schemas/Sha256" }
        stdin: { type: string, description: Its first MiB. }
        stdin_sha256:
          description: Null if something was piped to `cloche run`.
          oneOf: [{ $ref: "#/components/schemas/Sha256" }, { type: "null" }]
        args: { type: array, items: { type: string } }
        env_names: { type: array, items: { type: string } }
        inputs:
          type: array
          items: { $ref: "#/components/schemas/RecordedInput" }
        limits: { $ref: "#/components/schemas/AppliedLimits" }
        network: { $ref: "#/components/schemas/RecordedNetwork" }
        packages: { type: array, items: { type: string } }
        accept: { type: array, items: { type: string } }
        allowed_modules: { type: array, items: { type: string } }
        working_dir: { type: [string, "null"] }
        edits_inputs: { const: true, description: Only of a run for LibreChat. }
        needs_vm: { const: true, description: Only of a run whose tenant had a VM. }
        expect: { $ref: "#/components/schemas/Expect" }
        tools:
          type: array
          items: { $ref: "#/components/schemas/Tool" }
        tools_are_global: { type: boolean, description: As LibreChat's code has them. }
        file_policy: { $ref: "#/components/schemas/FilePolicy" }
        inventory:
          description: Left out of lists.
          oneOf:
            - $ref: "#/components/schemas/Inventory"
            - type: "null"

    FilePolicy:
      type: object
      required: [mounts, allowed_content, forbidden_types]
      properties:
        mounts: { type: array, items: { type: string } }
        allowed_content: { type: array, items: { type: string } }
        forbidden_types: { type: array, items: { type: string } }

    Inventory:
      type: object
      required: [python, packages, npm_packages]
      properties:
        python: { type: [string, "null"], description: Its version. Null if there is no Python. }
        packages: &versions
          type: object
          description: From name to version.
          additionalProperties: { type: string }
        npm_packages: *versions

    RecordedNetwork:
      type: object
      required: [allow]
      properties:
        allow: { type: array, items: { type: string } }
        endpoints: { type: array, items: { type: string } }

    RecordedInput:
      type: object
      required: [name, bytes]
      properties:
        name: { type: string }
        bytes: { type: [integer, "null"], minimum: 0, description: Null until a URL is fetched. }
        sha256: { type: [string, "null"], description: Null until a URL is fetched. }
        file_id: { type: [string, "null"], description: Null if its bytes were not kept. }
        alias: { type: string, description: Its other path in the flat layout. }

    AppliedLimits:
      type: object
      required:
        - wall_ms
        - cpu_ms
        - memory_bytes
        - processes
        - disk_bytes
        - output_bytes
        - excerpt_bytes
        - artifacts
        - artifact_bytes
      properties:
        wall_ms: { $ref: "#/components/schemas/Count" }
        cpu_ms: { $ref: "#/components/schemas/Count" }
        memory_bytes: { $ref: "#/components/schemas/Count" }
        processes: { $ref: "#/components/schemas/Count" }
        disk_bytes: { $ref: "#/components/schemas/Count" }
        output_bytes: { $ref: "#/components/schemas/Count" }
        excerpt_bytes: { $ref: "#/components/schemas/Count" }
        artifacts: { $ref: "#/components/schemas/Count" }
        artifact_bytes: { $ref: "#/components/schemas/Count" }
        tool_calls: { $ref: "#/components/schemas/Count" }
        tool_wait_ms: { $ref: "#/components/schemas/Count" }

    TaskRequest:
      type: object
      description: A field that is null counts as absent.
      required: [question]
      additionalProperties: false
      properties:
        question:
          type: string
          description: Up to 64 KiB.
          pattern: '^[ \t\n\v\f\r]*[^\x00 \t\n\v\f\r][^\x00]*$'
        context:
          $ref: "#/components/schemas/OptionalText"
          description: Business definitions. Up to 64 KiB.
        inputs: *inputs
        expect: { $ref: "#/components/schemas/Expect" }
        limits: { $ref: "#/components/schemas/RequestedLimits" }
        environment: *environment
        network: *network
        max_repairs: { type: [integer, "null"], minimum: 0, maximum: 10, default: 2 }
        deadline_ms: { type: [integer, "null"], minimum: 1, maximum: 86400000, default: 600000 }
        samples:
          type: [string, "null"]
          description: >-
            With `none`, the model is told of no values and no sample rows of the inputs. With
            `full`, it may see all of the data, and run code to look at it.
          enum: [masked, none, full, null]
          default: masked
        max_looks:
          type: [integer, "null"]
          description: How often the model may call a tool to look at the inputs. 0 offers no tools.
          minimum: 0
          maximum: 100
          default: 12
        documents:
          type: [array, "null"]
          description: The inputs that the model is sent whole, whatever `samples` is.
          items: { $ref: "#/components/schemas/FileName" }
        drop_inputs:
          type: [array, "null"]
          description: Inputs of the parent task that this follow-up does not inherit.
          items: { $ref: "#/components/schemas/FileName" }
        parent_task_id:
          $ref: "#/components/schemas/OptionalText"
          description: An ended task of the same `user`, whose inputs, questions and code carry on.
        inherit:
          type: [string, "null"]
          description: >-
            With `conversation`, a follow-up has only its parent's questions, replies and last
            script, and the permissions for each input that it gives again by the same `file_id`.
            A `samples` of `none` holds until another is given.
          enum: [all, conversation, null]
          default: all
        user: *label
        stream: { type: [boolean, "null"], default: false }

    Task:
      type: object
      description: |-
        A record from an older Cloche may lack any field that is not required.

        `unchecked` also has a column that a query only adds up, takes some rows of, or reads
        without their labels. For an answer with no figure, `verified_by` is `model` if the checks
        cover every column that they read.

        The model may choose layout settings such as `header_line` unless `samples` is `none`, and
        `encoding` once it has tried that in a look. Its means always skip blanks.
      required: [task_id, status, answer, answer_source, verified_by, artifacts, rounds]
      properties:
        task_id: { $ref: "#/components/schemas/Id" }
        status: { $ref: "#/components/schemas/TaskStatus" }
        answer: { type: string, description: "The answer, or what went wrong." }
        answer_source: { type: string, enum: [model, template] }
        verified_by:
          $ref: "#/components/schemas/VerifiedBy"
          description: >-
            `none` where the last round has `model`, if there is a warning or the checks do not
            vouch for a figure of the answer.
        unverified_because: { type: [string, "null"] }
        claims:
          type: array
          description: The figures of the answer, in order.
          items: { $ref: "#/components/schemas/Claim" }
        warnings: { type: array, items: { type: string }, description: Signs of a wrong answer. }
        unread:
          type: array
          description: The inputs that neither the model nor the delivered code opened.
          items: { type: string }
        assumptions:
          type: array
          description: Those of the delivered round, and each read setting that the model chose.
          items: { $ref: "#/components/schemas/Assumption" }
        unchecked: *unchecked
        looks:
          type: array
          items: { $ref: "#/components/schemas/Look" }
        check_script:
          type: [string, "null"]
          description: A second script, if the model's checks took their expected rows from one.
        model_settings:
          type: array
          description: The read settings in `expect.inputs` that the model chose.
          items: { $ref: "#/components/schemas/ExpectedFile" }
        settled:
          type: array
          description: What the user was asked earlier in the conversation, with their replies.
          items:
            type: object
            required: [asked, reply]
            properties:
              asked: { type: string }
              reply: { type: string }
        documents: { type: array, items: { type: string }, description: Inherited ones included. }
        permissions:
          type: array
          items: { $ref: "#/components/schemas/Permission" }
        error:
          type: [object, "null"]
          required: [code, message]
          properties:
            code: { type: string, enum: [model_error, system_error] }
            message: { type: string }
        artifacts:
          type: array
          description: Empty unless it was delivered.
          items: { $ref: "#/components/schemas/Artifact" }
        expect: { $ref: "#/components/schemas/Expect" }
        checks:
          type: array
          description: Those of the inputs, before the first round.
          items: { $ref: "#/components/schemas/Check" }
        rounds:
          type: array
          items: { $ref: "#/components/schemas/Round" }
        model_calls:
          type: array
          items: { $ref: "#/components/schemas/ModelCall" }
        usage: { $ref: "#/components/schemas/TokenUsage" }
        content_expired:
          type: boolean
          description: >-
            All that may quote data is no longer kept: the questions, code, checks, rounds, calls,
            looks, permissions and the answer, with its claims and caveats.
        question: { type: string }
        earlier_questions: { type: array, items: { type: string } }
        expect_by_model: { type: boolean, description: Whether the model made the queries in `expect`. }
        earlier_code: { type: [string, "null"], description: The script that it inherited. }
        context: { type: [string, "null"] }
        parent_task_id: { type: [string, "null"] }
        user: { type: string }
        environment: { type: [string, "null"] }
        samples: { type: string, enum: [masked, none, full] }
        model: { type: string }
        inputs:
          type: array
          description: The stored files, which follow-ups inherit.
          items: { $ref: "#/components/schemas/Artifact" }
        created_at: { type: string, format: date-time }
        finished_at: { type: [string, "null"], format: date-time }

    Claim:
      type: object
      description: >-
        A figure of the answer. It may be rounded, a percentage, or scaled as in "1.2 million". A
        cell that is typed without its row's label is not checked. A table's number of rows has no
        source, and is checked if it is worded as such: "891 rows", or "4 orders" of orders.csv.
        Dates, checked labels, and numbers from the question, the script's thresholds or the rules
        that it takes from `context` are not claims.
      required: [text, value, source, checked]
      properties:
        text: { type: string, description: As the answer has it. }
        value:
          type: [number, string, "null"]
          description: As its source has it. Null in a record, if it holds a secret.
        source:
          type: [object, "null"]
          description: Null unless it comes from a table among the artifacts.
          required: [artifact, row, column]
          properties:
            artifact: { type: string }
            row: { type: [integer, "null"], minimum: 1, description: Null for a column's total. }
            column: { type: string }
        checked: { type: boolean, description: Whether a check recomputed it. }

    Look:
      type: object
      description: A tool call by which the model looked at the inputs.
      required: [purpose, name, arguments, result]
      properties:
        purpose: { $ref: "#/components/schemas/CallPurpose" }
        name: { type: string }
        arguments:
          type: [object, array, string]
          description: A string if the model sent no JSON object or array.
        result: { type: string, description: As the model was sent it. }

    Permission:
      type: object
      description: >-
        The model's request to see a column or a file as it is. The question of a follow-up answers
        those that are `asked`. One that starts with yes, or is only OK or the like, grants them. A
        no, or a reservation such as "but" or "without", refuses them. After any other reply the
        model may ask again.
      required: [file, column, state]
      properties:
        file: { type: string }
        column: { type: [string, "null"], description: Null for the whole file. }
        state: { type: string, enum: [asked, granted, refused] }

    CallPurpose:
      type: string
      description: >-
        `arbiter` rules whether the code or the model's own check is wrong. `reading` turns the
        user's reply into read settings.
      enum: [reading, expectations, code, arbiter, answer]

    Round:
      type: object
      required: [code, result]
      properties:
        calls_before:
          $ref: "#/components/schemas/Count"
          description: How many of `model_calls` came before it. An older Cloche's record lacks it.
        code: { type: string }
        result:
          description: Null until the code has run.
          oneOf:
            - $ref: "#/components/schemas/RunResult"
            - type: "null"

    ModelCall:
      type: object
      description: >-
        Reasoning that comes with tool calls is sent back to the service, and so is in `messages`.
      allOf:
        - $ref: "#/components/schemas/AskingEvent"
      required: [reply, error, wall_ms]
      properties:
        reply: { type: [string, "null"], description: Without its reasoning. }
        tool_calls: { type: array, items: { $ref: "#/components/schemas/ToolCall" } }
        usage: { $ref: "#/components/schemas/TokenUsage" }
        error: { type: [string, "null"] }
        wall_ms: { $ref: "#/components/schemas/Count" }

    Message:
      type: object
      required: [role, content]
      properties:
        role: { type: string, enum: [system, user, assistant, tool] }
        content: { type: string }
        tool_calls: { type: array, items: { $ref: "#/components/schemas/ToolCall" } }
        tool_call_id: { type: string }
        reasoning_content: &sent_back { description: What the service sent with a tool call and wants back. }
        reasoning_details: *sent_back
        extra_content: *sent_back

    ToolCall:
      type: object
      required: [id, type, function]
      properties:
        id: { type: string }
        type: { type: string, enum: [function] }
        function:
          type: object
          required: [name, arguments]
          properties:
            name: { type: string }
            arguments: { type: string }
        extra_content: *sent_back

    TokenUsage:
      type: object
      description: As the model's service counted them, failed tries included. 0 if it did not say.
      required: [input_tokens, output_tokens]
      properties:
        input_tokens: { $ref: "#/components/schemas/Count" }
        output_tokens: { $ref: "#/components/schemas/Count" }

    TaskEvent:
      type: object
      description: >-
        One server-sent event, with a line of JSON as its data. `start` is the first and `result`
        the last. Comment lines keep a quiet connection open. `asking` precedes each call to the
        model, and `look` follows each look. `expectations` says that the model's checks were taken,
        repaired or given up. `code` precedes a script's run, and `round` follows its checks. Rounds
        count from 1.
      required: [event, data]
      oneOf:
        - properties:
            event: { enum: [start] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/TaskStartEvent" }
        - properties:
            event: { enum: [asking] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/AskingEvent" }
        - properties:
            event: { enum: [look] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/Look" }
        - properties:
            event: { enum: [expectations] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/ExpectationsEvent" }
        - properties:
            event: { enum: [code, round] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/RoundEvent" }
        - properties:
            event: { enum: [result] }
            data:
              contentMediaType: application/json
              contentSchema: { $ref: "#/components/schemas/Task" }

    TaskStartEvent:
      type: object
      required: [task_id]
      properties:
        task_id: { $ref: "#/components/schemas/Id" }

    AskingEvent:
      type: object
      required: [purpose, messages]
      properties:
        purpose: { $ref: "#/components/schemas/CallPurpose" }
        messages:
          type: array
          items: { $ref: "#/components/schemas/Message" }

    ExpectationsEvent:
      type: object
      required: [expect, unverified_because]
      properties:
        expect: { $ref: "#/components/schemas/Expect" }
        unverified_because: { type: [string, "null"] }

    RoundEvent:
      type: object
      allOf:
        - $ref: "#/components/schemas/Round"
      required: [round]
      properties:
        round: { type: integer, minimum: 1 }

    Host:
      type: object
      required: [version, tenant, isolation, problem, limits, ceilings, allowed_hosts, storage_bytes, retention, model]
      properties:
        version: { type: string }
        tenant: { type: string }
        isolation:
          oneOf: [{ $ref: "#/components/schemas/Isolation" }, { type: "null" }]
        problem:
          description: Why no sandbox could be opened.
          type: [string, "null"]
        limits: { $ref: "#/components/schemas/AppliedLimits" }
        ceilings: { $ref: "#/components/schemas/AppliedLimits" }
        allowed_hosts: { type: array, items: { type: string } }
        endpoints: { type: array, items: { type: string } }
        allowed_packages: { type: array, items: { type: string } }
        languages: { type: array, items: { type: string } }
        storage_bytes: { type: [integer, "null"] }
        retention:
          description: A period that is null has no end.
          type: object
          properties:
            files_ms: { type: [integer, "null"] }
            content_ms: { type: [integer, "null"] }
            records_ms: { type: [integer, "null"] }
        model: { type: [string, "null"] }

    Table:
      type: object
      description: |-
        `format` is csv (for any delimiter), xlsx, json, jsonl, parquet, xls, xlsb, ods, sqlite or
        zip. Further fields are `encoding`, `delimiter`, `header_line` (or null), `header_rows` (0
        to 4), `totals_line`, `rows_left_out`, and `problem`: why the file is not one table, an
        ambiguity about its rows, or null. In Parquet, a line is a row's number.

        A column also has the counts of `missing` cells and of `strays` of another type, whether it
        is an `id`, `written_as`, `decimal_mark`, `date_order`, and an ambiguity as `problem`. A
        text column with up to 24 values lists them in `repeated_values` and `single_values`.

        With `sheets`, the top level describes the main table, or else the first that has rows.
        `part` is a table's number on its sheet, or 0 if it is alone there.
      required: [file, format, rows, columns, sample, warnings]
      additionalProperties: true
      properties:
        file: { type: string }
        format: { type: string }
        rows: { $ref: "#/components/schemas/Count" }
        columns:
          type: array
          items:
            type: object
            required: [name, type]
            properties:
              name: { type: string }
              type: { type: string, enum: [text, integer, decimal, date] }
        sample: { type: array, items: { type: array, items: { type: string } } }
        warnings: { type: array, items: { type: string } }
        sheets:
          description: For a file of several tables, each with the same fields, `name` and `part`.
          type: array
          items: { type: object }

    Environments:
      type: object
      required: [environments]
      properties:
        environments:
          type: array
          items:
            oneOf:
              - $ref: "#/components/schemas/Environment"
              - $ref: "#/components/schemas/BrokenEnvironment"

    Environment:
      type: object
      allOf:
        - $ref: "#/components/schemas/Inventory"
      required: [name, default, origin, digest]
      properties:
        name: { type: string }
        default: { type: boolean, description: Runs that name no environment get this one. }
        origin: { type: string, enum: [host, built, adopted] }
        digest: { $ref: "#/components/schemas/Sha256" }

    BrokenEnvironment:
      type: object
      required: [name, default, error]
      properties:
        name: { type: string }
        default: { type: boolean }
        error: { type: string }

    EchoRequest:
      type: object
      description: >-
        Other keys are ignored, but `file_path` without `code` is an error. So is `command`, since
        both belong to a later protocol.
      properties:
        code: { type: [string, "null"], default: "" }
        timeout:
          type: [number, string, "null"]
          description: Seconds.
          exclusiveMinimum: 0
          default: 30

    EchoReply:
      type: object
      description: >-
        `output` runs up to the moment that the program ended or was stopped. After `sys.exit(3)`
        with an empty stderr, `error` is "The code exited with status 3." A timeout's message has
        the request's own number.
      required: [status, output, error]
      properties:
        status: { type: string, enum: [success, error, critical_error] }
        output: { type: string, description: All of stdout. }
        error: { type: string }
        plots:
          type: array
          description: Present if the code showed figures.
          items: { type: string, contentEncoding: base64, contentMediaType: image/png }

    FlytoModuleId:
      type: string
      enum: [sandbox.execute_js, sandbox.execute_python, sandbox.execute_shell]

    FlytoRequest:
      type: object
      description: >-
        Other keys are ignored. `timeout` may be a string of digits, and its fraction is dropped
        unless it is all there is. `env` is laid over the sandbox's own variables. There true, false
        and null become True, False and None, and a number, list or object becomes its JSON.
        `working_dir` is within the sandbox, such as /tmp or /mnt/NAME.
      required: [module_id, params]
      properties:
        module_id: { $ref: "#/components/schemas/FlytoModuleId" }
        params:
          type: object
          description: A module ignores the parameters that it does not take.
          properties:
            code: { description: "The program, for Python and JavaScript." }
            command: { description: "The program, for shell." }
            timeout: { type: [number, string, "null"], description: Seconds., default: 10 }
            env: { description: An object. Values are spelled as Python would. }
            allowed_modules: { description: "For Python, a list of names." }
            working_dir: { description: "For shell, a folder." }
      oneOf:
        - properties:
            module_id: { const: sandbox.execute_js }
            params:
              required: [code]
              properties:
                code: { type: string }
                env: &flyto_env { type: [object, string, "null"], pattern: &blank '^\s*$' }
        - properties:
            module_id: { const: sandbox.execute_python }
            params:
              required: [code]
              properties:
                code: { type: string }
                env: *flyto_env
                allowed_modules:
                  type: [array, string, "null"]
                  items: { type: string }
                  pattern: *blank
        - properties:
            module_id: { const: sandbox.execute_shell }
            params:
              required: [command]
              properties:
                command: { type: string }
                env: *flyto_env
                working_dir: { type: [string, "null"] }

    LibreChatError:
      type: object
      required: [error]
      properties:
        error: { type: string }

    LibreChatRequest:
      type: object
      description: >-
        Python can import modules from /mnt/data. A file that has gone, or is another's, is a 403.
        The reply lists new and changed files, including scripts, and marks the rest as `inherited`.
      required: [lang, code]
      properties:
        lang:
          type: string
          pattern: *no_nul
          description: py, js, node, ts, r, bash, or a language that the operator has defined.
        code: { type: string }
        args: &librechat_args
          { type: [array, "null"], items: { type: string, pattern: *no_nul } }
        timeout: &librechat_timeout
          { type: [integer, "null"], minimum: 1, description: In milliseconds. }
        files: &librechat_references
          type: [array, "null"]
          maxItems: 1000
          items:
            type: object
            required: [id, storage_session_id, name]
            properties:
              id: { type: string }
              storage_session_id: { type: string }
              name: { type: string, pattern: *no_nul, description: Its path in /mnt/data. }
              kind: { description: "user, agent or skill." }
              resource_id: { description: Of the agent or the skill. }
              version: { description: "Of the skill, as a number." }

    LibreChatProgram:
      type: object
      description: >-
        In Python, `asyncio` and `json` need no import, and a tool that fails raises. In bash a tool
        prints its result as JSON, or gives status 1 and its message on stderr. Bash's calls arrive
        one at a time, even from background jobs.
      required: [code, tools]
      properties:
        code: { type: string }
        language: { enum: [python, bash, null], default: python }
        lang: { description: Read if there is no `language`. }
        tools:
          type: array
          minItems: 1
          maxItems: 512
          items:
            type: object
            required: [name]
            properties:
              name: { type: string }
              description: { type: [string, "null"] }
              parameters: { type: [object, "null"], description: A JSON Schema. }
        args: *librechat_args
        timeout: *librechat_timeout
        files: *librechat_references
        continuation_token: { type: "null" }

    LibreChatToolCalls:
      type: object
      required: [status, continuation_token, tool_calls]
      properties:
        status: { const: tool_call_required }
        continuation_token: { type: string }
        tool_calls:
          type: array
          items:
            type: object
            required: [id, name, input]
            properties:
              id: { type: string }
              name: { type: string }
              input: { type: object }

    LibreChatToolResults:
      type: object
      required: [continuation_token, tool_results]
      properties:
        continuation_token: { type: string, pattern: "^[0-9a-f]{32}$" }
        tool_results:
          type: array
          items:
            type: object
            required: [call_id]
            properties:
              call_id: { type: string }
              result: { description: Any value. }
              is_error: { description: "If true, the call raises in the code." }
              error_message: { description: With this text. }

    LibreChatResult:
      type: object
      required: [session_id, stdout, stderr, code, signal, files, deleted_files]
      properties:
        session_id:
          type: string
          description: The storage session of its new files. If it has none, the run's id.
        stdout: { type: string }
        stderr: { type: string, description: It ends with what Cloche has to tell the model. }
        code: { type: [integer, "null"] }
        signal: { type: [string, "null"] }
        files:
          type: array
          items:
            type: object
            required: [id, name, storage_session_id]
            properties:
              id: { type: string }
              name: { type: string }
              storage_session_id: { type: string }
              inherited: { const: true, description: It is the file that was given. }
        deleted_files: { type: array, items: { type: string } }
        status: { enum: [completed, error], description: Only of a programmatic call. }
        error: { type: string, description: With that status. }

    LibreChatUpload:
      type: object
      required: [message, storage_session_id, files, succeeded, failed]
      properties:
        message: { enum: [success, partial_success, error] }
        storage_session_id: { type: string }
        files:
          type: array
          items:
            type: object
            required: [filename]
            properties:
              filename: { type: string }
              fileId: { type: string }
              status: { enum: [success, error], description: Only in a batch. }
              error: { type: string }
        succeeded: { type: integer }
        failed: { type: integer }

    LibreChatMetadata:
      type: object
      required: [id, storage_session_id, name, size, lastModified]
      properties:
        id: { type: string }
        storage_session_id: { type: string }
        name: { type: string, description: "SESSION/ID.EXTENSION; with `normalized`, its own." }
        originalFilename: { type: string }
        metadata: { type: object, properties: { original-filename: { type: string } } }
        size: { type: integer }
        contentType: { type: string }
        etag: { type: string }
        lastModified: { type: string, format: date-time }
        readOnly: { type: boolean }
        read_only: { type: boolean, description: "In its place, with `normalized`." }

    DifyLanguage: { type: string, enum: [python3, nodejs] }

    DifyRequest:
      type: object
      required: [language, code]
      properties:
        language: { $ref: "#/components/schemas/DifyLanguage" }
        code: { type: string }
        preload: { description: Ignored. }
        enable_network: { description: "If it is true, the run has the operator's default hosts." }

    DifyReply:
      type: object
      description: >-
        The streams are whole, up to `output_bytes`. After a failure, `error` has the traceback or
        names the limit.
      required: [code, message, data]
      properties:
        code: { type: integer, description: "0, or the HTTP status with a minus sign." }
        message: { type: string }
        data:
          type: [object, "null"]
          properties:
            stdout: { type: string }
            stderr: { type: string }
            error: { type: string, description: Empty if the program exited with 0. }
            exit_code: { type: integer, description: -N after signal N. }
            dependencies:
              type: array
              items:
                type: object
                required: [name, version]
                properties:
                  name: { type: string }
                  version: { type: string }

    OpenTerminalError:
      type: object
      required: [detail]
      properties:
        detail: { type: string }
    OpenTerminalConfig:
      type: object
      required: [features]
      properties:
        features: { type: object }
    OpenTerminalPrompt:
      type: object
      required: [prompt]
      properties:
        prompt: { type: string }
    OpenTerminalExecution:
      type: object
      required: [command]
      properties:
        command: { type: string }
        cwd: { type: string }
        env: { type: object, additionalProperties: { type: string } }
    OpenTerminalCommand:
      type: object
      required: [id, command, cwd, status, exit_code]
      properties:
        id: { type: string }
        command: { type: string }
        cwd: { type: string }
        status: { type: string, enum: [running, done, killed] }
        exit_code: { type: [integer, "null"] }
        message: { type: string }
        output: { type: array, items: { $ref: "#/components/schemas/OpenTerminalOutput" } }
        next_offset: { type: integer, minimum: 0 }
        truncated: { type: boolean }
    OpenTerminalOutput:
      type: object
      required: [type, data]
      properties:
        type: { type: string }
        data: { type: string }
    OpenTerminalInput:
      type: object
      required: [input]
      properties:
        input: { type: string }
    OpenTerminalStatus:
      type: object
      required: [status]
      properties:
        status: { type: string, enum: [ok, killed] }
    OpenTerminalFolder:
      type: object
      required: [cwd]
      properties:
        cwd: { type: string }
        home: { type: string }
        root: { type: object }
    OpenTerminalPath:
      type: object
      required: [path]
      properties:
        path: { type: string, minLength: 1 }
    OpenTerminalFile:
      type: object
      required: [path]
      properties:
        path: { type: string }
        size: { type: integer, minimum: 0 }
        type: { type: string, enum: [file, directory] }
        exists: { type: boolean }
        total_lines: { type: integer, minimum: 0 }
        content: { type: string }
    OpenTerminalListing:
      type: object
      required: [dir, writable, entries]
      properties:
        dir: { type: string }
        writable: { type: boolean }
        entries: { type: array, items: { $ref: "#/components/schemas/OpenTerminalEntry" } }
        truncated: { type: boolean }
    OpenTerminalEntry:
      type: object
      required: [name, type, size, modified, writable]
      properties:
        name: { type: string }
        type: { type: string, enum: [file, directory] }
        size: { type: integer, minimum: 0 }
        modified: { type: number }
        writable: { type: boolean }
    OpenTerminalWrite:
      type: object
      required: [path, content]
      properties:
        path: { type: string, minLength: 1 }
        content: { type: string }
    OpenTerminalEdit:
      type: object
      required: [path, replacements]
      properties:
        path: { type: string, minLength: 1 }
        replacements: { type: array, items: { $ref: "#/components/schemas/OpenTerminalReplacement" } }
    OpenTerminalReplacement:
      type: object
      required: [target, replacement]
      properties:
        target: { type: string }
        replacement: { type: string }
        start_line: { type: integer, minimum: 0 }
        end_line: { type: integer, minimum: 0 }
        allow_multiple: { type: boolean }
    OpenTerminalMove:
      type: object
      required: [source, destination]
      properties:
        source: { type: string, minLength: 1 }
        destination: { type: string, minLength: 1 }
    OpenTerminalArchive:
      type: object
      required: [paths]
      properties:
        paths: { type: array, items: { type: string } }
    OpenTerminalFindings:
      type: object
      required: [path, matches, truncated]
      properties:
        query: { type: string }
        pattern: { type: string }
        path: { type: string }
        matches: { type: array, items: { type: object } }
        truncated: { type: boolean }
    OpenTerminalMatches:
      type: object
      required: [results, next_offset]
      properties:
        results: { type: array, items: { type: object } }
        next_offset: { type: [integer, "null"] }
    OpenTerminalSkill:
      type: object
      required: [id, name, description, location, scope, source]
      properties:
        id: { type: string }
        name: { type: string }
        description: { type: string }
        location: { type: string }
        scope: { type: string }
        source: { type: string }
        content: { type: string }
        resources: { type: array, items: { type: string } }

    FusionRequest:
      type: object
      description: >-
        Timeouts are in seconds, and a `memory_limit_MB` of -1 is the service's default. The time
        that `run_timeout` excludes for want of a core is the longest wait of any one thread that
        still exists. `files` and `fetch_files` are paths below the working directory. Inputs can be
        fetched too. A file is fetched by its name with or without `output/`, if only one of those
        two exists.
      required: [language, code]
      properties:
        language:
          description: One of these, or one that the operator has defined, such as cpp.
          anyOf:
            - enum: [python, nodejs, js, typescript, ts, R, bash]
            - { type: string, pattern: "^[A-Za-z0-9_-]+$" }
        code: { type: string }
        stdin: { type: [string, "null"] }
        run_timeout: { type: [number, string, "null"], exclusiveMinimum: 0, default: 10 }
        compile_timeout: { description: "Seconds, for a compiled language.", default: 10 }
        memory_limit_MB: { type: [integer, "null"], maximum: 1073741824, default: -1 }
        files:
          type: [object, "null"]
          additionalProperties: { type: [string, "null"], contentEncoding: base64 }
        fetch_files: { type: [array, "null"], items: { type: string } }

    FusionReply:
      type: object
      description: >-
        `status` is `Success` after exit code 0, `SandboxError` if Cloche failed, and otherwise
        `Failed`. If the program did not compile, `run_result` is null and `compile_result` has the
        output.
      required: [status, message, compile_result, run_result, executor_pod_name, files]
      properties:
        status: { type: string, enum: [Success, Failed, SandboxError] }
        message: { type: string }
        compile_result: &fusion_part
          oneOf: [{ $ref: "#/components/schemas/FusionRunResult" }, { type: "null" }]
        run_result: *fusion_part
        executor_pod_name: { type: "null" }
        files:
          type: object
          additionalProperties: { type: string, contentEncoding: base64 }

    FusionRunResult:
      type: object
      description: >-
        `Finished` has the program's own `return_code`, or -N after signal N. If it exceeded a limit
        other than time, `stderr` ends with the cause. `TimeLimitExceeded`, and `Error` for a
        failure of Cloche, have a null `return_code`. The streams are whole, up to `output_bytes`,
        and the times include compiling.
      required: [status, execution_time, cpu_time, return_code, stdout, stderr]
      properties:
        status: { type: string, enum: [Finished, TimeLimitExceeded, Error] }
        execution_time: { type: [number, "null"], description: Seconds. }
        cpu_time: { type: [number, "null"], description: Seconds. }
        return_code: { type: [integer, "null"] }
        stdout: { type: string }
        stderr: { type: string }

    FusionRefusal:
      type: object
      required: [detail]
      properties:
        detail: { type: string }

    FlytoReply:
      type: object
      description: >-
        `ok` is false and `data` null for an unknown module, blank code, a wrong parameter, a
        `working_dir` that does not exist, or a failure of Cloche.
      required: [ok, data, error, duration_ms]
      properties:
        ok: { type: boolean, description: "The program ran, however it ended." }
        data:
          oneOf:
            - $ref: "#/components/schemas/FlytoResult"
            - type: "null"
        error: { type: [string, "null"] }
        duration_ms: { $ref: "#/components/schemas/Count" }

    FlytoResult:
      type: object
      required: [ok, data]
      properties:
        ok: { type: boolean, const: true }
        data: { $ref: "#/components/schemas/FlytoOutput" }

    FlytoOutput:
      type: object
      description: >-
        The streams are whole, up to `output_bytes`. After a timeout `stderr` ends with "Execution
        timed out after N seconds", or for shell "Command timed out after N seconds". A program that
        is killed at another limit has an `exit_code` of -9.
      required: [stdout, stderr, exit_code, execution_time_ms]
      properties:
        stdout: { type: string }
        stderr: { type: string }
        exit_code: { type: integer, description: "-N after signal N, and -1 after a timeout." }
        execution_time_ms: { type: number, minimum: 0 }

    FlytoCategories:
      type: object
      required: [total_categories, categories]
      properties:
        total_categories: { $ref: "#/components/schemas/Count" }
        categories:
          type: array
          items: { $ref: "#/components/schemas/FlytoCategory" }

    FlytoCategory:
      type: object
      required: [category, label, description, count, use_cases, modules]
      properties:
        category: { type: string }
        label: { type: string }
        description: { type: string }
        count: { $ref: "#/components/schemas/Count" }
        use_cases: { type: array, items: { type: string } }
        modules:
          type: array
          items: { $ref: "#/components/schemas/FlytoModule" }

    FlytoModule:
      type: object
      required: [module_id, label, description]
      properties:
        module_id: { $ref: "#/components/schemas/FlytoModuleId" }
        label: { type: string }
        description: { type: string }

    FlytoModuleDetail:
      type: object
      allOf:
        - $ref: "#/components/schemas/FlytoModule"
      required: [category, params_schema, output_schema, examples]
      properties:
        category: { type: string }
        params_schema: &fields
          type: object
          additionalProperties: { $ref: "#/components/schemas/FlytoField" }
        output_schema: *fields
        examples:
          type: array
          items: { $ref: "#/components/schemas/FlytoExample" }

    FlytoField:
      type: object
      required: [type, description]
      properties:
        type: { type: string }
        description: { type: string }
        required: { type: boolean }
        default: { type: number }

    FlytoExample:
      type: object
      required: [title, params]
      properties:
        title: { type: string }
        params: { type: object }

    FlytoError:
      type: object
      required: [error]
      properties:
        error: { type: string }

    Ready:
      type: object
      required: [status]
      properties:
        status: { type: string, const: ready }

    NotReady:
      type: object
      required: [status, error]
      properties:
        status: { type: string, enum: [draining, unavailable] }
        error: { $ref: "#/components/schemas/Error" }

    ErrorReply:
      type: object
      required: [error]
      properties:
        error: { $ref: "#/components/schemas/Error" }

    Error:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum:
            - invalid_request
            - unauthorized
            - forbidden
            - not_found
            - method_not_allowed
            - conflict
            - too_large
            - unsupported_media_type
            - range_not_satisfiable
            - queue_full
            - internal_error
            - unavailable
        message: { type: string }

#include "cli/option.h"

#include <string.h>

#include "base/alloc.h"
#include "cli/setting_value.h"

enum {
    SANDBOXED = SCOPE_RUN | SCOPE_SERVE | SCOPE_DOCTOR | SCOPE_ENV | SCOPE_ASK | SCOPE_INSPECT |
                SCOPE_RUNS | SCOPE_MCP | SCOPE_WORKER | SCOPE_EVAL,
    COMMANDS = SANDBOXED | SCOPE_KEYS | SCOPE_GC | SCOPE_WORKERS,
    EVERYWHERE = SANDBOXED | SCOPE_FILE,
    VIRTUAL = EVERYWHERE & ~SCOPE_WORKER,
    ONE_SHOT = SCOPE_RUN | SCOPE_ASK,
    TASKS = SCOPE_ASK | SCOPE_EVAL,
    LIMITED = ONE_SHOT | SCOPE_INSPECT | SCOPE_EVAL,
    RUNNING = ONE_SHOT | SCOPE_EVAL | SCOPE_SERVE | SCOPE_MCP | SCOPE_RUNS | SCOPE_FILE,
    ADDING = RUNNING | SCOPE_WORKER,
    RETAINING = RUNNING | SCOPE_GC,
    SERVING = SCOPE_SERVE | SCOPE_FILE,
    LONG_LIVED = SERVING | SCOPE_MCP,
    WARMING = LONG_LIVED | SCOPE_WORKER,
    CLUSTERED = SERVING | SCOPE_WORKER | SCOPE_WORKERS,
    ASKING = TASKS | LONG_LIVED,
    READING = SCOPE_ASK | SCOPE_INSPECT,
};

#define YEAR_MS UINT64_C(31536000000)

#define SWITCH(field, text) OPTION_SWITCH, offsetof(Settings, field), .help = (text)
#define TEXT(field, shown, text) OPTION_TEXT, offsetof(Settings, field), shown, .help = (text)
#define LIST(field, shown, text) OPTION_LIST, offsetof(Settings, field), shown, .help = (text)
#define NUMBER(field, shown, text) OPTION_NUMBER, offsetof(Settings, field), shown, .help = (text)

static const Option options[] = {
    { "c", SCOPE_RUN, TEXT(code, "CODE", "run this code") },
    { "request", SCOPE_RUN, TEXT(request_file, "FILE", "a whole run request, as JSON") },
    { "lang", SCOPE_RUN, TEXT(language, "NAME", " (default: by extension)"),
      .lists_languages = true },
    { "input", ONE_SHOT, LIST(inputs, "PATH", "a file or folder to read; repeatable") },
    { "out", ONE_SHOT, TEXT(out, "DIR", "where the files it makes go (default: ./output)") },
    { "overwrite", ONE_SHOT, SWITCH(overwrite, "replace files there, instead of keeping both") },
    { "env", SCOPE_RUN, LIST(env, "NAME=VALUE", "a variable for the program; repeatable") },
    { "package", SCOPE_RUN,
      LIST(packages, "PACKAGE", "one to add, such as humanize or npm:lodash; repeatable") },
    { "accept", SCOPE_RUN, LIST(accepted, "KIND", "source: also take the scripts that it writes"),
      .add = value_add_words },
    { "layout", SCOPE_RUN,
      TEXT(layout, "NAME", "flat (default), or folders: only input/ and output/") },
    { "timeout", LIMITED,
      NUMBER(limits.sandbox.wall_ms, "SECONDS", "stop it after this long (default: 30)"),
      .unit = UNIT_SECONDS, .minimum = 1 },
    { "memory", LIMITED, NUMBER(limits.sandbox.memory_bytes, "SIZE", "such as 512M (default: 1G)"),
      .unit = UNIT_BYTES },
    { "quiet", SCOPE_RUN, SWITCH(quiet, "no summary when all went well") },
    { "expect", ONE_SHOT,
      TEXT(expect_file, "FILE", "check the result against these expectations, as JSON") },

    { "context", SCOPE_ASK,
      TEXT(context, "TEXT", "business definitions, such as what counts as revenue") },
    { "continue", SCOPE_ASK, SWITCH(continues, "follow up on the last question, with its files") },
    { "parent-task-id", SCOPE_ASK, TEXT(parent_id, "ID", "follow up on this one instead") },
    { "drop-input", SCOPE_ASK,
      LIST(drop_inputs, "NAME", "follow up without this file; repeatable") },
    { "document", SCOPE_ASK,
      LIST(documents, "PATH", "an input that the model may read whole; repeatable") },
    { "max-looks", TASKS, NUMBER(max_looks, "N", "looks at the files (default: 12)") },
    { "max-repairs", TASKS, NUMBER(max_repairs, "N", "rounds after the first (default: 2)") },
    { "deadline-ms", TASKS, NUMBER(deadline_ms, "N", "for the whole task (default: 10 minutes)"),
      .unit = UNIT_MS },
    { "samples", TASKS,
      TEXT(samples_mode, "MODE",
           "masked (default); none: the model sees no cell; full: it may see all") },
    { "user", TASKS, TEXT(user, "NAME", "whom the record names") },
    { "quiet", SCOPE_ASK, SWITCH(quiet, "don't show the rounds") },
    { "jobs", SCOPE_EVAL, NUMBER(jobs, "N", "questions at once (default: 1)"), .minimum = 1,
      .maximum = MAX_EVAL_JOBS },
    { "llm-url", ASKING,
      TEXT(model.url, "URL", "the model's service (default: $OPENAI_BASE_URL)") },
    { "llm-model", ASKING,
      TEXT(model.name, "NAME", "default: $OPENAI_MODEL; the key is $OPENAI_API_KEY") },
    { "llm-timeout", ASKING, NUMBER(model.timeout_ms, "SECONDS", "for one reply (default: 300)"),
      .unit = UNIT_SECONDS, .minimum = 1 },
    { "llm-max-tokens", ASKING,
      NUMBER(model.max_tokens, "N", "for one reply (default: the service's)"), .maximum = 1000000 },

    { "sheet", READING, TEXT(reading.sheet, "NAME", "the sheet of a workbook") },
    { "header-line", READING,
      NUMBER(reading.header_line, "N", "where the header is; 0 if there is none"),
      .maximum = 1000000000 },
    { "encoding", READING, TEXT(reading.encoding, "NAME", "such as utf-8, gbk or windows-1252") },
    { "delimiter", READING, TEXT(reading.delimiter, "CHARACTER", "such as ';' or tab") },
    { "decimal-mark", READING, TEXT(reading.decimal_mark, "MARK", ". or ,") },
    { "date-order", READING, TEXT(reading.date_order, "ORDER", "dmy, mdy or ymd") },
    { "pivot-year", READING,
      NUMBER(reading.pivot_year, "YEAR", "the earliest that two digits stand for") },
    { "keep-totals", READING, SWITCH(reading.keep_totals, "a row labelled Total is data") },
    { "keep-lines", READING, TEXT(reading.keep_lines, "N,N", "these lines are data") },
    { "skip-lines", READING, TEXT(reading.skip_lines, "N,N", "these lines are no data") },
    { "pad-rows", READING, SWITCH(reading.pad_rows, "a short last line is not cut off") },
    { "row-names", READING,
      TEXT(reading.row_names, "BOOL", "whether the column with no name is the first") },
    { "text-column", READING,
      LIST(reading.text_columns, "NAME", "a column that is text; repeatable") },
    { "na-value", READING,
      LIST(reading.na_values, "TEXT", "a cell that stands for none; repeatable") },

    { "root", SCOPE_MCP, LIST(roots, "DIR", "a folder whose files may be inputs; repeatable") },

    { "nats", CLUSTERED,
      TEXT(engine.broker.url, "URL", "the broker between services and workers") },
    { "nats-creds", CLUSTERED, TEXT(engine.broker.credentials, "FILE", "a NATS credentials file") },
    { "nats-ca", CLUSTERED,
      TEXT(engine.broker.ca, "FILE", "who has signed the broker's certificate, in PEM") },
    { "nats-cert", CLUSTERED,
      TEXT(engine.broker.cert, "FILE", "a certificate to show the broker") },
    { "nats-key", CLUSTERED,
      TEXT(engine.broker.key, "FILE", "its private key (default: in the same file)") },
    { "cache-bytes", SCOPE_WORKER | SCOPE_FILE,
      NUMBER(engine.cache_bytes, "SIZE",
             "of each tenant's inputs, kept for later runs (default: 1G)"),
      .unit = UNIT_BYTES },

    { "listen", SERVING, TEXT(listen, "HOST:PORT", "default: 127.0.0.1:5000") },
    { "no-auth", SERVING, SWITCH(no_auth, "allow any address and any Host, with no key") },
    { "workers", WARMING,
      NUMBER(engine.workers, "N", "runs at once (default: twice the cores, 8 at least)"),
      .minimum = 1, .maximum = MAX_WORKERS },
    { "total-memory", WARMING,
      NUMBER(engine.total_memory, "SIZE",
             "of Cloche and all sandboxes (default: 90% of the cgroup or host)"),
      .unit = UNIT_BYTES, .minimum = MIN_TOTAL_MEMORY },
    { "queue", LONG_LIVED, NUMBER(engine.queue, "N", "runs that may wait (default: 1024)"),
      .maximum = 65536 },
    { "tls-cert", SERVING,
      TEXT(engine.tls_cert, "FILE", "serve HTTPS, with this certificate chain in PEM") },
    { "tls-key", SERVING,
      TEXT(engine.tls_key, "FILE", "its private key (default: in the same file)") },
    { "librechat-key", SERVING | SCOPE_TENANT,
      LIST(librechat_keys, "FILE", "a public key in PEM for LibreChat's JWTs; repeatable") },
    { "client-timeout", SERVING,
      NUMBER(client_timeout_ms, "SECONDS", "how long a client may stall (default: 30)"),
      .unit = UNIT_SECONDS, .minimum = 100, .maximum = 86400000 },
    { "storage-bytes", SERVING | SCOPE_TENANT,
      NUMBER(storage_bytes, "SIZE", "of each tenant's files and records (default: no bound)"),
      .unit = UNIT_BYTES },
    { "tenant-workers", SERVING | SCOPE_TENANT,
      NUMBER(share.workers, "N", "one tenant's runs at once (default: no bound)"), .minimum = 1 },
    { "tenant-queue", SERVING | SCOPE_TENANT,
      NUMBER(share.waiting, "N", "one tenant's runs that may wait (default: the queue)"),
      .minimum = 1 },
    { "user-workers", SERVING | SCOPE_TENANT,
      NUMBER(share.user_workers, "N", "one user's runs at once (default: no bound)"),
      .minimum = 1 },
    { "sessions", WARMING, NUMBER(engine.sessions, "N", "sessions at once (default: 256)"),
      .maximum = 65536 },
    { "tenant-sessions", SERVING | SCOPE_TENANT,
      NUMBER(tenant_sessions, "N", "one tenant's sessions at once (default: all)") },
    { "session-idle", LONG_LIVED,
      NUMBER(engine.session_idle_ms, "PERIOD",
             "a session ends or pauses when unused so long (default: 30m)"),
      .unit = UNIT_PERIOD, .minimum = MIN_SESSION_MS, .maximum = YEAR_MS },
    { "session-lifetime", LONG_LIVED,
      NUMBER(engine.session_lifetime_ms, "PERIOD", "and so long after it began (default: 12h)"),
      .unit = UNIT_PERIOD, .minimum = MIN_SESSION_MS, .maximum = YEAR_MS },
    { "keep-sessions", SERVING,
      NUMBER(engine.keep_sessions_ms, "PERIOD", "paused sessions and snapshots (default: 30d)"),
      .unit = UNIT_PERIOD, .maximum = 100 * YEAR_MS },
    { "environments", SERVING | SCOPE_TENANT,
      LIST(environments, "NAMES",
           "those that a tenant may use (default: all that no section names)"),
      .add = value_add_environments },
    { "share", SCOPE_TENANT, NUMBER(share.weight, "N", NULL), .minimum = 1, .maximum = 1000 },
    { "cold", WARMING, SWITCH(engine.cold, "start every run from scratch") },
    { "spares", WARMING,
      NUMBER(engine.spares, "N", "sandboxes of each kind built ahead, at least (default: 2)"),
      .maximum = 64 },
    { "warm-bytes", WARMING,
      NUMBER(engine.warm_bytes, "SIZE", "of all zygotes and spares (default: 2 GB at most)"),
      .unit = UNIT_BYTES },
    { "keep-warm", WARMING,
      NUMBER(engine.warm_ms, "PERIOD", "a library's zygote, at most, after its last run"),
      .unit = UNIT_PERIOD, .minimum = 1000 },
    { "preload", WARMING,
      LIST(engine.preload, "MODULE", "a library to load at the start, for all tenants; repeatable"),
      .add = value_add_words },

    { "run-only", SCOPE_KEYS, SWITCH(run_only, "create: the key can't read records") },
    { "operator", SCOPE_KEYS, SWITCH(is_operator, "create: the key sees all tenants' metrics") },
    { "tenant", SCOPE_RUNS, TEXT(tenant, "NAME", "whose runs (default: default)") },
    { "outcome", SCOPE_RUNS, TEXT(outcome, "NAME", "list: only those that ended so") },
    { "user", SCOPE_RUNS, TEXT(user, "NAME", "list: only this user's") },
    { "task-id", SCOPE_RUNS, TEXT(task_id, "ID", "list: only this task's") },
    { "limit", SCOPE_RUNS, NUMBER(page_size, "N", "list: this many (default: 50)") },
    { "cursor", SCOPE_RUNS, TEXT(cursor, "ID", "list: those older than this run") },
    { "env", SCOPE_RUNS, LIST(env, "NAME=VALUE", "replay: one of its variables; repeatable") },
    { "input", SCOPE_RUNS, LIST(inputs, "PATH", "replay: an input that is not kept; repeatable") },
    { "head", SCOPE_RUNS, TEXT(head, "HASH", "verify: this earlier head must be in the chain") },

    { "keep-files", RETAINING,
      NUMBER(engine.store.retention.files_ms, "PERIOD",
             "uploads, inputs and artifacts (default: 7d)"),
      .unit = UNIT_PERIOD },
    { "keep-content", RETAINING,
      NUMBER(engine.store.retention.content_ms, "PERIOD",
             "code and output (default: 30d; 0: only hashes)"),
      .unit = UNIT_PERIOD },
    { "keep-records", RETAINING,
      NUMBER(engine.store.retention.records_ms, "PERIOD", "the rest of a record (default: 1y)"),
      .unit = UNIT_PERIOD },
    { "sync", RUNNING,
      SWITCH(engine.store.sync, "answer only once the record is on the disk (default)") },
    { "no-sync", RUNNING, SWITCH(engine.store.sync, "answer sooner; a power cut can lose it"),
      .is_negated = true },

    { "requirements", SCOPE_ENV,
      TEXT(env_spec.requirements, "FILE", "the Python packages to install (also -r)") },
    { "r", SCOPE_ENV, TEXT(env_spec.requirements, "FILE", NULL) },
    { "npm", SCOPE_ENV,
      LIST(env_spec.npm_packages, "PACKAGE", "an npm package, such as lodash@4; repeatable") },
    { "adopt", SCOPE_ENV,
      TEXT(env_spec.adopt, "PREFIX", "use this venv or conda prefix as it is") },
    { "python", SCOPE_ENV,
      TEXT(env_spec.python, "PATH", "build on this one (default: the python3 on PATH)") },
    { "python-version", SCOPE_ENV,
      TEXT(env_spec.python_version, "X.Y", "get this Python from uv or micromamba") },
    { "installer", SCOPE_ENV,
      TEXT(env_spec.installer, "NAME", "uv or pip (default: uv if it is on PATH)") },
    { "allow-package", ADDING | SCOPE_TENANT,
      LIST(engine.packages.allowed, "NAME",
           "a package, npm:NAME or * that runs may add; repeatable"),
      .add = value_add_words },
    { "package-bytes", ADDING,
      NUMBER(engine.packages.bytes, "SIZE", "of each tenant's added packages (default: 2G)"),
      .unit = UNIT_BYTES },
    { "index-url", SCOPE_ENV | ADDING,
      TEXT(engine.packages.index_url, "URL", "a mirror of the Python package index") },
    { "npm-registry", SCOPE_ENV | ADDING,
      TEXT(engine.packages.npm_registry, "URL", "a mirror of the npm registry") },
    { "wheels", ADDING,
      TEXT(engine.packages.wheels, "DIR", "add Python packages from this folder alone") },
    { "wheels", SCOPE_ENV,
      TEXT(env_spec.wheels, "DIR", "install from this folder alone, with no network") },
    { "samples", SCOPE_ENV,
      TEXT(samples, "DIR", "check with these analyses instead of the bundled ones") },

    { "environment", EVERYWHERE,
      TEXT(engine.environment, "NAME", "use this one unless a request names another") },
    { "allow-host", EVERYWHERE | SCOPE_TENANT,
      LIST(engine.allowed_hosts, "HOST",
           "a HOST, HOST:PORT or *.DOMAIN that runs may reach; repeatable"),
      .add = value_add_words },
    { "default-host", LONG_LIVED,
      LIST(engine.default_hosts, "HOST", "one of those, for protocols that can't ask; repeatable"),
      .add = value_add_words },
    { "endpoints", SERVING | SCOPE_TENANT,
      LIST(endpoints, "NAMES", "those that a tenant may call (default: all)"),
      .add = value_add_words },
    { "upstream-proxy", RUNNING | SCOPE_WORKER,
      TEXT(engine.upstream_proxy, "URL", "the HTTP proxy through which runs reach their hosts") },
    { "network-bytes", RUNNING,
      NUMBER(engine.network_bytes, "SIZE", "what one run may send and receive (default: 256M)"),
      .unit = UNIT_BYTES },
    { "mount", RUNNING | SCOPE_WORKER | SCOPE_TENANT,
      LIST(engine.mounts, "NAME=DIR", "show a folder read-only at /mnt/NAME; repeatable"),
      .add = value_add_mount },
    { "python", EVERYWHERE & ~SCOPE_ENV,
      TEXT(engine.python, "PATH", "default: the python3 on PATH") },
    { "node", EVERYWHERE, TEXT(engine.node, "PATH", "default: the node on PATH") },
    { "pass-env", RUNNING | SCOPE_TENANT,
      LIST(engine.pass_env, "NAME", "hand this variable on to every run; repeatable"),
      .add = value_add_variables },
    { "threads", RUNNING | SCOPE_WORKER,
      NUMBER(engine.threads, "N", "for numerical libraries (default: the cores, 8 at most)"),
      .minimum = 1, .maximum = 1024 },
    { "allow-content", RUNNING,
      LIST(engine.scan.allowed_kinds, "KIND",
           "accept program, sensitive, active_content or type_mismatch"),
      .add = value_add_words },
    { "forbid-type", RUNNING,
      LIST(engine.scan.forbidden_types, "TYPE", "reject artifacts such as html or image/*"),
      .add = value_add_types },
    { "isolation", EVERYWHERE | SCOPE_TENANT,
      TEXT(engine.isolation, "MODE", "namespaces (default), landlock, auto or vm") },
    { "vm-kernel", VIRTUAL,
      TEXT(engine.vm.kernel, "FILE", "with vm, the guests' (default: the newest in /boot)") },
    { "vm-modules", VIRTUAL,
      TEXT(engine.vm.modules, "DIR", "that kernel's (default: ../lib/modules/VERSION)") },
    { "vm-accel", VIRTUAL, TEXT(engine.vm.accel, "NAME", "auto (default), kvm or emulate") },
    { "vm-memory", VIRTUAL, NUMBER(engine.vm.memory_bytes, "SIZE", "of each guest (default: 2GiB)"),
      .unit = UNIT_BYTES, .minimum = MIN_VM_BYTES, .maximum = GIB(1024) },
    { "vm-cpus", VIRTUAL, NUMBER(engine.vm.cpus, "N", "of each guest with KVM (default: 2)"),
      .minimum = 1, .maximum = 255 },
    { "vm-idle", LONG_LIVED,
      NUMBER(engine.vm.idle_ms, "PERIOD", "stop a guest that is unused so long (default: 10m)"),
      .unit = UNIT_PERIOD, .minimum = 1, .maximum = YEAR_MS },
    { "vm-stall", VIRTUAL,
      NUMBER(engine.vm.stall_ms, "PERIOD", "kill a guest that is silent so long (default: 1m)"),
      .unit = UNIT_PERIOD, .minimum = 2000, .maximum = YEAR_MS },
    { "run-folder", EVERYWHERE,
      TEXT(engine.run_folder, "DIR", "with landlock, for runs' files (default: /tmp/cloche-0)") },
    { "run-ids", EVERYWHERE,
      TEXT(engine.run_ids, "FIRST-LAST", "with landlock, unused user ids for runs") },
    { "cgroup", EVERYWHERE,
      TEXT(engine.cgroup, "PATH", "a cgroup to work beneath, auto (default) or none") },
    { "state", COMMANDS | SCOPE_FILE,
      TEXT(engine.state, "DIR", "records and files (default: ~/.local/state/cloche)") },
    { "config", COMMANDS, TEXT(engine.config_file, "FILE", "settings as lines of name = value") },
    { "json", COMMANDS, SWITCH(json, "print JSON") },
    { "help", COMMANDS, SWITCH(help, "show this") },
    { "h", COMMANDS, SWITCH(help, NULL) },
};

/* Each limit has three options: for one run, for every run, and its ceiling. */
static const struct {
    const char *prefix;
    unsigned scopes;
    size_t offset;
} limit_options[] = {
    { "", ONE_SHOT | SCOPE_EVAL, offsetof(Settings, limits) },
    { "", LONG_LIVED, offsetof(Settings, engine.limits.defaults) },
    { "max-", RUNNING | SCOPE_TENANT, offsetof(Settings, engine.limits.ceilings) },
};

bool option_at(size_t index, Option *ret_option)
{
    if (index < ARRAY_SIZE(options)) {
        *ret_option = options[index];
        return true;
    }

    size_t role = (index - ARRAY_SIZE(options)) / LIMIT_COUNT;
    if (role >= ARRAY_SIZE(limit_options))
        return false;

    const LimitSpec *spec = &limit_specs[(index - ARRAY_SIZE(options)) % LIMIT_COUNT];
    *ret_option = (Option){
        .scopes = limit_options[role].scopes,
        .kind = OPTION_NUMBER,
        .offset = limit_options[role].offset + spec->offset,
        .placeholder = spec->unit == UNIT_BYTES ? "SIZE" : "N",
        .help = *limit_options[role].prefix ? NULL : spec->help,
        .unit = spec->unit,
        .minimum = spec->minimum,
    };
    snprintf(ret_option->name, sizeof(ret_option->name), "%s%s", limit_options[role].prefix,
             spec->name);
    for (char *c = ret_option->name; (c = strchr(c, '_'));)
        *c = '-';
    return true;
}

bool option_find(Bytes name, Scope scope, Option *ret_option)
{
    AUTO_FREE char *dashed = bytes_to_string(name);

    for (char *c = dashed; (c = strchr(c, '_'));)
        *c = '-';
    for (size_t i = 0; option_at(i, ret_option); i++)
        if ((ret_option->scopes & scope) && strcmp(ret_option->name, dashed) == 0)
            return true;
    return false;
}

static int parse_switch(const Option *option, const char *value, bool *ret_on, Error *err)
{
    static const char *const words[] = { "true", "false", "yes", "no", "on", "off", "1", "0" };

    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (!value || strcasecmp(value, words[i]) == 0) {
            *ret_on = (i % 2 == 0) != option->is_negated;
            return 0;
        }
    }
    return error_set(err, ERROR_INVALID, "\"%s\" is neither true nor false", value);
}

static int parse_number(const Option *option, const char *value, uint64_t *ret_number, Error *err)
{
    static const char *const wanted[] = {
        [UNIT_COUNT] = "a whole number",
        [UNIT_BYTES] = "a size such as 512M",
        [UNIT_MS] = "a whole number of milliseconds",
        [UNIT_SECONDS] = "a number of seconds",
        [UNIT_PERIOD] = "a period such as 90s, 30m, 12h, 7d or 1y, nor 0 or forever",
    };

    if (!quantity_parse(value, option->unit, ret_number))
        return error_set(err, ERROR_INVALID, "\"%s\" is not %s", value, wanted[option->unit]);
    if (*ret_number < option->minimum)
        return error_set(err, ERROR_INVALID, "it must be at least %s",
                         quantity_format(option->minimum, option->unit).text);
    if (option->maximum && *ret_number > option->maximum)
        return error_set(err, ERROR_INVALID, "it must be at most %s",
                         quantity_format(option->maximum, option->unit).text);
    return 0;
}

int option_apply(const Option *option, const char *value, Settings *settings, Error *err)
{
    void *field = (char *)settings + option->offset;

    switch (option->kind) {
    case OPTION_SWITCH:
        return parse_switch(option, value, field, err);
    case OPTION_NUMBER:
        return parse_number(option, value, field, err);
    case OPTION_TEXT:
        option_clear(option, settings);
        *(char **)field = alloc_string(value);
        return 0;
    default:
        if (option->add)
            return option->add(field, value, err);
        strlist_add(field, value);
        return 0;
    }
}

void option_clear(const Option *option, Settings *settings)
{
    void *field = (char *)settings + option->offset;

    if (option->kind == OPTION_TEXT)
        free(TAKE_PTR(*(char **)field));
    if (option->kind == OPTION_LIST)
        strlist_free(field);
}

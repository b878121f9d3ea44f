/* Every setting, whether it comes from a flag or from the config file. */
#pragma once

#include "agent/llm_client.h"
#include "config/config.h"
#include "env/build.h"

typedef enum Scope {
    SCOPE_RUN = 1 << 0,
    SCOPE_SERVE = 1 << 1,
    SCOPE_DOCTOR = 1 << 2,
    SCOPE_ENV = 1 << 3,
    SCOPE_ASK = 1 << 4,
    SCOPE_INSPECT = 1 << 5,
    SCOPE_RUNS = 1 << 6,
    SCOPE_KEYS = 1 << 7,
    SCOPE_GC = 1 << 8,
    SCOPE_MCP = 1 << 9,
    SCOPE_WORKER = 1 << 10,
    SCOPE_WORKERS = 1 << 11,
    SCOPE_EVAL = 1 << 12,
    SCOPE_FILE = 1 << 13,
    SCOPE_TENANT = 1 << 14, /* a section of the file */
} Scope;

enum {
    MAX_WORKERS = 4096,
    MAX_EVAL_JOBS = 100,
};

/* As they were typed. */
typedef struct ReadingFlags {
    char *sheet;
    char *encoding;
    char *delimiter;
    char *decimal_mark;
    char *date_order;
    uint64_t header_line; /* or LIMIT_UNSET */
    uint64_t pivot_year;  /* or 0 */
    char *keep_lines;
    char *skip_lines;
    char *row_names;
    StrList text_columns;
    StrList na_values;
    bool keep_totals;
    bool pad_rows;
} ReadingFlags;

typedef struct Settings {
    RunConfig engine;
    LlmConfig model;
    bool help;
    bool json;

    char *listen;
    bool no_auth;
    StrList librechat_keys; /* their files */
    StrList roots;

    uint64_t client_timeout_ms;

    uint64_t storage_bytes;
    uint64_t tenant_sessions;
    TenantWeights share;
    StrList environments;
    StrList endpoints;
    struct Settings *sections; /* one for each tenant that has its own */
    size_t section_count;

    char *tenant;
    bool run_only;
    bool is_operator;
    char *outcome;
    char *task_id;
    char *cursor;
    uint64_t page_size;
    char *head;

    StrList operands;
    char *code;
    char *request_file;
    char *language;
    char *layout;
    StrList inputs;
    StrList env;
    StrList packages;
    StrList accepted;
    Limits limits; /* for this one run */
    char *out;
    bool overwrite;
    bool quiet;
    char *expect_file;
    ReadingFlags reading;

    char *context;
    char *samples_mode;
    char *parent_id;
    char *user;
    bool continues;
    StrList documents;
    StrList drop_inputs;
    uint64_t max_looks;
    uint64_t max_repairs;
    uint64_t deadline_ms;
    uint64_t jobs;

    EnvSpec env_spec;
    char *samples;
} Settings;

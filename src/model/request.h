/* A run request, which every front end builds. Admission reads it, and changes nothing. */
#pragma once

#include "base/id.h"
#include "base/strlist.h"
#include "model/expect.h"
#include "model/input.h"
#include "model/language.h"
#include "model/limits.h"
#include "model/tool_set.h"

#define DEFAULT_TENANT "default"
#define MAX_REQUEST_BYTES MIB(64)

typedef enum Layout {
    LAYOUT_FOLDERS,
    LAYOUT_FLAT,
    LAYOUT_COUNT,
    LAYOUT_UNSET, /* as LANGUAGE_UNSET */
} Layout;

/* It ends with NULL. */
extern const char *const layout_names[LAYOUT_COUNT + 1];

/*
 * A step that has one keeps its variables and its working directory apart from those of other
 * scopes. Its `env` is for itself alone, and its traceback goes to Outputs and not to stderr.
 */
typedef struct StepScope {
    char *name;     /* NULL if it has none */
    char *folder;   /* where a new one starts */
    StrList living; /* any that is not named here is forgotten */
} StepScope;

/* In JavaScript, this one has Node's own global object, which can never be cleared. */
#define FIRST_SCOPE "first"

typedef struct RunRequest {
    char tenant[MAX_TENANT_BYTES + 1];
    Id key_id; /* the text of each of these three is empty if there is none */
    Id replay_of;
    Id session_id;
    Language language;
    char *language_name; /* of LANGUAGE_DEFINED */
    Layout layout;
    Buffer code;
    Buffer stdin_bytes;
    StrList args;
    StrList env; /* NAME=VALUE */
    Input *inputs;
    size_t input_count;
    Limits limits;
    char *environment;   /* NULL for the default one */
    char *working_dir;   /* inside the sandbox, or NULL */
    uint64_t compile_ms; /* of its wall_ms, or 0. A compiled program gets the rest, as CPU time. */
    StrList packages;
    StrList package_lock; /* of a replay, which gets exactly those in their place */
    bool accepts_source;
    StrList allowed_modules;
    StrList allowed_hosts;
    StrList endpoints;
    ToolSet tools;
    char *user;
    char *task_id;
    bool stream;
    StepScope scope;

    /* With both, load does not change its outcome. */
    bool may_exceed_queue;
    bool excludes_runqueue_wait; /* from its time on the clock */

    bool has_large_stack; /* it may grow to memory_bytes */
    bool tracks_inputs;   /* for result_opened_input(); not for a step */

    /*
     * The run starts in output/, with a copy of each input there that it may change. A copy is an
     * artifact only if it has changed. Not for a step.
     */
    bool edits_inputs;
    Expect expect;
} RunRequest;

void step_scope_free(StepScope *scope);

RunRequest request_new(void);
RunRequest request_new_step(const Id *session_id);
void request_free(RunRequest *request);
void request_set_tenant(RunRequest *request, const char *tenant);

/* Any that is not built in is left for admission to look up. */
void request_set_language(RunRequest *request, const char *name);

/* For `user`, `task_id` and other short texts that are recorded. */
int request_check_label(const char *field, Bytes label, Error *err);

/* ERROR_INVALID for a malformed host, and ERROR_FORBIDDEN for one outside `permitted`. */
int request_check_hosts(const char *field, const StrList *hosts, const StrList *permitted,
                        Error *err);

bool request_is_step(const RunRequest *request);

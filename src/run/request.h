/* What every front end turns its input into. */
#pragma once

#include "base/id.h"
#include "base/sha256.h"
#include "base/strlist.h"
#include "run/language.h"
#include "run/limit.h"
#include "table/expect.h"

#define DEFAULT_TENANT "default"
#define MAX_REQUEST_BYTES MIB(64)

enum { MAX_INPUTS = 10000 };

typedef enum Layout {
    LAYOUT_FOLDERS,
    LAYOUT_FLAT,
    LAYOUT_COUNT,
    LAYOUT_UNSET, /* as LANGUAGE_UNSET */
} Layout;

/* It ends with NULL. */
extern const char *const layout_names[LAYOUT_COUNT + 1];

typedef struct Input {
    char *name;
    Buffer content;
    char *url;       /* if set, the content is fetched from there */
    char *copy_path; /* if set too, what was fetched is also kept in this new file */
    char *host_path; /* if set, the content is this file's; no caller over HTTP can set it */
    char *alias;     /* likewise: a second name, for the working directory of the flat layout */
    bool as_output;  /* likewise: it is an artifact, which a check finds in output/ */
    bool is_vetted;  /* host_path had no link in it when it was judged, and must get none */
    char *pin;       /* if set, keeps the stored file from expiring: see store/pin.h */
    uint64_t bytes;
    Id file_id;            /* of the stored file that has its bytes, if its text is not empty */
    Sha256 sha256;         /* likewise, until its run has been admitted */
    bool is_wanted_back;   /* whoever reserved its copy_path also sees to that file afterwards */
    uint64_t copied_bytes; /* what its copy in a session takes; unless 0, it is never mounted */
} Input;

/*
 * A step that has one keeps its variables and its working directory apart from those of other
 * scopes. Its `env` is for itself alone, and its traceback goes to the harvest and not to stderr.
 */
typedef struct StepScope {
    char *name;     /* NULL if it has none */
    char *folder;   /* where a new one starts */
    StrList living; /* any that is not named here is forgotten */
} StepScope;

/* In JavaScript, this one has Node's own global object, which can never be cleared. */
#define FIRST_SCOPE "first"

/* What the operator allows a run's proxy. */
typedef struct NetworkTerms {
    StrList hosts;
    uint64_t bytes;
} NetworkTerms;

typedef struct RunRequest {
    char tenant[MAX_TENANT_BYTES + 1];
    Id key_id; /* the text of either is empty if there is none */
    Id replay_of;
    Id session_id; /* likewise; the next two are filled in as a step is admitted */
    Id previous_run_id;
    uint64_t step;
    Language language;
    Layout layout;
    Buffer code;
    Buffer stdin_bytes;
    StrList args;
    StrList env;        /* NAME=VALUE */
    StrList former_env; /* of a session: replaced values, which a variable may still hold */
    Input *inputs;
    size_t input_count;
    Limits limits;
    char *environment; /* NULL for the default one */
    char *working_dir; /* inside the sandbox, or NULL */
    StrList allowed_modules;
    StrList allowed_hosts;
    const NetworkTerms *network; /* on a worker, those of the service; otherwise NULL */
    char *user;
    char *task_id;
    bool stream;
    StepScope scope;
    bool is_alone; /* what earlier steps left running stays still, so the output is all its own */

    /* Load is not to change its outcome: it may overfill the queue, and waits for a core for free.
     */
    bool is_patient;
    bool has_neighbours;  /* there are other tenants, for whom it has to leave room */
    bool has_large_stack; /* it may grow to memory_bytes */
    Expect expect;

    /* Unless 0, `code` is a job for the table helper, which may fill this much of a real disk. */
    uint64_t scratch_bytes;
} RunRequest;

void input_free(Input *input);

RunRequest request_new(void);
RunRequest request_new_step(const Id *session_id);
void request_free(RunRequest *request);
void request_set_tenant(RunRequest *request, const char *tenant);

/* Refuses, with ERROR_INVALID, what no sandbox could be given. Sorts the inputs and unwraps the
 * code. */
int request_check(RunRequest *request, Error *err);

/* For `user` and its kin. */
int request_check_label(const char *field, Bytes label, Error *err);

/* Refuses a host that is malformed, with ERROR_INVALID, or that `permitted` does not cover, with
 * ERROR_FORBIDDEN. */
int request_check_hosts(const char *field, const StrList *hosts, const StrList *permitted,
                        Error *err);

/* A guess from the code: whether it uses matplotlib, by whatever way. */
bool request_may_draw(const RunRequest *request);

/* Of `env` and `former_env`, which the service holds for as long as a session lasts. */
uint64_t request_variable_bytes(const RunRequest *request);

bool request_is_step(const RunRequest *request);
bool request_has_urls(const RunRequest *request);

/* The input whose path ends in the same file name as `path`, or NULL. */
const Input *request_find_namesake(const RunRequest *request, const char *path);

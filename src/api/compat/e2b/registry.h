/*
 * What E2B's clients know of a sandbox beyond its session: a box. It has an id of its own, which
 * unlike the session's is in no record or log.
 *
 * A call into it needs its token, or a key of its tenant. But the Python client sends neither when
 * it manages contexts, which runs nothing and reads nothing of the sandbox's. There the id is the
 * secret.
 */
#pragma once

#include <sys/queue.h>

#include "http/auth.h"
#include "http/request.h"

enum { REMEMBERED_PROCESSES = 64 };

typedef struct Context {
    Id id;
    Id scope; /* a restart changes it */
    Language language;
    char *folder;
    bool is_default; /* of its language */
} Context;

typedef struct Process {
    uint64_t step; /* which stands for its pid */
    Id run_id;
} Process;

typedef struct Box {
    Id id;
    Id token;
    Id session_id;
    Key owner;
    char *template;
    json_t *metadata;
    Context *contexts;
    size_t context_count;
    bool has_had_javascript; /* as a default context */
    Process processes[REMEMBERED_PROCESSES];
    TAILQ_ENTRY(Box) link;
} Box;

struct Boxes {
    pthread_mutex_t mutex;
    TAILQ_HEAD(, Box) list; /* the newest first */
};

Boxes *boxes_new(void);
void boxes_free(Boxes *boxes);

/* As access_check(). It makes the box's owner the exchange's caller, and fills in its two ids. */
unsigned boxes_let_in(Exchange *exchange, const Guard *guard, Access access,
                      const Credentials *credentials, Error *err);

/* The rest is called with the lock held. */

/* Takes `metadata` over. Those whose sessions have ended are forgotten meanwhile. */
Box *boxes_add(const Exchange *exchange, const Id *session_id, const char *template,
               json_t *metadata);

/* NULL if there is none, or its session has ended. */
Box *boxes_find(const Exchange *exchange, const char *id);

/* If the key that made it is in force no more, gives it to the caller, with a new token. */
void boxes_renew(const Exchange *exchange, Box *box);

/* Its session as JSON, or NULL if that has ended. */
json_t *boxes_describe_session(const Exchange *exchange, const Box *box);

/* As E2B describes a sandbox, or NULL likewise. */
json_t *e2b_describe_box(const Exchange *exchange, const Box *box, bool with_token);

/* With no lock held: a step of the exchange's session, in a scope that is no context's. */
RunRequest boxes_new_shell_step(const Exchange *exchange, const char *folder);

/* A path as E2B takes it, made absolute in a new string. */
char *boxes_resolve_path(const char *path);

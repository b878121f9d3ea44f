#include "api/compat/e2b/registry.h"

#include <nettle/memops.h>
#include <string.h>

#include "api/compat/e2b/routes.h"
#include "base/alloc.h"
#include "base/lock.h"
#include "base/path.h"
#include "sandbox/layout.h"

Boxes *boxes_new(void)
{
    Boxes *boxes = alloc_zeroed(sizeof(*boxes));

    pthread_mutex_init(&boxes->mutex, NULL);
    TAILQ_INIT(&boxes->list);
    return boxes;
}

static void box_free(Box *box)
{
    for (size_t i = 0; i < box->context_count; i++)
        free(box->contexts[i].folder);
    free(box->contexts);
    free(box->template);
    json_decref(box->metadata);
    free(box);
}

void boxes_free(Boxes *boxes)
{
    for (Box *next, *box = TAILQ_FIRST(&boxes->list); box; box = next) {
        next = TAILQ_NEXT(box, link);
        box_free(box);
    }
    pthread_mutex_destroy(&boxes->mutex);
    free(boxes);
}

json_t *boxes_describe_session(const Exchange *exchange, const Box *box)
{
    json_t *session = NULL;

    sessions_describe(exchange->sessions, box->owner.tenant, &box->session_id, session_to_json,
                      &session, &(Error){ 0 });
    return session;
}

static bool is_alive(const Exchange *exchange, const Box *box)
{
    return sessions_has(exchange->sessions, box->owner.tenant, &box->session_id);
}

Box *boxes_add(const Exchange *exchange, const Id *session_id, const char *template,
               json_t *metadata)
{
    Boxes *boxes = exchange->boxes;
    Box *box;

    for (Box *next = TAILQ_FIRST(&boxes->list); (box = next);) {
        next = TAILQ_NEXT(box, link);
        if (!is_alive(exchange, box)) {
            TAILQ_REMOVE(&boxes->list, box, link);
            box_free(box);
        }
    }

    box = alloc_zeroed(sizeof(*box));
    *box = (Box){ id_new(),
                  id_new(),
                  *session_id,
                  exchange->caller,
                  alloc_string(template),
                  .metadata = metadata };
    TAILQ_INSERT_HEAD(&boxes->list, box, link);
    return box;
}

static bool is_secret(const Id *secret, const char *offered)
{
    return strlen(offered) == strlen(secret->text) &&
           memeql_sec(secret->text, offered, strlen(offered));
}

Box *boxes_find(const Exchange *exchange, const char *id)
{
    Box *box = TAILQ_FIRST(&exchange->boxes->list);

    while (box && !is_secret(&box->id, id))
        box = TAILQ_NEXT(box, link);
    return box && is_alive(exchange, box) ? box : NULL;
}

/* A token is worth no more than the key that it was got with, or the want of one. */
static bool is_in_force(Store *store, const Key *key)
{
    AUTO(keys_free) Keys keys = { 0 };

    if (store_list_keys(store, &keys, &(Error){ 0 }) < 0)
        return false;
    for (size_t i = 0; i < keys.count; i++)
        if (strcmp(keys.items[i].id.text, key->id.text) == 0)
            return keys.items[i].revoked_ms == 0;
    return keys.count == 0;
}

void boxes_renew(const Exchange *exchange, Box *box)
{
    if (is_in_force(runner_store(exchange->runner), &box->owner))
        return;
    box->owner = exchange->caller;
    box->token = id_new();
}

/* A caller whose tenant is known without a key finds no other tenant's. */
static bool take_box(Exchange *exchange, const char *tenant, Id *ret_token)
{
    LOCK_GUARD(&exchange->boxes->mutex);
    const Box *box = boxes_find(exchange, exchange_header(exchange, E2B_SANDBOX_HEADER));

    if (!box || (*tenant && strcmp(tenant, box->owner.tenant) != 0))
        return false;
    exchange->box_id = box->id;
    exchange->session_id = box->session_id;
    exchange->caller = box->owner;
    *ret_token = box->token;
    return true;
}

unsigned boxes_let_in(Exchange *exchange, const Guard *guard, Access access,
                      const Credentials *credentials, Error *err)
{
    const char *offered = exchange_header(exchange, "X-Access-Token");
    Store *store = runner_store(exchange->runner);
    Key key;
    Id token;

    unsigned status = access_check(store, guard, access, credentials, &key, err);
    if (status != MHD_HTTP_OK)
        return status;
    if (!take_box(exchange, key.tenant, &token))
        return e2b_status_of(MHD_HTTP_NOT_FOUND, err);
    if ((offered ? is_secret(&token, offered) : access == ACCESS_SANDBOX_ID) &&
        is_in_force(store, &exchange->caller))
        return MHD_HTTP_OK;

    if (access_check(store, guard, ACCESS_KEY, credentials, &key, err) == MHD_HTTP_OK &&
        *key.id.text && strcmp(key.tenant, exchange->caller.tenant) == 0) {
        exchange->caller = key;
        return MHD_HTTP_OK;
    }
    error_format(err, ERROR_UNAUTHENTICATED, 0,
                 "this sandbox's access token is needed, as X-Access-Token, and the key that made "
                 "it must be in force");
    return MHD_HTTP_UNAUTHORIZED;
}

RunRequest boxes_new_shell_step(const Exchange *exchange, const char *folder)
{
    RunRequest step = request_new_step(&exchange->session_id);

    exchange_claim(exchange, &step);
    step.language = LANGUAGE_BASH;
    step.scope.name = alloc_string("shell");
    step.scope.folder = boxes_resolve_path(folder);
    return step;
}

char *boxes_resolve_path(const char *path)
{
    bool is_from_home = path[0] == '~' && (path[1] == '/' || !path[1]);

    return path_resolve(SANDBOX_SESSION_HOME,
                        is_from_home ? path + 1 + strspn(path + 1, "/") : path);
}

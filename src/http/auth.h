/* Who is calling, and whether they may. Every request passes here before anything else is done. */
#pragma once

#include "http/origin_check.h"
#include "http/peer_user.h"
#include "store/keys.h"

/* What a route asks of its caller. The strictest is first, so that an oversight gives that. */
typedef enum Access {
    ACCESS_LISTING, /* as the next, and never under --no-auth, where an id is the only secret */
    ACCESS_RECORDS, /* a key that is not run-only */
    ACCESS_KEY,
    ACCESS_JWT,   /* that, or LibreChat's token: see api/compat/librechat/access.h */
    ACCESS_TOKEN, /* these two are for calls into an E2B sandbox: see api/compat/e2b/access.h */
    ACCESS_SANDBOX_ID,
    ACCESS_OPEN,
} Access;

/* Any of the headers may be NULL. */
typedef struct Credentials {
    const char *host;
    const char *origin;
    const char *authorization;
    const char *api_key;
    Peer *peer;
} Credentials;

/* What follows "Bearer" in the Authorization header, or nothing. */
Bytes auth_bearer(const Credentials *credentials);

/*
 * Gives the caller's key, which has no id if none is needed. Its tenant is empty if the route
 * admits callers without learning who they are.
 */
int auth_check(Store *store, const OriginPolicy *policy, Access access,
               const Credentials *credentials, Key *ret_caller, Error *err);

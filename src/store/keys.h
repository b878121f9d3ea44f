/* API keys: "cloche_", a public id, "_" and a secret. Only a hash of the whole is stored. */
#pragma once

#include "base/strlist.h"
#include "model/limits.h"
#include "store/store.h"

/* With a user id, the tenant of a local user who calls without a key. A key may have it too. */
#define LOCAL_USER_PREFIX "uid:"

typedef struct Key {
    Id id;
    char tenant[MAX_TENANT_BYTES + 1];
    bool run_only;    /* it can't read records */
    bool is_operator; /* it sees the metrics of the whole service */
    uint64_t created_ms;
    uint64_t revoked_ms; /* or 0 */
    Sha256 hash;
} Key;

typedef struct Keys {
    Key *items;
    size_t count;
} Keys;

/* ERROR_INVALID unless it has only letters, digits, ".", "_" and "-", or names a local user. */
int store_check_tenant(const char *name, Error *err);

/* Takes `run_only` and `is_operator` from `rights`. */
int store_create_key(Store *store, const char *tenant, const Key *rights, Key *ret_key,
                     char **ret_secret, Error *err);
int store_list_keys(Store *store, Keys *keys, Error *err);

/* Takes a key's id, or the key itself. Revoking one twice is no error. */
int store_revoke_key(Store *store, const char *text, Key *ret_key, Error *err);

/* 1 once a key has been made, even if all have been revoked; or else 0. */
int store_needs_keys(Store *store, Error *err);

/*
 * Those that have a key in force, other than one for monitoring, and the `others`, who need none.
 * While there are neither, those that have stored something.
 */
uint64_t store_count_tenants(Store *store, const StrList *others);

/* ERROR_UNAUTHENTICATED for anything but a key that is in force. */
int store_authenticate(Store *store, const char *secret, Key *ret_key, Error *err);

void keys_free(Keys *keys);

#include "http/auth.h"

#include <stdio.h>
#include <string.h>

#include "model/request.h"

static const Key operator_without_key = { .tenant = DEFAULT_TENANT, .is_operator = true };

Bytes auth_bearer(const Credentials *credentials)
{
    Bytes header = bytes_of(credentials->authorization);

    return bytes_starts_with_any_case(header, "Bearer ")
               ? bytes_trim(bytes_skip(header, strlen("Bearer ")))
               : bytes_of("");
}

/* A client may fill one of the two with a placeholder, or a proxy with its own. */
static int authenticate(Store *store, const Credentials *credentials, Key *ret_caller, Error *err)
{
    Bytes offered[] = { auth_bearer(credentials), bytes_of(credentials->api_key) };
    int status = error_set(err, ERROR_UNAUTHENTICATED,
                           "an API key is needed, as Authorization: Bearer KEY or X-API-Key: KEY");

    for (size_t i = 0; status == -ERROR_UNAUTHENTICATED && i < ARRAY_SIZE(offered); i++) {
        AUTO_FREE char *secret = bytes_to_string(bytes_trim(offered[i]));
        if (*secret)
            status = store_authenticate(store, secret, ret_caller, err);
    }
    return status;
}

/* Root and the service's own user can read the state folder anyway. */
static Key key_of_user(uid_t uid)
{
    Key key = { 0 };

    if (uid == 0 || uid == geteuid())
        return operator_without_key;
    snprintf(key.tenant, sizeof(key.tenant), LOCAL_USER_PREFIX "%u", uid);
    return key;
}

static int check_without_keys(const OriginPolicy *policy, Access access,
                              const Credentials *credentials, Key *ret_caller, Error *err)
{
    if (origin_check(policy, credentials->host, credentials->origin, err) < 0)
        return error_return(err);
    if (access == ACCESS_OPEN)
        return 0;

    /* Callers may then be on other hosts, or behind a forwarded port, and can't be told apart. */
    if (policy->any_host) {
        *ret_caller = operator_without_key;
        if (access == ACCESS_LISTING)
            return error_set(
                err, ERROR_FORBIDDEN,
                "with --no-auth nothing is listed; use `cloche runs list`, or make a key");
        return 0;
    }
    if (peer_identify(credentials->peer, err) < 0)
        return error_wrap(err,
                          "until it has a key (cloche keys create), this service must know which "
                          "user of the host is calling");
    *ret_caller = key_of_user(credentials->peer->uid);
    return 0;
}

/* A page can't forge a key, so once there are keys neither Host nor Origin matters. */
int auth_check(Store *store, const OriginPolicy *policy, Access access,
               const Credentials *credentials, Key *ret_caller, Error *err)
{
    int needs_keys = store_needs_keys(store, err);

    *ret_caller = (Key){ 0 };
    if (needs_keys < 0)
        return needs_keys;
    if (!needs_keys && !policy->was_keyed)
        return check_without_keys(policy, access, credentials, ret_caller, err);
    if (access > ACCESS_JWT)
        return 0;
    if (authenticate(store, credentials, ret_caller, err) < 0)
        return error_return(err);
    if (ret_caller->run_only && access < ACCESS_KEY)
        return error_set(err, ERROR_FORBIDDEN, "this key is run-only, and can't read records");
    return 0;
}

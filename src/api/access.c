#include "api/access.h"

#include <microhttpd.h>
#include <string.h>

#include "run/request.h"

static unsigned refuse(unsigned status, const char *reason, Error *err)
{
    error_format(err, EACCES, 0, "%s", reason);
    return status;
}

/* A client may fill one of the two with a placeholder, or a proxy with its own. */
static int authenticate(Store *store, const Credentials *credentials, Key *ret_caller, Error *err)
{
    Bytes bearer = bytes_of(credentials->authorization);
    Bytes offered[] = {
        bytes_starts_with_any_case(bearer, "Bearer ") ? bytes_skip(bearer, strlen("Bearer "))
                                                      : bytes_of(""),
        bytes_of(credentials->api_key),
    };
    int status = error_set(err, EACCES,
                           "an API key is needed, as Authorization: Bearer KEY or X-API-Key: KEY");

    for (size_t i = 0; status == -EACCES && i < ARRAY_SIZE(offered); i++) {
        AUTO_FREE char *secret = bytes_to_string(bytes_trim(offered[i]));
        if (*secret)
            status = store_authenticate(store, secret, ret_caller, err);
    }
    return status;
}

/* A page can't forge a key, so once there are keys neither Host nor Origin matters. */
unsigned access_check(Store *store, const Guard *guard, Access access,
                      const Credentials *credentials, Key *ret_caller, Error *err)
{
    int needs_keys = store_needs_keys(store, err);

    *ret_caller = (Key){ 0 };
    if (needs_keys < 0)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (!needs_keys && !guard->was_keyed) {
        if (guard_check(guard, credentials->host, credentials->origin, err) < 0)
            return MHD_HTTP_FORBIDDEN;
        if (access == ACCESS_LISTING && guard->any_host)
            return refuse(MHD_HTTP_FORBIDDEN,
                          "with --no-auth nothing is listed; use `cloche runs list`, or make a key",
                          err);
        *ret_caller = (Key){ .tenant = DEFAULT_TENANT, .is_operator = true };
        return MHD_HTTP_OK;
    }
    if (access == ACCESS_OPEN)
        return MHD_HTTP_OK;
    if (authenticate(store, credentials, ret_caller, err) < 0)
        return err->code == EACCES ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_SERVICE_UNAVAILABLE;
    if (ret_caller->run_only && access < ACCESS_KEY)
        return refuse(MHD_HTTP_FORBIDDEN, "this key is run-only, and can't read records", err);
    return MHD_HTTP_OK;
}

#include "api/compat/librechat/access.h"

#include <stdio.h>

#include "base/clock.h"

static const JwtPolicy jwt_policy = { "librechat", "codeapi", .max_lifetime_s = 300 };

static int check_label(const json_t *claims, const char *name, Error *err)
{
    Bytes text = bytes_of(json_text_at(claims, name));

    if (text.size == 0 || request_check_label(name, text, err) < 0)
        return error_set(err, ERROR_UNAUTHENTICATED, "the JWT's %s must be a short, plain text",
                         name);
    return 0;
}

/* Even a service that needs no key checks a JWT, or its users would become one without a word. */
int librechat_access_check(HttpRequest *http, const OriginPolicy *policy,
                           const Credentials *credentials, Error *err)
{
    Bytes bearer = auth_bearer(credentials);
    const JwtKey *key;

    if (!jwt_is_token(bearer))
        return auth_check(runner_store(http->runner), policy, ACCESS_KEY, credentials,
                          &http->caller, err);
    if (jwt_verify(http->jwt_keys, bearer, &key, &http->jwt_claims, err) < 0 ||
        jwt_check_claims(http->jwt_claims, &jwt_policy, clock_unix_ms() / 1000, err) < 0 ||
        check_label(http->jwt_claims, "sub", err) < 0 ||
        (json_object_get(http->jwt_claims, "tenant_id") &&
         check_label(http->jwt_claims, "tenant_id", err) < 0))
        return error_return(err);
    snprintf(http->caller.tenant, sizeof(http->caller.tenant), "%s", key->tenant);
    return 0;
}

const char *librechat_user(const HttpRequest *http)
{
    return json_text_at(http->jwt_claims, "sub");
}

const char *librechat_tenant_id(const HttpRequest *http)
{
    return bytes_of(json_text_at(http->jwt_claims, "tenant_id")).data;
}

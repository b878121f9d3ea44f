/* Who is calling: a user whom LibreChat's JWT names, or else whoever the service lets in. */
#pragma once

#include "http/router.h"

/* For ACCESS_JWT. */
int librechat_access_check(HttpRequest *http, const OriginPolicy *policy,
                           const Credentials *credentials, Error *err);

/* NULL without a JWT. LibreChat's User-Id header comes only with uploads, and proves nothing. */
const char *librechat_user(const HttpRequest *http);

/* Which of LibreChat's own tenants that user is in, or "". */
const char *librechat_tenant_id(const HttpRequest *http);

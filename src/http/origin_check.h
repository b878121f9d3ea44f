/*
 * Keeps web pages out. Any page can send a request to localhost, and with DNS rebinding it can make
 * the browser believe that the service is the page's own origin.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct OriginPolicy {
    bool any_host;
    bool was_keyed; /* at the start: it then always needs keys, and may listen anywhere */
    bool has_tls;
    char host[256]; /* as the operator wrote it */
    unsigned port;
} OriginPolicy;

/* Either header may be NULL. */
int origin_check(const OriginPolicy *policy, const char *host_header, const char *origin_header,
                 Error *err);

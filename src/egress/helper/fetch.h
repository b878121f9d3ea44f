/* Downloads an input. libcurl speaks HTTP and TLS, but the policy makes every connection. */
#pragma once

#include "egress/helper/policy.h"

/* Call it before there is a second thread. */
int fetch_init(Error *err);

/* `ca_path` is a file of certificates to trust in place of the system's, or NULL. */
int fetch_url(EgressPolicy *policy, const char *url, const char *ca_path, int out_fd, Error *err);

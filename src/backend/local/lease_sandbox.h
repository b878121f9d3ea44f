/* Gets a lease its sandbox, and a session its kernels, as warm as the code allows. */
#pragma once

#include "backend/local/lease.h"

int lease_take_sandbox(Lease *lease, const Cancel *cancel, Error *err);

/* Its first step chooses the sandbox. Until one has succeeded in that, there is nothing to lose. */
int lease_open_session(Lease *lease, const Cancel *cancel, Error *err);
int lease_provide_kernel(Lease *lease, KernelId kernel, Error *err);

bool lease_is_forked(const Lease *lease);

/* A run that can start again finds out for itself what its code does. */
bool lease_conflicts_with_zygote(const Lease *lease);

/* `may_use_tls`: the proxy may itself download, or call an endpoint. It points into the others. */
ProxySpec lease_proxy_spec(const RunConfig *config, const ExecSpec *spec, bool may_use_tls);
int lease_start_proxy(Lease *lease, const ExecSpec *spec, Error *err);

/* Ends a session's sandbox, with its proxy and its packages. */
void lease_drop_sandbox(Lease *lease);

/* Whether the inputs are to be in output/ too: once any code has looked in /mnt/data. */
bool lease_shows_data(Lease *lease, const ExecSpec *spec);

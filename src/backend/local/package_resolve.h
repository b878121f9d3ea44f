/* Finds a set of packages among those that are kept, or has an installer make it in a sandbox. */
#pragma once

#include "backend/backend.h"
#include "backend/local/package_store.h"

/* An installer's sandbox, whose files last until it is closed. All zeroes is none. */
typedef struct Installation {
    Lease *lease;
    void (*close)(Lease *lease);
    int workspace_fd;
} Installation;

typedef struct Resolver {
    PackageIndex index;
    const char *environment_digest;

    /* Runs a spec in that environment. Nothing can act in what it leaves. */
    int (*run)(void *context, const ExecSpec *spec, const Cancel *cancel, Report *report,
               Installation *ret_installation, Error *err);
    void *context;
} Resolver;

/* All that is `wanted`, in the versions of `lock` if that can be. With none, exactly the lock. */
typedef struct PackageRequest {
    const StrList *lock;
    const StrList *wanted;
} PackageRequest;

/* What the index can't give, or not in time, is ERROR_NO_PACKAGE. */
int package_resolve(const Resolver *resolver, PackageRequest request, const Cancel *cancel,
                    uint64_t deadline_ms, PackageSet *ret_set, Error *err);

/* Gives a spec the network that an installer has. */
void package_allow_sources(const PackageConfig *sources, bool has_npm, ExecSpec *spec);

/*
 * One version of one environment, ready for runs: a launcher with its root, and buckets. It never
 * changes. When its files do, a new one takes over, and this one ends with its last run.
 *
 * The root holds the mounts and the zygotes hold the environment variables, so a tenant that has
 * either of its own shares none of this.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backend/local/env_probe.h"
#include "backend/local/pool.h"

typedef void (*Stamper)(Buffer *stamp, const char *path);

typedef struct Watch {
    char *path;
    Stamper stamp;
} Watch;

typedef struct Environment {
    const Tenant *tenant; /* whose mounts and variables it has */
    EnvProbe probe;
    CommandBuilder builder;
    ModuleIndex modules;
    SandboxFactory factory;
    Pool *pool;
    StrList visible_paths;        /* what its sandboxes show, beside the system's own folders */
    atomic_bool build_has_failed; /* the last attempt to build a sandbox failed */
    atomic_uint users;

    Buffer stamp;
    Watch *watches; /* of what it was made from, mounts or hides */
    size_t watch_count;
    char *font_folder;
    pthread_mutex_t font_mutex;
    bool has_font_cache;
} Environment;

/*
 * It has one user. ERROR_INVALID means only that there is no environment of that name. With no pool
 * it starts nothing, and only tells what its sandboxes would show.
 */
int environment_new(const RunConfig *config, const Tenant *tenant, const char *name,
                    const CgroupTree *cgroups, Pool *pool, Environment **ret_environment,
                    Error *err);
void environment_release(Environment *environment);

/* Whether nothing has been installed, removed or replaced since it was made. It calls stat(). */
bool environment_is_current(const Environment *environment);

/* Whether a sandbox can be built. */
int environment_check(Environment *environment, Error *err);

/* Before the first run that may draw: has matplotlib list the fonts, which can take seconds. */
void environment_prepare_fonts(Environment *environment, const ExecSpec *spec);

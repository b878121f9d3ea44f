/* An environment as a worker describes it to a service. */
#pragma once

#include "backend/backend.h"
#include "backend/local/env_probe.h"
#include "cluster/protocol/codec.h"
#include "config/config.h"

typedef struct EnvAdvert {
    char *name;
    bool is_default;
    const char *origin;
    Inventory inventory;
    StrList mounts;
    Error lacks[MAX_LANGUAGES]; /* the kind is 0 for a language that it has */
} EnvAdvert;

typedef struct EnvAdverts {
    EnvAdvert *items;
    size_t count;
    StrList mount_sets; /* of the tenants that have mounts of their own */
} EnvAdverts;

/*
 * Stands for a tenant and the names of its own mounts, on which a service and a worker must agree.
 * It is empty for one that has the general mounts.
 */
Sha256 mount_set_of(const Tenant *tenant);

EnvAdvert advert_of(const EnvProbe *probe, const StrList *mounts);

/* This machine's. One that is broken is left out, with a line in `problems`. */
EnvAdverts adverts_probe(const RunConfig *config, StrList *problems);

/* It changes when an environment has been made, replaced or removed. A new string. */
char *adverts_stamp(const RunConfig *config);

void codec_adverts(Codec *codec, EnvAdverts *adverts);
void adverts_free(EnvAdverts *adverts);

/* NULL stands for the default one. */
const EnvAdvert *adverts_find(const EnvAdverts *adverts, const char *name);

/* As that tenant gets it: with its own mounts, if it has any. */
EnvAdvert advert_copy(const EnvAdvert *advert, const Tenant *tenant);
void advert_free(EnvAdvert *advert);
int advert_check(const EnvAdvert *advert, Language language, Error *err);

/* The environment that a run got. Its inventory is sent only if the service expected another. */
typedef struct WorkerEnv {
    StrList visible_paths;
    StrList mounts;
    bool is_unexpected;
    Inventory inventory;
} WorkerEnv;

void worker_env_write(Codec *codec, const EnvInfo *env_info, const Sha256 *expected);
void worker_env_read(Codec *codec, WorkerEnv *worker_env);
void worker_env_free(WorkerEnv *worker_env);

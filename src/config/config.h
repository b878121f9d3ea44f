/* What the operator has chosen. Whatever is built from it may keep pointing at it. */
#pragma once

#include "egress/proxy_settings.h"
#include "model/endpoint.h"
#include "model/exec_spec.h"
#include "model/result.h"
#include "model/store_config.h"
#include "model/tenant.h"
#include "sandbox/isolation.h"

#define MIN_TOTAL_MEMORY MIB(128)
#define MIN_VM_BYTES MIB(512)

/* What QEMU takes beside its guest's memory: mostly the code that it has translated. */
#define QEMU_OWN_BYTES MIB(256)

enum { MIN_SESSION_MS = 100 };

/* Both are optional, and may be called in any thread. */
typedef struct Observer {
    void (*on_run)(void *context, const ExecSpec *spec, const RunResult *result, uint64_t total_ms);

    /* For what the operator should know, though no caller's request failed. */
    void (*on_notice)(void *context, const char *message);
    void *context;
} Observer;

/* Any may be NULL. All but the first are paths. */
typedef struct BrokerConfig {
    char *url;
    char *credentials;
    char *ca;
    char *cert;
    char *key;
} BrokerConfig;

/* Which packages runs may add, and from where. Each of the three sources may be NULL. */
typedef struct PackageConfig {
    StrList allowed;
    char *index_url;
    char *npm_registry;
    char *wheels;
    uint64_t bytes; /* of each tenant's */
} PackageConfig;

/* For the tenants that have a virtual machine. The first two may be NULL, for the host's own. */
typedef struct VmConfig {
    char *kernel;
    char *modules;
    char *accel;
    uint64_t memory_bytes;
    uint64_t cpus;
    uint64_t idle_ms;
    uint64_t stall_ms;
} VmConfig;

/* What the worker in such a machine gets from outside. Anywhere else it is all zeroes. */
typedef struct GuestHooks {
    char *packaged_etc;
    ProxyStandIn proxy;
} GuestHooks;

typedef struct RunConfig {
    char *install_folder;
    char *state;
    char *config_file; /* or NULL */
    char *tls_cert;    /* these three are here so that no sandbox is shown them */
    char *tls_key;
    BrokerConfig broker;
    char *python; /* NULL: the one on PATH */
    char *node;
    char *environment; /* the default one, or NULL */
    StrList mounts;    /* NAME=FOLDER */
    StrList allowed_hosts;
    StrList default_hosts; /* for protocols that can't ask */
    uint64_t network_bytes;
    Endpoints endpoints;
    char *upstream_proxy; /* or NULL */
    DefinedLanguages languages;
    PackageConfig packages;
    char *isolation;
    char *run_folder; /* these two are NULL for the defaults */
    char *run_ids;
    VmConfig vm;
    GuestHooks guest;
    char *cgroup;
    StrList pass_env;
    uint64_t threads;
    bool is_one_shot; /* it is to make one run */
    bool cold;
    uint64_t spares;
    uint64_t max_spares; /* of all kinds together, or 0 for no bound */
    uint64_t warm_bytes;
    uint64_t warm_ms;
    StrList preload;
    uint64_t cache_bytes;   /* of a worker, for each tenant */
    uint64_t total_memory;  /* 0 for a short-lived command; resource_budget.h divides it */
    uint64_t service_bytes; /* for this process's own heap */
    uint64_t sandbox_bytes; /* for runs and sessions */
    uint64_t workers;
    uint64_t extra_workers; /* see Queue */
    uint64_t queue;
    uint64_t tool_runs; /* at once */
    uint64_t connections;
    uint64_t sessions; /* at once; 0 for a command that has none */
    uint64_t session_idle_ms;
    uint64_t session_lifetime_ms;
    uint64_t keep_sessions_ms;
    LimitPolicy limits;
    ScanPolicy scan;

    Tenants tenants;        /* made from the settings above, and their own */
    RuntimeDir runtime_dir; /* see backend/local/isolation_setup.h */
    StoreConfig store;
    Observer observer;
} RunConfig;

/* Whether any tenant may add one. */
bool config_allows_packages(const RunConfig *config);

/* Whether any tenant has a virtual machine. */
bool config_has_vms(const RunConfig *config);

/* Tells the operator, through the observer if there is one. */
void config_notice(const RunConfig *config, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

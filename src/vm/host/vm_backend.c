#include "vm/host/vm_backend.h"

#include "backend/local/local.h"
#include "base/lock.h"
#include "cluster/client/remote_lease.h"
#include "vm/host/machine.h"
#include "vm/host/qemu.h"

enum {
    EMULATION_SLOWDOWN = 16, /* by which a busy guest's clock may lag, even on an idle host */
    MAX_PLACINGS = 2,
};

typedef struct VmBackend {
    RemoteClient remote;
    RunConfig config; /* with a guest's isolation, whatever the other tenants have */
    Backend *local;
    MachineHost host;

    pthread_mutex_t mutex;
    GuestView **views; /* for the general settings, and then for each section */
    Machine **machines;
    size_t machine_count;
} VmBackend;

static Backend *choose(Backend *backend, const char *tenant)
{
    VmBackend *self = (VmBackend *)backend;

    return tenants_find(&self->config.tenants, tenant)->has_vm ? backend : self->local;
}

/* The next two are called with the lock held. */

static GuestView **current_view(VmBackend *self, const Tenant *tenant)
{
    const Tenants *tenants = &self->config.tenants;
    GuestView **view = &self->views[tenant == &tenants->defaults ? 0 : tenant - tenants->items + 1];

    if (*view && !guest_view_is_current(*view))
        guest_view_release(TAKE_PTR(*view));
    if (!*view)
        *view = guest_view_new(&self->config, tenant);
    return view;
}

/* An environment that the view lacks may be new or mended, and only then is a new view needed. */
static int find_view(VmBackend *self, const Tenant *tenant, const char *name, GuestView **ret_view,
                     Error *err)
{
    const RunConfig *config = &self->config;
    GuestView **view = current_view(self, tenant);
    Environment *environment;

    if (!env_probe_is_open(config, tenant, name))
        return env_probe_explain_absence(config, tenant, name, err);
    if (!guest_view_find(*view, name)) {
        int status = environment_new(config, tenant, name, NULL, NULL, &environment, err);
        if (status < 0)
            return status == -ERROR_INVALID ? env_probe_explain_absence(config, tenant, name, err)
                                            : status;
        environment_release(environment);
        guest_view_release(*view);
        *view = guest_view_new(config, tenant);
    }
    *ret_view = *view;
    return guest_view_find(*view, name)
               ? 0
               : error_set(err, ERROR_FAILED, "the environment %s has just changed", name);
}

static int find(RemoteClient *client, const ExecSpec *spec, Requirements *ret_need,
                EnvAdvert *ret_advert, Error *err)
{
    VmBackend *self = (VmBackend *)client;
    const Tenant *tenant = tenants_find(&self->config.tenants, spec->tenant);
    const char *name = env_probe_resolve_name(&self->config, tenant, spec->environment);
    LOCK_GUARD(&self->mutex);
    GuestView *view = NULL;

    if (find_view(self, tenant, name, &view, err) < 0)
        return error_return(err);

    const EnvProbe *probe = &guest_view_find(view, name)->probe;
    if (toolchain_check(&probe->toolchain, spec->language, err) < 0)
        return error_return(err);
    *ret_need = (Requirements){ .isolation = isolation_name(ISOLATION_DEFAULT) };
    *ret_advert = advert_of(probe, &tenant->mounts);
    return 0;
}

static void free_ended(VmBackend *self)
{
    for (size_t i = self->machine_count; i-- > 0;) {
        if (!machine_may_be_freed(self->machines[i]))
            continue;
        machine_free(self->machines[i]);
        self->machines[i] = self->machines[--self->machine_count];
    }
}

static int start_machine(VmBackend *self, GuestView *view, const char *tenant,
                         Machine **ret_machine, Error *err)
{
    free_ended(self);
    if (machine_new(&self->host, view, tenant, ret_machine, err) < 0)
        return error_wrap(err, "start the tenant's VM");

    self->machines = alloc_resize(self->machines, (self->machine_count + 1) * sizeof(Machine *));
    self->machines[self->machine_count++] = *ret_machine;
    return 0;
}

static int acquire_machine(const Assignment *assignment, Machine **ret_machine, Error *err)
{
    VmBackend *self = (VmBackend *)assignment->client;
    const char *tenant = assignment->tenant;
    LOCK_GUARD(&self->mutex);
    GuestView *view = NULL;

    if (find_view(self, tenants_find(&self->config.tenants, tenant), assignment->need.environment,
                  &view, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < self->machine_count; i++) {
        *ret_machine = self->machines[i];
        if (machine_is_of(*ret_machine, tenant, view) && machine_acquire(*ret_machine))
            return 0;
    }
    return start_machine(self, view, tenant, ret_machine, err);
}

static bool on_pause(Assignment *assignment, bool is_paused)
{
    if (!assignment->worker || is_paused == assignment->is_paused)
        return true;
    assignment->is_paused = is_paused;
    return machine_note_pause(assignment->worker, is_paused);
}

static void let_go(Assignment *assignment, bool was_up)
{
    (void)was_up;
    on_pause(assignment, false);
    if (assignment->worker)
        machine_release(TAKE_PTR(assignment->worker));
}

/* A machine may have been lost before anyone has noticed. No job has begun there then. */
static int await_worker(Assignment *assignment, const Cancel *cancel, Error *err)
{
    for (int placings = 0; placings < MAX_PLACINGS; placings++) {
        Machine *machine;

        assignment_close(assignment);
        if (acquire_machine(assignment, &machine, err) < 0)
            return error_return(err);
        assignment->worker = machine;

        int status =
            machine_place(machine, assignment->need.is_session, cancel, &assignment->channel, err);
        if (status == 0)
            assignment->slowdown = machine_is_emulated(machine) ? EMULATION_SLOWDOWN : 1;
        if (status != -ERROR_WORKER_LOST)
            return status;
    }
    return error_set(err, ERROR_INTERRUPTED, "the tenant's VM was lost");
}

/* The run may only have waited for memory there, so the others are left to finish. */
static void on_stall(Assignment *assignment)
{
    machine_retire(assignment->worker);
}

/* All tenants' records share the stored inventories, so none may be a guest's word. */
static void amend(const Assignment *assignment, Isolation *isolation, WorkerEnv *worker_env)
{
    const Environment *shown =
        guest_view_find(machine_view(assignment->worker), assignment->need.environment);

    inventory_free(&worker_env->inventory);
    worker_env->inventory = inventory_copy(&shown->probe.inventory);
    worker_env->is_unexpected = true;
    isolation->mode = ISOLATION_VM;
    isolation->is_emulated = machine_is_emulated(assignment->worker);
}

static int check_qemu(const RunConfig *config, Error *err)
{
    return qemu_check(&config->vm, err) < 0 ? error_wrap(err, "isolation " ISOLATION_VM) : 0;
}

/* Anyone may ask for a service's health, so that boots nothing. */
static int vm_check(Backend *backend, Error *err)
{
    VmBackend *self = (VmBackend *)backend;

    return self->config.tenants.defaults.has_vm ? check_qemu(&self->config, err)
                                                : self->local->check(self->local, err);
}

static json_t *vm_describe_environments(Backend *backend, const Tenant *tenant)
{
    VmBackend *self = (VmBackend *)backend;

    return tenant->has_vm ? env_probe_describe_all(&self->config, tenant)
                          : self->local->describe_environments(self->local, tenant);
}

static PoolStats vm_stats(Backend *backend)
{
    Backend *local = ((VmBackend *)backend)->local;

    return local->pool_stats(local);
}

static void vm_free(Backend *backend)
{
    VmBackend *self = (VmBackend *)backend;

    for (size_t i = 0; i < self->machine_count; i++)
        machine_free(self->machines[i]);
    for (size_t i = 0; i <= self->config.tenants.count; i++)
        guest_view_release(self->views[i]);
    self->local->free(self->local);
    free(self->machines);
    free(self->views);
    free(self);
}

int backend_new_vm(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                   Error *err)
{
    Backend *local;

    /* So that what is missing shows when a service starts, and not at some tenant's first run. */
    if ((config->total_memory && check_qemu(config, err) < 0) ||
        backend_new_local(config, host, &local, err) < 0)
        return error_return(err);

    VmBackend *self = alloc_zeroed(sizeof(*self));
    *self = (VmBackend){
        .remote = { .backend = { .choose = choose,
                                 .check = vm_check,
                                 .describe_environments = vm_describe_environments,
                                 .pool_stats = vm_stats,
                                 .free = vm_free },
                    .config = config,
                    .find = find,
                    .await_worker = await_worker,
                    .let_go = let_go,
                    .on_stall = on_stall,
                    .on_pause = on_pause,
                    .amend = amend },
        .config = *config,
        .local = local,
        .host = { .budget = local_memory_budget(local) },
        .views = alloc_zeroed((config->tenants.count + 1) * sizeof(GuestView *)),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    self->config.runtime_dir = (RuntimeDir){ .mode = ISOLATION_DEFAULT };
    remote_lease_fill_backend(&self->remote.backend);
    *ret_backend = &self->remote.backend;
    return 0;
}

#include "backend/local/local.h"

#include <string.h>
#include <sys/param.h>

#include "artifact/displays.h"
#include "backend/local/background.h"
#include "backend/local/input_watch.h"
#include "backend/local/lease_calls.h"
#include "backend/local/lease_sandbox.h"
#include "backend/local/operator_mounts.h"
#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/host/session_kernels.h"
#include "sandbox/host/supervise.h"
#include "sandbox/layout.h"

/* Three lead to a reservation of the whole limit, which the kernel's own killer may not respect. */
enum { MAX_ATTEMPTS = 6 };

enum { MAX_IMPORTS_REPORT_BYTES = 65536 };

/* Anyone may ask for a service's health, so that must not depend on a tenant's own settings. */
static int local_check(Backend *backend, Error *err)
{
    Local *local = (Local *)backend;
    Environment *environment;

    if (environment_cache_acquire(&local->environments, &local->config->tenants.defaults, NULL,
                                  &environment, err) < 0)
        return error_return(err);

    int status = environment_check(environment, err);
    environment_release(environment);
    return status;
}

/* A subrun. */
static int run_installer(void *context, const ExecSpec *spec, const Cancel *cancel, Report *report,
                         Installation *ret_installation, Error *err)
{
    Lease *parent = context;
    Backend *backend = &parent->local->backend;
    EnvInfo env_info;
    Lease *lease;

    if (backend->reserve(backend, spec, parent, &lease, &env_info, err) < 0)
        return error_return(err);

    bool has_run = backend->open(lease, spec, cancel, &env_info, &(Isolation){ 0 }, err) == 0 &&
                   backend->put_inputs(lease, cancel, report, err) == 0 &&
                   backend->execute(lease, &(ExecIO){ *cancel, .stdin_fd = -1 }, report, err) == 0;
    lease->spec = NULL;
    *ret_installation = (Installation){ lease, backend->close,
                                        has_run ? lease->sandbox->fds[INIT_FD_WORKSPACE] : -1 };
    return has_run ? 0 : error_return(err);
}

static int local_reserve(Backend *backend, const ExecSpec *spec, Lease *parent, Lease **ret_lease,
                         EnvInfo *ret_env_info, Error *err)
{
    Local *local = (Local *)backend;
    const Tenant *tenant = tenants_find(&local->config->tenants, spec->tenant);
    Environment *environment = parent ? parent->environment : NULL;

    if (tenant->has_vm)
        return error_set(err, ERROR_UNSUPPORTED, "the tenant's code runs only in its own VM");
    if (environment)
        environment->users++;
    else if (environment_cache_acquire(&local->environments, tenant, spec->environment,
                                       &environment, err) < 0)
        return error_return(err);

    const EnvProbe *probe = &environment->probe;
    if (toolchain_check(&probe->toolchain, spec->language, err) < 0) {
        environment_release(environment);
        return error_return(err);
    }

    *ret_env_info = (EnvInfo){ probe->manifest.name, &probe->inventory, &environment->visible_paths,
                               &tenant->mounts };
    *ret_lease = alloc_zeroed(sizeof(Lease));
    **ret_lease = (Lease){ .local = local,
                           .parent = parent,
                           .environment = environment,
                           .account = { &local->memory, parent ? &parent->account : NULL } };
    snprintf((*ret_lease)->tenant, sizeof((*ret_lease)->tenant), "%s", spec->tenant);
    (*ret_lease)->packages = (AddedPackages){
        { { local->config, (*ret_lease)->tenant },
          probe->inventory.digest.text,
          run_installer,
          *ret_lease },
        &tenant->allowed_packages,
        .requests_fd = -1,
    };
    if (spec_is_step(spec))
        (*ret_lease)->background = background_new(*ret_lease);
    return 0;
}

static int local_validate_step(const Lease *lease, const ExecSpec *step, Error *err)
{
    return toolchain_check(&lease->environment->probe.toolchain, step->language, err);
}

/* A download is taken to be as large as it may be, until it is there. */
static int admit_memory(Lease *lease, const Cancel *cancel, Error *err)
{
    const ExecSpec *spec = lease->spec;
    const Local *local = lease->local;

    lease->planned_bytes = staging_plan(spec);
    if (spec_has_urls(spec))
        lease->planned_bytes += MIN(spec->network.bytes, local->memory.bytes / 4);
    if (!isolation_mode(local->config->runtime_dir.mode)->has_mounts)
        lease->planned_bytes = 0;
    return account_open(&lease->account,
                        &(MemoryRequest){ lease->planned_bytes, lease->reserved_bytes,
                                          spec_is_step(spec),
                                          spec->has_neighbours ? lease->tenant : NULL },
                        cancel, err);
}

static int local_open(Lease *lease, const ExecSpec *spec, const Cancel *cancel, EnvInfo *env_info,
                      Isolation *ret_isolation, Error *err)
{
    (void)env_info;
    lease->spec = spec;
    if (lease->background && background_begin_step(lease->background, spec, err) < 0)
        return error_return(err);
    lease_shows_data(lease, spec);
    environment_prepare_fonts(lease->environment, spec);
    if (admit_memory(lease, cancel, err) < 0 ||
        added_packages_resolve(&lease->packages, spec, cancel, err) < 0 ||
        (spec_is_step(spec) ? lease_open_session : lease_take_sandbox)(lease, cancel, err) < 0)
        return error_return(err);
    *ret_isolation = lease->isolation;
    return spec_has_network(spec) || spec_has_urls(spec)
               ? lease_start_proxy(lease, lease->spec, err)
               : 0;
}

/* The connection log matters after a failure too, but must not replace that failure's cause. */
static int close_network(Lease *lease, int status, Report *report, Error *err)
{
    Error second;
    int closed = proxy_finish(&lease->proxy, &report->connections, &report->events,
                              status < 0 ? &second : err);

    return status < 0 ? status : closed;
}

static int stage(Lease *lease, const Cancel *cancel, bool is_repeat, Report *report, Error *err)
{
    const ExecSpec *spec = lease->spec;
    Staging staging = { lease->sandbox,
                        &lease->local->mount_helper,
                        &lease->proxy,
                        spec,
                        cancel,
                        &lease->account,
                        lease->planned_bytes,
                        is_repeat,
                        lease->parent ? lease->parent->sandbox : NULL };
    int status = spec_is_step(spec) ? staging_prepare(&staging, err) : 0;

    if (status == 0 && (staging_put_inputs(&staging, err) < 0 ||
                        sandbox_put_file(lease->sandbox, STAGE_SCRIPT, spec->code, err) < 0)) {
        report->session_state = SESSION_LOST;
        status = error_return(err);
    }
    account_set_inputs(&lease->account,
                       kernels_staged_bytes(lease->sandbox) + spec_variable_bytes(spec));
    return status < 0 ? close_network(lease, status, report, err) : 0;
}

static int local_put_inputs(Lease *lease, const Cancel *cancel, Report *report, Error *err)
{
    return stage(lease, cancel, false, report, err);
}

static int execute_step(Lease *lease, Execution execution, Report *report, Error *err)
{
    const CommandBuilder *builder = &lease->environment->builder;
    AUTO(command_free) Command step = command_for_step(builder, lease->spec, lease->sandbox);
    AUTO(command_free)
    Command kernel = command_for_kernel(builder, lease->spec, lease->sandbox);

    execution.command = &kernel;
    execution.kernel = command_kernel_id(lease->spec->language);
    if (kernels_stage(lease->sandbox, &step, execution.stdin_bytes, err) == 0 &&
        background_provide_daemon(lease->background, err) == 0 &&
        lease_provide_kernel(lease, execution.kernel, err) == 0 &&
        background_execute_step(lease->background, &execution, report, err) == 0)
        return 0;
    report->session_state = SESSION_LOST;
    return error_return(err);
}

static int execute_run(Lease *lease, Execution execution, Report *report, Error *err)
{
    const CommandBuilder *builder = &lease->environment->builder;
    const ExecSpec *spec = lease->spec;
    AUTO(command_free) Command command = command_for_run(builder, spec, lease->sandbox);
    AUTO_CLOSE int scratch_fd = -1;

    if (spec->kind == EXEC_TABLE_JOB &&
        (scratch_fd = file_create_nameless(builder->config->state)) < 0)
        return error_errno(err, "make a scratch file in the state folder");
    command.scratch_bytes = spec->scratch_bytes;
    command.scratch_fd = scratch_fd;
    execution.command = &command;

    AUTO(input_watch_free)
    InputWatch watch = input_watch_start(spec, lease->sandbox->fds[INIT_FD_STAGE]);
    if (execution_run(lease->sandbox, &execution, report, err) < 0)
        return error_return(err);
    input_watch_report(&watch, report);
    return 0;
}

static bool has_copies_of_downloads(const ExecSpec *spec)
{
    for (size_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].kind == INPUT_URL && !input_path(&spec->inputs[i]))
            return false;
    return true;
}

static bool may_start_again(int status, const Execution *execution, const Report *report)
{
    return (status < 0 ? status == -ERROR_NO_MEMORY
                       : report->ending.cause == KILLED_FOR_HOST_MEMORY) &&
           execution_is_repeatable(execution, report) &&
           !(execution->proxy_fd >= 0 && report->connections.count);
}

/* Gives a run a new sandbox. What it has downloaded or attempted stays on its record. */
static int start_again(Lease *lease, const Cancel *cancel, Report *report, Error *err)
{
    Report kept = { .connections = report->connections, .events = report->events };

    report->connections = (ConnectionList){ 0 };
    report->events = (EventList){ 0 };
    report_free(report);
    *report = kept;
    sandbox_free(TAKE_PTR(lease->sandbox));
    account_release(&lease->account);
    if (admit_memory(lease, cancel, err) < 0 || lease_take_sandbox(lease, cancel, err) < 0 ||
        (spec_has_network(lease->spec) && lease_start_proxy(lease, lease->spec, err) < 0))
        return error_return(err);
    return stage(lease, cancel, true, report, err);
}

static void learn_imports(const Lease *lease)
{
    AUTO(buffer_free) Buffer report = { 0 };

    file_read_fd(lease->sandbox->fds[INIT_FD_IMPORTS], MAX_IMPORTS_REPORT_BYTES, &report);
    pool_learn(lease->environment->pool, &lease->environment->factory, &lease->warm_start,
               buffer_bytes(&report));
}

/* An attempt that the program itself gave up counts toward its limits. */
static void charge_attempt(const ExitInfo *attempt, SandboxLimits *left, ExitInfo *spent)
{
    left->wall_ms -= MIN(left->wall_ms - 1, attempt->wall_us / 1000);
    left->cpu_ms -= MIN(left->cpu_ms - 1, attempt->cpu_us / 1000);
    spent->wall_us += attempt->wall_us;
    spent->cpu_us += attempt->cpu_us;
}

static int local_execute(Lease *lease, const ExecIO *io, Report *report, Error *err)
{
    const ExecSpec *spec = lease->spec;
    bool was_warm = lease->isolation.warm;
    SandboxLimits limits = spec->limits.sandbox;
    ExitInfo spent = { 0 };
    Execution execution = {
        .limits = &limits,
        .stdin_bytes = spec->stdin_bytes,
        .tools = spec->tools,
        .flat = spec->layout == LAYOUT_FLAT,
        .excludes_runqueue_wait = spec->excludes_runqueue_wait,
        .shows_data = lease->shows_data && !spec->edits_inputs,
        .copies_inputs = spec->edits_inputs,
        .is_repeatable = !spec_is_step(spec) && has_copies_of_downloads(spec),
        .account = &lease->account,
        .io = io,
        .allowed_hosts = &spec->allowed_hosts,
    };

    lease->is_streamed = io->on_output != NULL;
    if (execution.is_repeatable && lease->is_streamed && lease_conflicts_with_zygote(lease)) {
        lease->warmth++;
        if (start_again(lease, &io->cancel, report, err) < 0)
            return error_return(err);
    }

    for (int attempts = 1;; attempts++) {
        execution.proxy_fd = spec_has_network(spec) ? lease->proxy.socket_fd : -1;
        execution.may_start_colder = lease_is_forked(lease) && execution.proxy_fd < 0;

        int status =
            added_packages_expose(&lease->packages, spec, lease->sandbox, &execution.requests, err);
        if (status == 0)
            status =
                (spec_is_step(spec) ? execute_step : execute_run)(lease, execution, report, err);

        added_packages_report(&lease->packages, report);
        if (lease->warmth == WARMTH_FULL)
            learn_imports(lease);
        status = close_network(lease, status, report, err);
        if (status == 0 && report->needs_colder_start) {
            charge_attempt(&report->ending, &limits, &spent);
            lease->warmth++;
        } else if (attempts < MAX_ATTEMPTS && may_start_again(status, &execution, report)) {
            lease->reserved_bytes = account_next_reservation(&lease->account, lease->reserved_bytes,
                                                             limits.memory_bytes);
        } else {
            report->ending.wall_us += spent.wall_us;
            report->ending.cpu_us += spent.cpu_us;
            report->lost_warmth = was_warm && !lease->isolation.warm;
            return status;
        }
        if (start_again(lease, &io->cancel, report, err) < 0)
            return error_return(err);
    }
}

static int local_collect(Lease *lease, const Collection *collection, Outputs *outputs, Error *err)
{
    const int *fds = lease->sandbox->fds;
    int status = collect_artifacts(fds[INIT_FD_WORKSPACE], lease->sandbox->run_uid,
                                   &lease->local->file_versions, collection, outputs, err);

    if (status == 0)
        displays_take_texts(fds[INIT_FD_DISPLAYS], collection, outputs);
    if (status == 0)
        status = collect_displays(fds[INIT_FD_DISPLAYS], collection, outputs, err);
    if (lease->sandbox->is_session)
        displays_clear(fds[INIT_FD_DISPLAYS]);
    if (lease->background)
        background_end_step(lease->background);
    return status;
}

static void local_end_step(Lease *lease)
{
    background_end_step(lease->background);
}

static void local_reset(Lease *lease)
{
    background_reset(lease->background);
    account_detach(&lease->account);
    lease_drop_sandbox(lease);
    account_release(&lease->account);
}

/* Whoever ends a session is told that nothing is left of it. */
static void local_close(Lease *lease)
{
    background_free(lease->background);
    account_detach(&lease->account);
    proxy_stop(&lease->proxy);
    if (lease->sandbox && (lease->sandbox->is_session || account_is_large(&lease->account)))
        sandbox_free(lease->sandbox);
    else if (lease->sandbox)
        pool_return(lease->environment->pool, lease->sandbox);
    account_release(&lease->account);
    environment_release(lease->environment);
    environment_release(lease->replaced);
    warm_start_free(&lease->warm_start);
    added_packages_free(&lease->packages);
    free(lease);
}

static json_t *local_describe_environments(Backend *backend, const Tenant *tenant)
{
    return env_probe_describe_all(((Local *)backend)->config, tenant);
}

static PoolStats local_stats(Backend *backend)
{
    return pool_read_stats(((Local *)backend)->pool);
}

static void local_free(Backend *backend)
{
    Local *local = (Local *)backend;

    environment_cache_destroy(&local->environments);
    pool_free(local->pool);
    mount_helper_destroy(&local->mount_helper);
    file_versions_destroy(&local->file_versions);
    memory_budget_destroy(&local->memory);
    cgroup_tree_close(&local->cgroups);
    free(local);
}

MemoryBudget *local_memory_budget(Backend *backend)
{
    return &((Local *)backend)->memory;
}

int backend_new_local(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                      Error *err)
{
    Local *local = alloc_zeroed(sizeof(*local));
    Limits defaults = config->limits.defaults;

    local->backend = (Backend){
        .overlaps_subruns = true,
        .check = local_check,
        .reserve = local_reserve,
        .validate_step = local_validate_step,
        .open = local_open,
        .put_inputs = local_put_inputs,
        .execute = local_execute,
        .collect = local_collect,
        .close = local_close,
        .end_step = local_end_step,
        .call = lease_call,
        .reset = local_reset,
        .describe_environments = local_describe_environments,
        .pool_stats = local_stats,
        .free = local_free,
    };
    local->config = config;
    mount_helper_init(&local->mount_helper, config->install_folder);
    file_versions_init(&local->file_versions, !config->is_one_shot);
    memory_budget_init(&local->memory, config->total_memory ? config->sandbox_bytes : UINT64_MAX);

    if (limits_resolve(&defaults, &config->limits, err) < 0 ||
        module_index_check_preload(&config->preload, err) < 0 ||
        (!config->is_one_shot && mounts_check_sections(config, err) < 0) ||
        cgroup_tree_open(config->cgroup, host->journal_fd, &local->cgroups, err) < 0 ||
        (config->total_memory &&
         cgroup_tree_limit_memory(&local->cgroups, config->total_memory - config->service_bytes / 2,
                                  err) < 0) ||
        pool_new(config, &local->pool, err) < 0) {
        local_free(&local->backend);
        return error_return(err);
    }
    environment_cache_init(&local->environments, config, &local->cgroups, local->pool);
    environment_cache_restore(&local->environments);
    *ret_backend = &local->backend;
    return 0;
}

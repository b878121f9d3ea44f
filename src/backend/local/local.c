#include "backend/local/local.h"

#include <string.h>
#include <sys/param.h>

#include "artifact/displays.h"
#include "backend/local/environment_cache.h"
#include "backend/local/isolation_setup.h"
#include "backend/local/operator_mounts.h"
#include "backend/local/stage_inputs.h"
#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/host/session_kernels.h"
#include "sandbox/host/supervise.h"

/* Three lead to a reservation of the whole limit, which the kernel's own killer may not respect. */
enum { MAX_ATTEMPTS = 6 };

typedef struct Local {
    Backend backend;
    const RunConfig *config;
    CgroupTree cgroups;
    Pool *pool;
    Lender lender;
    MemoryBudget memory;
    EnvironmentCache environments;
} Local;

struct Berth {
    Local *local;
    const Berth *host; /* of an errand, or NULL */
    const ExecSpec *spec;
    Environment *environment;
    Environment *replaced; /* the run's Habitat points into it */
    Sandbox *sandbox;
    Isolation isolation;
    Proxy proxy;
    MemoryAccount account;
    char tenant[MAX_TENANT_BYTES + 1];
    uint64_t planned_bytes;
    uint64_t reserved_bytes;
};

/* Anyone may ask for a service's health, so that must not depend on a tenant's own settings. */
static int acquire_default(Local *local, Environment **ret_environment, Error *err)
{
    return environment_cache_acquire(&local->environments, &local->config->tenants.usual, NULL,
                                     ret_environment, err);
}

static int local_check(Backend *backend, Error *err)
{
    Environment *environment;

    if (acquire_default((Local *)backend, &environment, err) < 0)
        return error_return(err);

    int status = environment_check(environment, err);
    environment_release(environment);
    return status;
}

static int local_reserve(Backend *backend, const ExecSpec *spec, Berth *host, Berth **ret_berth,
                         Habitat *ret_habitat, Error *err)
{
    Local *local = (Local *)backend;
    const Tenant *tenant = tenants_find(&local->config->tenants, spec->tenant);
    Environment *environment = host ? host->environment : NULL;

    if (environment)
        environment->users++;
    else if (environment_cache_acquire(&local->environments, tenant, spec->environment,
                                       &environment, err) < 0)
        return error_return(err);

    const Survey *survey = &environment->survey;
    if (toolchain_check(&survey->toolchain, spec->language, err) < 0) {
        environment_release(environment);
        return error_return(err);
    }

    *ret_habitat = (Habitat){ survey->manifest.name, &survey->inventory,
                              &environment->visible_paths, &tenant->mounts };
    *ret_berth = alloc_zeroed(sizeof(Berth));
    **ret_berth = (Berth){ .local = local,
                           .host = host,
                           .environment = environment,
                           .account = { &local->memory, host ? &host->account : NULL } };
    snprintf((*ret_berth)->tenant, sizeof((*ret_berth)->tenant), "%s", spec->tenant);
    return 0;
}

/* That of a step whose code was not run is still there. */
static int start_proxy(Berth *berth, Error *err)
{
    const RunConfig *config = berth->environment->programs.config;
    const char *ca_path = getenv("SSL_CERT_FILE");

    ProxySpec proxy = {
        .install_folder = config->install_folder,
        .allowed = &berth->spec->allowed_hosts,
        .operators = &berth->spec->network.hosts,
        .max_bytes = berth->spec->network.bytes,
        .ca_path = ca_path && *ca_path && spec_has_urls(berth->spec) ? ca_path : NULL,
    };

    proxy_stop(&berth->proxy);
    return proxy_start(&berth->proxy, &proxy, err);
}

static int local_vet_step(const Berth *berth, const ExecSpec *step, Error *err)
{
    return toolchain_check(&berth->environment->survey.toolchain, step->language, err);
}

static int try_take_sandbox(Berth *berth, const Cancel *cancel, Error *err)
{
    Environment *environment = berth->environment;
    const ExecSpec *spec = berth->spec;
    Recipe recipe = recipe_for(&environment->programs, spec);

    int status = pool_take(environment->pool, &environment->supplier, &recipe, spec, cancel,
                           &berth->sandbox, err);
    environment->in_doubt = status < 0 && status != -ERROR_CANCELLED;
    if (status < 0)
        return status;

    berth->isolation = (Isolation){
        .mode = isolation_name(berth->sandbox->runtime_dir.mode),
        .memory = cgroup_tree_enforcer(launcher_cgroups(environment->supplier.launcher),
                                       CONTROLLER_MEMORY, "watchdog"),
        .landlock_abi = berth->sandbox->program.landlock_abi,
        .warm = recipe.warmth != WARMTH_NONE,
    };
    return 0;
}

/* A run whose launcher turns out to have failed gets its sandbox from a new one. */
static int take_sandbox(Berth *berth, const Cancel *cancel, Error *err)
{
    int status = try_take_sandbox(berth, cancel, err);
    Environment *old = berth->environment;
    Environment *fresh;

    if (status == 0 || status == -ERROR_CANCELLED || !launcher_has_failed(old->supplier.launcher))
        return status;
    if (environment_cache_acquire(&berth->local->environments,
                                  tenants_find(&berth->local->config->tenants, berth->tenant),
                                  old->survey.manifest.name, &fresh, err) < 0)
        return error_wrap(err, "replace the launcher");

    berth->environment = fresh;
    if (berth->replaced)
        environment_release(old);
    else
        berth->replaced = old;
    environment_prepare_fonts(fresh, berth->spec);
    return try_take_sandbox(berth, cancel, err);
}

/* Its first step chooses the sandbox. Until one has succeeded in that, there is nothing to lose. */
static int open_session(Berth *berth, const Cancel *cancel, Error *err)
{
    const SandboxLimits *limits = &berth->spec->session_limits;

    if (berth->sandbox)
        return 0;
    if (take_sandbox(berth, cancel, err) < 0)
        return error_return(err);
    if (residents_move_in(berth->sandbox, limits, err) == 0)
        return 0;
    sandbox_free(TAKE_PTR(berth->sandbox));
    return error_return(err);
}

/* A download is taken to be as large as it may be, until it is there. */
static int admit_memory(Berth *berth, const Cancel *cancel, Error *err)
{
    const ExecSpec *spec = berth->spec;
    const Local *local = berth->local;

    berth->planned_bytes = staging_plan(spec);
    if (spec_has_urls(spec))
        berth->planned_bytes += MIN(spec->network.bytes, local->memory.bytes / 4);
    if (!isolation_mode(local->config->runtime_dir.mode)->has_mounts)
        berth->planned_bytes = 0;
    return account_open(&berth->account,
                        &(MemoryRequest){ berth->planned_bytes, berth->reserved_bytes,
                                          spec_is_step(spec),
                                          spec->has_neighbours ? berth->tenant : NULL },
                        cancel, err);
}

static int local_open(Berth *berth, const ExecSpec *spec, const Cancel *cancel, Habitat *habitat,
                      Isolation *ret_isolation, Error *err)
{
    (void)habitat;
    berth->spec = spec;
    environment_prepare_fonts(berth->environment, spec);
    if (admit_memory(berth, cancel, err) < 0 ||
        (spec_is_step(spec) ? open_session : take_sandbox)(berth, cancel, err) < 0)
        return error_return(err);
    *ret_isolation = berth->isolation;
    return spec->allowed_hosts.count || spec_has_urls(spec) ? start_proxy(berth, err) : 0;
}

/* The ledger matters after a failure too, but must not take the place of that failure's cause. */
static int close_network(Berth *berth, int status, Report *report, Error *err)
{
    Error second;
    int closed = proxy_finish(&berth->proxy, &report->connections, &report->events,
                              status < 0 ? &second : err);

    return status < 0 ? status : closed;
}

static int stage(Berth *berth, const Cancel *cancel, bool is_repeat, Report *report, Error *err)
{
    const ExecSpec *spec = berth->spec;
    Staging staging = { berth->sandbox,
                        &berth->local->lender,
                        &berth->proxy,
                        spec,
                        cancel,
                        &berth->account,
                        berth->planned_bytes,
                        is_repeat,
                        berth->host ? berth->host->sandbox : NULL };
    int status = spec_is_step(spec) ? staging_prepare(&staging, err) : 0;

    if (status == 0 && (staging_put_inputs(&staging, err) < 0 ||
                        sandbox_put_script(berth->sandbox, spec->code, err) < 0)) {
        report->fate = FATE_LOST;
        status = error_return(err);
    }
    account_set_inputs(&berth->account,
                       residents_staged_bytes(berth->sandbox) + spec_variable_bytes(spec));
    return status < 0 ? close_network(berth, status, report, err) : 0;
}

static int local_put_inputs(Berth *berth, const Cancel *cancel, Report *report, Error *err)
{
    return stage(berth, cancel, false, report, err);
}

static int execute_step(Berth *berth, Execution execution, Report *report, Error *err)
{
    const Programs *programs = &berth->environment->programs;
    AUTO(command_free) Command step = program_for_step(programs, berth->spec, berth->sandbox);
    AUTO(command_free)
    Command resident = program_for_resident(programs, berth->spec, berth->sandbox);

    execution.command = &resident;
    execution.resident = program_resident(berth->spec->language);
    if (residents_stage(berth->sandbox, &step, execution.stdin_bytes, err) == 0 &&
        residents_provide(berth->sandbox, execution.resident, err) == 0 &&
        execution_run(berth->sandbox, &execution, report, err) == 0)
        return 0;
    report->fate = FATE_LOST;
    return error_return(err);
}

static int execute_run(Berth *berth, Execution execution, Report *report, Error *err)
{
    const Programs *programs = &berth->environment->programs;
    const ExecSpec *spec = berth->spec;
    AUTO(command_free) Command command = program_for_run(programs, spec, berth->sandbox);
    AUTO_CLOSE int scratch_fd = -1;

    if (spec->kind == EXEC_TABLE_JOB &&
        (scratch_fd = file_create_nameless(programs->config->state)) < 0)
        return error_errno(err, "make a scratch file in the state folder");
    command.scratch_bytes = spec->scratch_bytes;
    command.scratch_fd = scratch_fd;
    execution.command = &command;
    return execution_run(berth->sandbox, &execution, report, err);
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
    return (status < 0 ? status == -ERROR_NO_MEMORY : report->ending.cause == END_HOST_MEMORY) &&
           execution_is_repeatable(execution, report) &&
           !(execution->proxy_fd >= 0 && report->connections.count);
}

/* Gives a run that was evicted a new sandbox, once more memory can be reserved for it. */
static int start_again(Berth *berth, const Cancel *cancel, Report *report, Error *err)
{
    ConnectionList downloads = report->connections;

    report->connections = (ConnectionList){ 0 };
    report_free(report);
    *report = (Report){ .connections = downloads };
    sandbox_free(TAKE_PTR(berth->sandbox));
    berth->reserved_bytes = account_next_reservation(&berth->account, berth->reserved_bytes,
                                                     berth->spec->limits.sandbox.memory_bytes);
    account_release(&berth->account);
    if (admit_memory(berth, cancel, err) < 0 || take_sandbox(berth, cancel, err) < 0 ||
        (berth->spec->allowed_hosts.count && start_proxy(berth, err) < 0))
        return error_return(err);
    return stage(berth, cancel, true, report, err);
}

static int local_execute(Berth *berth, const Attendant *attendant, Report *report, Error *err)
{
    const ExecSpec *spec = berth->spec;
    Execution execution = {
        .limits = &spec->limits.sandbox,
        .stdin_bytes = spec->stdin_bytes,
        .flat = spec->layout == LAYOUT_FLAT,
        .is_patient = spec->excludes_runqueue_wait,
        .is_alone = spec->is_alone,
        .is_repeatable = !spec_is_step(spec) && has_copies_of_downloads(spec),
        .account = &berth->account,
        .attendant = attendant,
        .allowed_hosts = &spec->allowed_hosts,
    };

    for (int attempts = 1;; attempts++) {
        execution.proxy_fd = spec->allowed_hosts.count ? berth->proxy.socket_fd : -1;

        int status =
            (spec_is_step(spec) ? execute_step : execute_run)(berth, execution, report, err);

        status = close_network(berth, status, report, err);
        if (attempts == MAX_ATTEMPTS || !may_start_again(status, &execution, report))
            return status;
        if (start_again(berth, &attendant->cancel, report, err) < 0)
            return error_return(err);
    }
}

static int local_collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err)
{
    const int *fds = berth->sandbox->fds;
    int status =
        collect_artifacts(fds[BUILT_WORKSPACE], berth->sandbox->run_uid, collection, harvest, err);

    if (status == 0 && berth->sandbox->is_session)
        displays_take_texts(fds[BUILT_DISPLAYS], collection, harvest);
    if (status == 0)
        status = collect_displays(fds[BUILT_DISPLAYS], collection, harvest, err);
    if (berth->sandbox->is_session)
        displays_clear(fds[BUILT_DISPLAYS]);
    return status;
}

/* Whoever ends a session is told that nothing is left of it. */
static void local_close(Berth *berth)
{
    proxy_stop(&berth->proxy);
    account_detach(&berth->account);
    if (berth->sandbox && (berth->sandbox->is_session || account_is_large(&berth->account)))
        sandbox_free(berth->sandbox);
    else if (berth->sandbox)
        pool_give_back(berth->environment->pool, berth->sandbox);
    account_release(&berth->account);
    environment_release(berth->environment);
    environment_release(berth->replaced);
    free(berth);
}

static json_t *local_describe_environments(Backend *backend, const Tenant *tenant)
{
    return survey_describe_all(((Local *)backend)->config, tenant);
}

static Stock local_stock(Backend *backend)
{
    return pool_stock(((Local *)backend)->pool);
}

static void local_free(Backend *backend)
{
    Local *local = (Local *)backend;

    environment_cache_destroy(&local->environments);
    pool_free(local->pool);
    lender_destroy(&local->lender);
    memory_budget_destroy(&local->memory);
    cgroup_tree_close(&local->cgroups);
    free(local);
}

int backend_new_local(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                      Error *err)
{
    Local *local = alloc_zeroed(sizeof(*local));
    Limits usual = config->limits.defaults;

    local->backend = (Backend){
        .check = local_check,
        .reserve = local_reserve,
        .vet_step = local_vet_step,
        .open = local_open,
        .put_inputs = local_put_inputs,
        .execute = local_execute,
        .collect = local_collect,
        .close = local_close,
        .describe_environments = local_describe_environments,
        .stock = local_stock,
        .free = local_free,
    };
    local->config = config;
    lender_init(&local->lender, config->install_folder);
    memory_budget_init(&local->memory, config->total_memory ? config->sandbox_bytes : UINT64_MAX);

    if (limits_resolve(&usual, &config->limits, err) < 0 ||
        recipe_check_preload(&config->preload, err) < 0 ||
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
    *ret_backend = &local->backend;
    return 0;
}

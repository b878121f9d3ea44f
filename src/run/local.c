/* The back end that runs code on this machine. */
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "run/backend.h"
#include "run/displays.h"
#include "run/environment.h"
#include "run/isolation.h"
#include "run/staging.h"
#include "sandbox/layout.h"
#include "sandbox/residents.h"

enum { REVIEW_PERIOD_MS = 1000 };

typedef struct Slot {
    Environment *environment;
} Slot;

typedef struct Local {
    Backend backend;
    const RunConfig *config;
    CgroupTree cgroups;
    Pool *pool;
    Lender lender;

    pthread_mutex_t loading;
    pthread_mutex_t mutex;
    uint64_t next_review_ms;
    Slot *slots; /* the newest version of each environment that has been asked for */
    size_t slot_count;
} Local;

struct Berth {
    Local *local;
    const RunRequest *request;
    Environment *environment;
    Sandbox *sandbox;
    Isolation isolation;
    SandboxLimits session_limits;
    Proxy proxy;
    int loan_fd;
};

/*
 * Gives the current version of an environment, with one more user, or NULL. The others are looked
 * at now and then too, so that one that was removed does not keep its zygotes for ever.
 */
static Environment *find_current(Local *local, const char *name)
{
    AUTO_FREE Slot *stale = NULL;
    size_t stale_count = 0;
    Environment *found = NULL;

    pthread_mutex_lock(&local->mutex);
    bool reviewing = clock_now_ms() >= local->next_review_ms;
    if (reviewing)
        local->next_review_ms = clock_now_ms() + REVIEW_PERIOD_MS;
    for (size_t i = local->slot_count; i-- > 0;) {
        Environment *known = local->slots[i].environment;
        bool wanted = strcmp(known->survey.manifest.name, name) == 0;

        if ((wanted || reviewing) && !environment_is_current(known)) {
            *ARRAY_PUSH(stale, stale_count) = local->slots[i];
            local->slots[i] = local->slots[--local->slot_count];
        } else if (wanted) {
            found = known;
            found->users++;
        }
    }
    pthread_mutex_unlock(&local->mutex);

    for (size_t i = 0; i < stale_count; i++)
        environment_release(stale[i].environment);
    return found;
}

/* The caller releases it. Loading one holds up no run of those that are loaded. */
static int acquire(Local *local, const char *wanted, Environment **ret_environment, Error *err)
{
    const char *name = survey_resolve_name(local->config, wanted);

    if ((*ret_environment = find_current(local, name)))
        return 0;

    LOCK_GUARD(&local->loading);
    if ((*ret_environment = find_current(local, name)))
        return 0;
    if (environment_new(local->config, name, &local->cgroups, local->pool, ret_environment, err) <
        0)
        return error_return(err);

    (*ret_environment)->users++;
    pthread_mutex_lock(&local->mutex);
    ARRAY_PUSH(local->slots, local->slot_count)->environment = *ret_environment;
    pthread_mutex_unlock(&local->mutex);
    return 0;
}

static void local_load(Backend *backend)
{
    Environment *environment;

    if (acquire((Local *)backend, NULL, &environment, &(Error){ 0 }) == 0)
        environment_release(environment);
}

static int local_check(Backend *backend, Error *err)
{
    Environment *environment;

    if (acquire((Local *)backend, NULL, &environment, err) < 0)
        return error_return(err);

    int status = environment_check(environment, err);
    environment_release(environment);
    return status;
}

static SandboxSpec cold_spec(const RunRequest *request)
{
    return (SandboxSpec){ language_script(request->language), &request->limits.sandbox, -1, NULL };
}

static int local_reserve(Backend *backend, const RunRequest *request, Berth *host,
                         Berth **ret_berth, Habitat *ret_habitat, Error *err)
{
    Local *local = (Local *)backend;
    Environment *environment;

    (void)host;
    if (acquire(local, request->environment, &environment, err) < 0)
        return error_return(err);

    const Survey *survey = &environment->survey;
    if (toolchain_check(&survey->toolchain, request->language, err) < 0) {
        environment_release(environment);
        return error_return(err);
    }

    *ret_habitat = (Habitat){ survey->manifest.name, &survey->inventory,
                              &environment->visible_paths, &local->config->mounts };
    *ret_berth = alloc_zeroed(sizeof(Berth));
    **ret_berth = (Berth){ .local = local,
                           .request = request,
                           .environment = environment,
                           .session_limits = request->limits.sandbox,
                           .loan_fd = staging_begin(&local->lender, request) };

    /* A one-shot run waits in no queue, so its sandbox is begun while it is being recorded. */
    SandboxSpec spec = cold_spec(request);
    if (local->config->is_one_shot)
        sandbox_order(environment->supplier.launcher, &spec, &(*ret_berth)->sandbox, &(Error){ 0 });
    return 0;
}

/* That of a step whose code was not run is still there. */
static int start_proxy(Berth *berth, Error *err)
{
    const RunConfig *config = berth->environment->programs.config;
    const char *ca_path = getenv("SSL_CERT_FILE");
    NetworkTerms own = { tenants_find(&config->tenants, berth->request->tenant)->allowed_hosts,
                         config->network_bytes };
    const NetworkTerms *terms = berth->request->network ? berth->request->network : &own;
    ProxySpec spec = {
        .install_folder = config->install_folder,
        .allowed = &berth->request->allowed_hosts,
        .operators = &terms->hosts,
        .max_bytes = terms->bytes,
        .ca_path = ca_path && *ca_path && request_has_urls(berth->request) ? ca_path : NULL,
    };

    proxy_stop(&berth->proxy);
    return proxy_start(&berth->proxy, &spec, err);
}

static void local_assign(Berth *berth, const RunRequest *step)
{
    berth->request = step;
}

static int local_vet_step(const Berth *berth, const RunRequest *step, Error *err)
{
    return toolchain_check(&berth->environment->survey.toolchain, step->language, err);
}

static int take_sandbox(Berth *berth, const Cancel *cancel, Error *err)
{
    Environment *environment = berth->environment;
    const RunRequest *request = berth->request;
    Recipe recipe = recipe_for(&environment->programs, request);
    SandboxSpec spec = cold_spec(request);

    int status = berth->sandbox
                     ? sandbox_finish(berth->sandbox, environment->supplier.launcher, &spec, err)
                     : pool_take(environment->pool, &environment->supplier, &recipe, request,
                                 cancel, &berth->sandbox, err);
    environment->in_doubt = status < 0 && status != -ECANCELED;
    if (status < 0)
        return status;

    berth->isolation = (Isolation){
        .mode = isolation_name(&berth->sandbox->yard),
        .memory = cgroup_tree_enforcer(launcher_cgroups(environment->supplier.launcher),
                                       CONTROLLER_MEMORY, "watchdog"),
        .landlock_abi = berth->sandbox->program.landlock_abi,
        .warm = recipe.warmth != WARMTH_NONE,
    };
    return 0;
}

/* Its first step chooses the sandbox. Until one has succeeded in that, there is nothing to lose. */
static int open_session(Berth *berth, const Cancel *cancel, Error *err)
{
    const SandboxLimits *limits = &berth->session_limits;

    if (berth->sandbox)
        return 0;
    if (take_sandbox(berth, cancel, err) < 0)
        return error_return(err);
    if (residents_move_in(berth->sandbox, limits, err) == 0)
        return 0;
    sandbox_free(TAKE_PTR(berth->sandbox));
    return error_return(err);
}

static int local_open(Berth *berth, const Cancel *cancel, Habitat *habitat,
                      Isolation *ret_isolation, Error *err)
{
    const RunRequest *request = berth->request;

    (void)habitat;
    environment_prepare_fonts(berth->environment, request);
    if ((request_is_step(request) ? open_session : take_sandbox)(berth, cancel, err) < 0)
        return error_return(err);
    *ret_isolation = berth->isolation;
    return request->allowed_hosts.count || request_has_urls(request) ? start_proxy(berth, err) : 0;
}

/* The ledger matters after a failure too, but must not take the place of that failure's cause. */
static int close_network(Berth *berth, int status, Report *report, Error *err)
{
    Error second;
    int closed = proxy_finish(&berth->proxy, &report->connections, &report->events,
                              status < 0 ? &second : err);

    return status < 0 ? status : closed;
}

static int local_put_inputs(Berth *berth, const Cancel *cancel, Report *report, Error *err)
{
    const RunRequest *request = berth->request;
    Staging staging = { berth->sandbox, &berth->local->lender, &berth->proxy, request,
                        cancel,         &berth->loan_fd };

    if (request_is_step(request) && staging_prepare(&staging, err) < 0)
        return close_network(berth, error_return(err), report, err);
    if (staging_put_inputs(&staging, err) == 0 &&
        sandbox_put_script(berth->sandbox, buffer_bytes(&request->code), err) == 0)
        return 0;
    report->fate = FATE_LOST;
    return close_network(berth, error_return(err), report, err);
}

static int execute_step(Berth *berth, Execution execution, Report *report, Error *err)
{
    const Programs *programs = &berth->environment->programs;
    AUTO(command_free) Command step = program_for_step(programs, berth->request, berth->sandbox);
    AUTO(command_free)
    Command resident = program_for_resident(programs, berth->request, berth->sandbox);

    execution.command = &resident;
    execution.resident = program_resident(berth->request->language);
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
    const RunRequest *request = berth->request;
    AUTO(command_free) Command command = program_for_run(programs, request, berth->sandbox);
    AUTO_CLOSE int scratch_fd = -1;

    if (request->scratch_bytes && (scratch_fd = file_create_nameless(programs->config->state)) < 0)
        return error_errno(err, "make a scratch file in the state folder");
    command.scratch_bytes = request->scratch_bytes;
    command.scratch_fd = scratch_fd;
    execution.command = &command;
    if (execution_run(berth->sandbox, &execution, report, err) < 0)
        return error_return(err);

    /* Its init then takes the namespaces down while the files are being collected. */
    if (programs->config->is_one_shot && !berth->sandbox->lot_id)
        sandbox_kill(berth->sandbox);
    return 0;
}

static int local_execute(Berth *berth, const Attendant *attendant, Report *report, Error *err)
{
    const RunRequest *request = berth->request;
    Execution execution = {
        .limits = &request->limits.sandbox,
        .stdin_bytes = buffer_bytes(&request->stdin_bytes),
        .flat = request->layout == LAYOUT_FLAT,
        .is_patient = request->is_patient,
        .is_alone = request->is_alone,
        .attendant = attendant,
        .proxy = request->allowed_hosts.count ? &berth->proxy : NULL,
        .allowed_hosts = &request->allowed_hosts,
    };
    int status =
        (request_is_step(request) ? execute_step : execute_run)(berth, execution, report, err);

    return close_network(berth, status, report, err);
}

static int local_collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err)
{
    const int *fds = berth->sandbox->fds;
    int status =
        collect_artifacts(fds[BUILT_WORKSPACE], berth->sandbox->lot_id, collection, harvest, err);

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
    lender_forgo(&berth->local->lender, &berth->loan_fd);
    if (berth->sandbox && berth->sandbox->is_session)
        sandbox_free(berth->sandbox);
    else if (berth->sandbox)
        pool_give_back(berth->environment->pool, berth->sandbox);
    environment_release(berth->environment);
    free(berth);
}

static char *local_locate_input(const Berth *berth, const char *name)
{
    return alloc_printf("/proc/self/fd/%d/" STAGE_INPUT "/%s", berth->sandbox->fds[BUILT_STAGE],
                        name);
}

static json_t *local_describe_environments(Backend *backend)
{
    return survey_describe_all(((Local *)backend)->config);
}

static Stock local_stock(Backend *backend)
{
    return pool_stock(((Local *)backend)->pool);
}

static void local_free(Backend *backend)
{
    Local *local = (Local *)backend;

    for (size_t i = 0; i < local->slot_count; i++)
        environment_release(local->slots[i].environment);
    free(local->slots);
    pool_free(local->pool);
    lender_destroy(&local->lender);
    cgroup_tree_close(&local->cgroups);
    pthread_mutex_destroy(&local->loading);
    pthread_mutex_destroy(&local->mutex);
    free(local);
}

int backend_new_local(const RunConfig *config, int journal_fd, Backend **ret_backend, Error *err)
{
    Local *local = alloc_zeroed(sizeof(*local));
    Limits usual = config->limits.defaults;

    local->backend = (Backend){
        .load = local_load,
        .check = local_check,
        .reserve = local_reserve,
        .assign = local_assign,
        .vet_step = local_vet_step,
        .open = local_open,
        .put_inputs = local_put_inputs,
        .execute = local_execute,
        .collect = local_collect,
        .close = local_close,
        .locate_input = local_locate_input,
        .describe_environments = local_describe_environments,
        .stock = local_stock,
        .free = local_free,
    };
    local->config = config;
    lender_init(&local->lender, config->install_folder);
    pthread_mutex_init(&local->loading, NULL);
    pthread_mutex_init(&local->mutex, NULL);

    if (limits_resolve(&usual, &config->limits, err) < 0 ||
        recipe_check_preload(&config->preload, err) < 0 ||
        cgroup_tree_open(config->cgroup, journal_fd, &local->cgroups, err) < 0 ||
        pool_new(config, &local->pool, err) < 0) {
        local_free(&local->backend);
        return error_return(err);
    }
    *ret_backend = &local->backend;
    return 0;
}

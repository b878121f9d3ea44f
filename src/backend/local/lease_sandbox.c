#include "backend/local/lease_sandbox.h"

#include "backend/local/cold_start.h"
#include "sandbox/host/session_kernels.h"

/*
 * A session that a file call or a process opens has no code yet. Without a PID namespace no zygote
 * can fork into its sandbox later, so it begins with Python, or that would start cold.
 */
static bool needs_python_ahead(const Lease *lease)
{
    const RuntimeDir *runtime_dir = lease->environment->builder.runtime_dir;

    return spec_is_step(lease->spec) && !lease->spec->code.size &&
           !isolation_mode(runtime_dir->mode)->has_pid_namespace;
}

static WarmKey choose_warm_key(const Lease *lease)
{
    ExecSpec spec = *lease->spec;

    if (needs_python_ahead(lease))
        spec.language = LANGUAGE_PYTHON;
    if (lease->warmth == WARMTH_NONE)
        return (WarmKey){ .warm_kind = WARM_NONE, .language = spec.language };
    if (lease->warmth == WARMTH_NO_LIBRARIES)
        spec.code = bytes_of("");
    return warm_key_for(&lease->environment->builder, &lease->environment->modules, &spec);
}

static int try_take_sandbox(Lease *lease, const Cancel *cancel, Error *err)
{
    Environment *environment = lease->environment;
    const ExecSpec *spec = lease->spec;
    WarmStart *start = &lease->warm_start;

    warm_start_free(start);
    start->request = choose_warm_key(lease);

    int status = pool_take(environment->pool, &environment->factory, start, spec, cancel,
                           &lease->sandbox, err);
    environment->build_has_failed = status < 0 && status != -ERROR_CANCELLED;
    if (status < 0)
        return status;

    lease->isolation = (Isolation){
        .mode = isolation_name(lease->sandbox->runtime_dir.mode),
        .memory = cgroup_tree_enforcer(launcher_cgroups(environment->factory.launcher),
                                       CONTROLLER_MEMORY, "watchdog"),
        .landlock_abi = lease->sandbox->program.landlock_abi,
        .warm = start->served.warm_kind != WARM_NONE,
    };
    return 0;
}

/* A run whose launcher turns out to have failed gets its sandbox from a new one. */
static int take_any_sandbox(Lease *lease, const Cancel *cancel, Error *err)
{
    int status = try_take_sandbox(lease, cancel, err);
    Environment *old = lease->environment;
    Environment *fresh;

    if (status == 0 || status == -ERROR_CANCELLED || !launcher_has_failed(old->factory.launcher))
        return status;
    if (environment_cache_acquire(&lease->local->environments,
                                  tenants_find(&lease->local->config->tenants, lease->tenant),
                                  old->probe.manifest.name, &fresh, err) < 0)
        return error_wrap(err, "replace the launcher");

    lease->environment = fresh;
    if (lease->replaced)
        environment_release(old);
    else
        lease->replaced = old;
    environment_prepare_fonts(fresh, lease->spec);
    return try_take_sandbox(lease, cancel, err);
}

bool lease_is_forked(const Lease *lease)
{
    return lease->warm_start.served.warm_kind == WARM_ZYGOTE;
}

bool lease_conflicts_with_zygote(const Lease *lease)
{
    const ExecSpec *spec = lease->spec;
    const NameFilter *consulted = &lease->sandbox->consulted;
    bool runs_once = spec_is_step(spec) || spec_has_network(spec) || spec_has_urls(spec) ||
                     spec->tools.size || lease->is_streamed;

    return lease_is_forked(lease) && (cold_start_request_conflicts(spec, consulted) ||
                                      (runs_once && cold_start_code_may_conflict(spec, consulted)));
}

int lease_take_sandbox(Lease *lease, const Cancel *cancel, Error *err)
{
    for (;; lease->warmth++) {
        if (take_any_sandbox(lease, cancel, err) < 0)
            return error_return(err);
        if (!lease_conflicts_with_zygote(lease))
            return 0;
        pool_return(lease->environment->pool, TAKE_PTR(lease->sandbox));
    }
}

int lease_open_session(Lease *lease, const Cancel *cancel, Error *err)
{
    const SandboxLimits *limits = &lease->spec->session_limits;

    if (lease->sandbox)
        return 0;
    if (lease_take_sandbox(lease, cancel, err) < 0)
        return error_return(err);
    if (kernels_open_session(lease->sandbox, limits, err) == 0)
        return 0;
    sandbox_free(TAKE_PTR(lease->sandbox));
    return error_return(err);
}

/* Leaves Python to start cold if no zygote suits the step. */
static int fork_python(Lease *lease, Error *err)
{
    Environment *environment = lease->environment;
    WarmStart *start = &lease->warm_start;

    for (lease->warmth = WARMTH_FULL;; lease->warmth++) {
        warm_start_free(start);
        *start = (WarmStart){ choose_warm_key(lease), { .warm_kind = WARM_NONE } };
        if (start->request.warm_kind != WARM_ZYGOTE)
            return 0;

        AUTO_CLOSE int zygote_fd =
            pool_lend_zygote(environment->pool, &environment->factory, start);
        if (zygote_fd < 0 || sandbox_note_consulted(lease->sandbox, zygote_fd, err) < 0 ||
            lease_conflicts_with_zygote(lease))
            continue;

        int status = kernels_fork_python(lease->sandbox, zygote_fd, err);
        if (status != -ERROR_HUNG_UP)
            return status;
    }
}

int lease_provide_kernel(Lease *lease, KernelId kernel, Error *err)
{
    if (kernel == KERNEL_ID_PYTHON && kernels_can_fork_python(lease->sandbox) &&
        fork_python(lease, err) < 0)
        return error_return(err);
    return kernels_provide(lease->sandbox, kernel, err);
}

ProxySpec lease_proxy_spec(const RunConfig *config, const ExecSpec *spec, bool may_use_tls)
{
    const char *ca_path = getenv("SSL_CERT_FILE");

    return (ProxySpec){
        .install_folder = config->install_folder,
        .allowed = &spec->allowed_hosts,
        .operators = &spec->network.hosts,
        .has_any_public_host = spec->network.has_any_public_host,
        .endpoint_names = &spec->endpoints,
        .endpoints = &config->endpoints,
        .upstream_proxy = config->upstream_proxy,
        .max_bytes = spec->network.bytes,
        .ca_path = ca_path && *ca_path && may_use_tls ? ca_path : NULL,
        .is_for_session = spec_is_step(spec),
        .stand_in = config->guest.proxy,
    };
}

int lease_start_proxy(Lease *lease, const ExecSpec *spec, Error *err)
{
    ProxySpec proxy =
        lease_proxy_spec(lease->local->config, spec, spec_has_urls(spec) || spec->endpoints.count);

    return proxy_start(&lease->proxy, &proxy, err);
}

void lease_drop_sandbox(Lease *lease)
{
    proxy_stop(&lease->proxy);
    added_packages_free(&lease->packages);
    sandbox_free(TAKE_PTR(lease->sandbox));
    lease->warmth = WARMTH_FULL;
}

bool lease_shows_data(Lease *lease, const ExecSpec *spec)
{
    if (spec_looks_in_data(spec) && !strlist_variable(&lease->environment->tenant->mounts, "data"))
        lease->shows_data = true;
    return lease->shows_data;
}

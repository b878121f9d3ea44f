/* The back end that runs code on this machine. */
#include <fcntl.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/file.h"
#include "run/backend.h"
#include "run/pool.h"

typedef struct Local {
    Backend backend;
    CgroupTree cgroups;
    Toolchain toolchain;
    Programs programs;
    Launcher *launcher;
    Pool *pool;
    atomic_bool in_doubt; /* the last attempt to build a sandbox failed */
} Local;

struct Berth {
    Local *local;
    Sandbox *sandbox;
};

static int local_check(Backend *backend, Error *err)
{
    Local *local = (Local *)backend;
    SandboxSpec spec = { "main.sh", &local->programs.usual_limits.sandbox, -1, NULL };
    Sandbox *sandbox;

    if (!local->in_doubt && launcher_is_alive(local->launcher))
        return 0;
    if (sandbox_new(local->launcher, &spec, &sandbox, err) < 0)
        return error_return(err);
    sandbox_free(sandbox);
    local->in_doubt = false;
    return 0;
}

static int local_accepts(Backend *backend, const RunRequest *request, Error *err)
{
    return toolchain_check(&((Local *)backend)->toolchain, request->language, err);
}

static int local_open(Backend *backend, const RunRequest *request, const Cancel *cancel,
                      Berth **ret_berth, Isolation *ret_isolation, Error *err)
{
    Local *local = (Local *)backend;
    Recipe recipe = recipe_for(&local->programs, request);
    Sandbox *sandbox;

    int status = pool_take(local->pool, &recipe, request, cancel, &sandbox, err);
    local->in_doubt = status < 0 && status != -ECANCELED;
    if (status < 0)
        return status;

    *ret_berth = alloc_zeroed(sizeof(Berth));
    **ret_berth = (Berth){ local, sandbox };
    *ret_isolation = (Isolation){
        .memory = cgroup_tree_enforcer(&local->cgroups, CONTROLLER_MEMORY, "watchdog"),
        .landlock_abi = sandbox->program.landlock_abi,
        .warm = recipe.warmth != WARMTH_NONE,
    };
    return 0;
}

static int put_input(Sandbox *sandbox, const Input *input, Error *err)
{
    AUTO_CLOSE int from_fd = -1;
    AUTO_CLOSE int to_fd = -1;

    if (input->host_path && (from_fd = open(input->host_path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno(err, "read %s", input->host_path);
    if (sandbox_create_input(sandbox, input->name, input->alias, &to_fd, err) < 0)
        return error_return(err);
    if ((from_fd >= 0 ? file_copy_fd(from_fd, to_fd)
                      : file_write_fd(to_fd, buffer_bytes(&input->content))) < 0)
        return error_errno(err, "stage the input %s", input->name);
    return 0;
}

static int local_put_inputs(Berth *berth, const RunRequest *request, Error *err)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (put_input(berth->sandbox, &request->inputs[i], err) < 0)
            return error_return(err);
    return sandbox_put_script(berth->sandbox, buffer_bytes(&request->code), err);
}

static int local_execute(Berth *berth, const RunRequest *request, const Attendant *attendant,
                         Report *report, Error *err)
{
    AUTO(command_free)
    Command command = program_for_run(&berth->local->programs, request, berth->sandbox->warm);
    Execution execution = {
        .command = &command,
        .limits = &request->limits.sandbox,
        .stdin_bytes = buffer_bytes(&request->stdin_bytes),
        .flat = request->layout == LAYOUT_FLAT,
        .attendant = attendant,
    };

    return execution_run(berth->sandbox, &execution, report, err);
}

static int local_collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err)
{
    return collect_artifacts(berth->sandbox->fds[BUILT_WORKSPACE], collection, harvest, err);
}

static void local_close(Berth *berth)
{
    pool_give_back(berth->local->pool, berth->sandbox);
    free(berth);
}

static void local_free(Backend *backend)
{
    Local *local = (Local *)backend;

    pool_free(local->pool);
    launcher_free(local->launcher);
    cgroup_tree_close(&local->cgroups);
    toolchain_free(&local->toolchain);
    free(local);
}

int backend_new_local(const RunConfig *config, Backend **ret_backend, Error *err)
{
    Local *local = alloc_zeroed(sizeof(*local));

    local->backend = (Backend){
        .check = local_check,
        .accepts = local_accepts,
        .open = local_open,
        .put_inputs = local_put_inputs,
        .execute = local_execute,
        .collect = local_collect,
        .close = local_close,
        .free = local_free,
        .runtime_paths = &local->toolchain.root.exposed,
    };
    local->programs = (Programs){ config, &local->toolchain, config->limits.defaults };
    local->in_doubt = config->cold; /* or else the pool is about to build one */

    if (limits_resolve(&local->programs.usual_limits, &config->limits, err) < 0 ||
        recipe_check_preload(&config->preload, err) < 0 ||
        toolchain_find(config, &local->toolchain, err) < 0 ||
        cgroup_tree_open(config->cgroup, &local->cgroups, err) < 0 ||
        launcher_new(&local->toolchain.root, &local->cgroups, &local->launcher, err) < 0 ||
        pool_new(local->launcher, &local->programs, &local->pool, err) < 0) {
        local_free(&local->backend);
        return error_return(err);
    }
    *ret_backend = &local->backend;
    return 0;
}

#include "backend/local/isolation_setup.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "sandbox/host/sandbox.h"

static int build_one(const RunConfig *config, const RuntimeDir *runtime_dir, Error *err)
{
    static const CgroupTree no_cgroups;
    RootSpec root = { .install_folder = config->install_folder, .is_cold = true };
    SandboxSpec spec = { "main.sh", &(SandboxLimits){ .disk_bytes = MIB(1) }, -1, NULL };
    Sandbox *sandbox = NULL;
    Launcher *launcher;

    if (launcher_new(&root, &no_cgroups, runtime_dir, &launcher, err) < 0)
        return error_return(err);

    int status = sandbox_new(launcher, &spec, &sandbox, err);
    sandbox_free(sandbox);
    launcher_free(launcher);
    return status;
}

int isolation_try(const RunConfig *config, unsigned mode, RuntimeDir *ret_runtime_dir, Error *err)
{
    IsolationOptions options = { config->run_folder, config->run_ids, config->is_one_shot };

    *ret_runtime_dir = (RuntimeDir){ .mode = mode };
    return isolation_mode(mode)->set_up
               ? isolation_mode(mode)->set_up(&options, ret_runtime_dir, err)
               : build_one(config, ret_runtime_dir, err);
}

static int choose(RunConfig *config, Error *err)
{
    AUTO(buffer_free) Buffer obstacles = { 0 };
    RuntimeDir runtime_dir;

    for (unsigned mode = 0; mode < ISOLATION_COUNT; mode++) {
        if (isolation_try(config, mode, &runtime_dir, err) == 0) {
            config->runtime_dir = runtime_dir;
            return 0;
        }
        buffer_printf(&obstacles, ". With %s: %s", isolation_name(mode), err->message);
    }
    return error_set(err, err->kind, "neither isolation works%s", obstacles.data);
}

int isolation_settle(RunConfig *config, Error *err)
{
    unsigned mode =
        config->tenants.defaults.has_vm ? ISOLATION_DEFAULT : isolation_find(config->isolation);

    if (mode == ISOLATION_COUNT)
        return choose(config, err);

    /* A mode with nothing to set up is tried by its first run. */
    config->runtime_dir = (RuntimeDir){ .mode = mode };
    if (isolation_mode(mode)->set_up && isolation_try(config, mode, &config->runtime_dir, err) < 0)
        return error_wrap(err, "isolation %s", config->isolation);
    return 0;
}

int isolation_suggest_other_mode(const RunConfig *config, Error *err)
{
    const char *offer = isolation_mode(config->runtime_dir.mode)->if_refused;
    size_t used = strlen(err->message);

    if (offer && (err->cause == EPERM || err->cause == EACCES || err->cause == ENOSYS ||
                  err->cause == ENOSPC))
        snprintf(err->message + used, sizeof(err->message) - used, ". %s", offer);
    return error_return(err);
}

char *isolation_find_barrier(const RunConfig *config, const char *path)
{
    const IsolationMode *mode = isolation_mode(config->runtime_dir.mode);

    return mode->find_barrier ? mode->find_barrier(path) : NULL;
}

int isolation_make_reachable(const RunConfig *config, const char *path, Error *err)
{
    AUTO_FREE char *state = realpath(config->state, NULL);
    struct stat st;

    for (;;) {
        AUTO_FREE char *barrier = isolation_find_barrier(config, path);
        if (!barrier)
            return 0;

        AUTO_FREE char *real = realpath(barrier, NULL);
        if (!real || !state || !path_is_within(real, state) || stat(real, &st) < 0 ||
            chmod(real, st.st_mode | S_IXOTH) < 0)
            return error_set(
                err, ERROR_FAILED,
                "runs can't reach %s, since %s is closed to other users. Put it elsewhere, "
                "or open the way with: chmod o+x %s",
                path, barrier, barrier);
    }
}

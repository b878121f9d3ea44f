#include "run/isolation.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/jail/capability.h"
#include "sandbox/jail/landlock.h"
#include "sandbox/sandbox.h"

#define USUAL_FOLDER "/tmp/cloche-0"

typedef struct IdRange {
    uint64_t first;
    uint64_t last;
} IdRange;

enum {
    LOWEST_ID = 2000,
    HIGHEST_ID = INT32_MAX,
    FEWEST_IDS_FOR_A_RUN = 3,
    FEWEST_IDS = 1000, /* or spares and zygotes could take them all */
};

/* No convention hands the first out. The second is for a container that has only 65,536 ids. */
static const IdRange usual_ranges[] = { { 0x70000000, 0x700fffff }, { 40000, 59999 } };

static const struct {
    int number;
    const char *name;
} needed_capabilities[] = {
    { CAP_CHOWN, "CHOWN" },   { CAP_DAC_OVERRIDE, "DAC_OVERRIDE" },
    { CAP_FOWNER, "FOWNER" }, { CAP_KILL, "KILL" },
    { CAP_SETGID, "SETGID" }, { CAP_SETPCAP, "SETPCAP" },
    { CAP_SETUID, "SETUID" },
};

const char *isolation_name(const Yard *yard)
{
    return yard_is_used(yard) ? "landlock" : "namespaces";
}

int isolation_try_namespaces(const RunConfig *config, Error *err)
{
    static const CgroupTree no_cgroups;
    static const Yard no_yard;
    RootSpec root = { .install_folder = config->install_folder, .is_cold = true };
    SandboxSpec spec = { "main.sh", &(SandboxLimits){ .disk_bytes = MIB(1) }, -1, NULL };
    Sandbox *sandbox = NULL;
    Launcher *launcher;

    if (launcher_new(&root, &no_cgroups, &no_yard, &launcher, err) < 0)
        return error_return(err);

    int status = sandbox_new(launcher, &spec, &sandbox, err);
    sandbox_free(sandbox);
    launcher_free(launcher);
    return status;
}

static int check_privileges(Error *err)
{
    AUTO(strlist_free) StrList missing = { 0 };

    if (geteuid() != 0)
        return error_set(
            err, ERROR_FORBIDDEN,
            "Cloche is not root, so it can't give each run a user id of its own. Run it "
            "as the container's root");
    for (size_t i = 0; i < ARRAY_SIZE(needed_capabilities); i++)
        if (!(capability_permitted() & CAPABILITY(needed_capabilities[i].number)))
            strlist_add(&missing, needed_capabilities[i].name);
    if (missing.count == 0)
        return 0;

    AUTO_FREE char *names = strlist_join(&missing, ", ");
    return error_set(err, ERROR_FORBIDDEN,
                     "Cloche lacks capabilities. Add %s (Docker: --cap-add; Kubernetes: "
                     "securityContext.capabilities.add)",
                     names);
}

static int check_landlock(Error *err)
{
    errno = 0;
    if (landlock_abi())
        return 0;
    if (errno == EOPNOTSUPP)
        return error_set(err, ERROR_UNSUPPORTED,
                         "the kernel's Landlock is switched off. Add landlock to the "
                         "lsm= list that it is booted with");
    if (errno == EPERM)
        return error_set(err, ERROR_UNSUPPORTED,
                         "a seccomp filter forbids Landlock. Allow the three "
                         "landlock_ calls, as the profile of Docker 23 and later does");
    return error_set(err, ERROR_UNSUPPORTED,
                     "the kernel has %s. It takes Linux 5.19 or later, built with "
                     "CONFIG_SECURITY_LANDLOCK, and a seccomp filter that allows it",
                     errno ? "no Landlock"
                           : "only the first Landlock, under which no file can be moved");
}

/* A kernel without user namespaces has no map, and every id. */
static bool is_mapped(const char *map, IdRange range)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (file_read(AT_FDCWD, map, KIB(64), &text) < 0)
        return true;
    for (Bytes rest = buffer_bytes(&text); rest.size;) {
        char *end;
        uint64_t first = strtoull(bytes_split(&rest, '\n').data, &end, 10);
        end += strspn(end, " ");
        uint64_t count = strtoull(end + strcspn(end, " "), NULL, 10);
        if (first <= range.first && range.last < first + count)
            return true;
    }
    return false;
}

static bool exists(IdRange range)
{
    return is_mapped("/proc/self/uid_map", range) && is_mapped("/proc/self/gid_map", range);
}

static int choose_ids(const RunConfig *config, Yard *yard, Error *err)
{
    uint64_t fewest = config->is_one_shot ? FEWEST_IDS_FOR_A_RUN : FEWEST_IDS;
    IdRange range = usual_ranges[!exists(usual_ranges[0])];

    if (config->run_ids) {
        char *end;
        range.first = strtoull(config->run_ids, &end, 10);
        range.last = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
        if (*end || range.first < LOWEST_ID || range.last > HIGHEST_ID ||
            range.last < range.first || range.last - range.first + 1 < fewest)
            return error_set(err, ERROR_INVALID,
                             "run-ids takes FIRST-LAST, which is at least %u ids between %d and "
                             "%d, not \"%s\"",
                             (unsigned)fewest, LOWEST_ID, HIGHEST_ID, config->run_ids);
    }
    if (!exists(range))
        return error_set(err, ERROR_FAILED,
                         "this user namespace lacks the ids %u-%u. Name some that it has "
                         "and that nothing uses, with --run-ids",
                         (unsigned)range.first, (unsigned)range.last);

    yard->first_id = (uid_t)(range.first + range.first % 2);
    yard->lot_count = (uint32_t)(range.last + 1 - yard->first_id) / 2;
    return 0;
}

static bool has_hosts(const RunConfig *config)
{
    for (size_t i = 0; i < config->tenants.count; i++)
        if (config->tenants.items[i].allowed_hosts.count)
            return true;
    return config->allowed_hosts.count > 0;
}

int isolation_try_landlock(const RunConfig *config, Yard *ret_yard, Error *err)
{
    *ret_yard = (Yard){ 0 };
    if (check_landlock(err) < 0 || check_privileges(err) < 0 ||
        choose_ids(config, ret_yard, err) < 0)
        return error_return(err);
    if (has_hosts(config))
        return error_set(err, ERROR_UNSUPPORTED,
                         "allow-host needs the network gate, which needs namespaces. "
                         "Allow no host, or permit namespaces");
    return yard_make_folder(config->run_folder ? config->run_folder : USUAL_FOLDER, ret_yard, err);
}

int isolation_settle(RunConfig *config, Error *err)
{
    bool is_auto = strcmp(config->isolation, "auto") == 0;
    Error obstacle;

    if (strcmp(config->isolation, "namespaces") == 0 ||
        (is_auto && isolation_try_namespaces(config, &obstacle) == 0))
        return 0;
    if (isolation_try_landlock(config, &config->yard, err) == 0)
        return 0;
    return is_auto ? error_wrap(err, "neither isolation works. With namespaces: %s. With landlock",
                                obstacle.message)
                   : error_wrap(err, "isolation landlock");
}

int isolation_offer_other_mode(const RunConfig *config, Error *err)
{
    size_t used = strlen(err->message);

    if (!yard_is_used(&config->yard) && (err->cause == EPERM || err->cause == EACCES ||
                                         err->cause == ENOSYS || err->cause == ENOSPC))
        snprintf(err->message + used, sizeof(err->message) - used,
                 ". Or do without namespaces: as root, with --isolation landlock");
    return error_return(err);
}

int isolation_open_way(const RunConfig *config, const char *path, Error *err)
{
    AUTO_FREE char *state = realpath(config->state, NULL);
    struct stat st;

    for (;;) {
        AUTO_FREE char *barrier = yard_is_used(&config->yard) ? yard_find_barrier(path) : NULL;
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

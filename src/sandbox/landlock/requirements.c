#include "sandbox/landlock/requirements.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/procfs.h"
#include "base/quantity.h"
#include "sandbox/confine/capability.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/landlock/runtime_dir.h"

#define DEFAULT_FOLDER "/tmp/cloche-0"

typedef struct IdRange {
    uint64_t first;
    uint64_t last;
} IdRange;

enum {
    LOWEST_ID = 2000,
    HIGHEST_ID = INT32_MAX,
    FEWEST_IDS_FOR_A_RUN = 3,
    FEWEST_IDS = 1000, /* or idle sandboxes and zygotes could take them all */
};

/* No convention hands the first out. The second is for a container that has only 65,536 ids. */
static const IdRange default_ranges[] = { { 0x70000000, 0x700fffff }, { 40000, 59999 } };

static const struct {
    int number;
    const char *name;
} needed_capabilities[] = {
    { CAP_CHOWN, "CHOWN" },   { CAP_DAC_OVERRIDE, "DAC_OVERRIDE" },
    { CAP_FOWNER, "FOWNER" }, { CAP_KILL, "KILL" },
    { CAP_SETGID, "SETGID" }, { CAP_SETPCAP, "SETPCAP" },
    { CAP_SETUID, "SETUID" },
};

static int check_privileges(Error *err)
{
    AUTO(strlist_free) StrList missing = { 0 };

    if (geteuid() != 0)
        return error_set(err, ERROR_FORBIDDEN,
                         "Cloche is not root, so it can't give each run a user id of its own. "
                         "Run it as the container's root");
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
        IdMapping ids = procfs_take_mapping(&rest);
        if (ids.first <= range.first && range.last < ids.first + ids.count)
            return true;
    }
    return false;
}

static bool exists(IdRange range)
{
    return is_mapped("/proc/self/uid_map", range) && is_mapped("/proc/self/gid_map", range);
}

static int choose_ids(const IsolationOptions *options, RuntimeDir *runtime_dir, Error *err)
{
    uint64_t fewest = options->is_for_one_run ? FEWEST_IDS_FOR_A_RUN : FEWEST_IDS;
    IdRange range = default_ranges[!exists(default_ranges[0])];

    if (options->run_ids) {
        char *end;
        range.first = strtoull(options->run_ids, &end, 10);
        range.last = *end == '-' ? strtoull(end + 1, &end, 10) : 0;
        if (*end || range.first < LOWEST_ID || range.last > HIGHEST_ID ||
            range.last < range.first || range.last - range.first + 1 < fewest)
            return error_set(err, ERROR_INVALID,
                             "run-ids takes FIRST-LAST, which is at least %u ids between %d and "
                             "%d, not \"%s\"",
                             (unsigned)fewest, LOWEST_ID, HIGHEST_ID, options->run_ids);
    }
    if (!exists(range))
        return error_set(err, ERROR_FAILED,
                         "this user namespace lacks the ids %u-%u. Name some that it has "
                         "and that nothing uses, with --run-ids",
                         (unsigned)range.first, (unsigned)range.last);

    runtime_dir->first_id = (uid_t)(range.first + range.first % 2);
    runtime_dir->slot_count = (uint32_t)(range.last + 1 - runtime_dir->first_id) / 2;
    return 0;
}

int requirements_check(const IsolationOptions *options, RuntimeDir *runtime_dir, Error *err)
{
    if (check_landlock(err) < 0 || check_privileges(err) < 0 ||
        choose_ids(options, runtime_dir, err) < 0)
        return error_return(err);
    return runtime_dir_make(options->run_folder ? options->run_folder : DEFAULT_FOLDER, runtime_dir,
                            err);
}

#include "sandbox/confine/capability.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int set_capabilities(uint32_t set, uint32_t inheritable, Error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {
        { .effective = set, .permitted = set, .inheritable = inheritable },
    };

    return syscall(SYS_capset, &header, data) < 0 ? error_errno(err, "set capabilities") : 0;
}

uint32_t capability_permitted(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

    return syscall(SYS_capget, &header, data) < 0 ? UINT32_MAX : data[0].permitted;
}

int capability_keep(uint32_t set, Error *err)
{
    /* An empty inheritable set empties the ambient one too. */
    return set_capabilities(set, 0, err);
}

int capability_keep_across_exec(uint32_t set, Error *err)
{
    if (set_capabilities(set, set, err) < 0)
        return error_return(err);
    for (unsigned name = 0; name < 32; name++)
        if ((set & CAPABILITY(name)) && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, name, 0, 0) < 0)
            return error_errno(err, "raise capability %u", name);
    return 0;
}

int capability_gain_no_more(Error *err)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? error_errno(err, "set no_new_privs") : 0;
}

int capability_bound(uint32_t set, Error *err)
{
    for (unsigned name = 0;; name++) {
        if (name < 32 && (set & CAPABILITY(name)))
            continue;

        /* The kernel answers EINVAL after the last one that it knows. */
        if (prctl(PR_CAPBSET_DROP, name, 0, 0, 0) < 0)
            return errno == EINVAL ? 0 : error_errno(err, "shrink the capability bounding set");
    }
}

int capability_drop_for_good(Error *err)
{
    if (capability_bound(0, err) < 0 || capability_gain_no_more(err) < 0)
        return error_return(err);
    return capability_keep(0, err);
}

/* Switches one thread's file-system uid and gid, for one scope. */
#pragma once

#include <sys/fsuid.h>
#include <sys/types.h>

typedef struct Owner {
    uid_t uid;
    gid_t gid;
} Owner;

/* To become this one changes nothing. */
#define OWNER_SAME ((Owner){ (uid_t)-1, (gid_t)-1 })

/* Gives the one before, for a variable with AUTO(owner_resume). */
static inline Owner owner_become(Owner owner)
{
    gid_t gid = (gid_t)setfsgid(owner.gid);

    return (Owner){ (uid_t)setfsuid(owner.uid), gid };
}

static inline void owner_resume(const Owner *own)
{
    owner_become(*own);
}

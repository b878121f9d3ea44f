/* An isolation mode's tables for the launcher, for init and for a program: see isolation.h. */
#pragma once

#include "sandbox/isolation.h"
#include "sandbox/protocol.h"
#include "sandbox/root_spec.h"

typedef struct LauncherOps {
    /*
     * Sends READY, and starts an init for each BUILD. Returns when all its sandboxes are gone: true
     * if that is because Cloche is.
     */
    bool (*serve)(const RootSpec *spec, const char *files);
} LauncherOps;

typedef struct InitOps {
    /*
     * Optional: init's first act, and its last, which gives the exit code. For a zygote, claim()
     * may return in a child, and stay behind to clean up after it.
     */
    int (*claim)(const InitSpec *spec, Slot *slot, Error *err);
    int (*leave)(const Slot *slot, int code);

    /* Makes all that the program is to find. Fills in the InitFds of its files and its network. */
    int (*build)(const Slot *slot, const InitSpec *spec, int *fds, Error *err);

    /* The last step before a zygote is executed. */
    int (*confine_zygote)(const InitSpec *spec, const Slot *slot, Error *err);

    /* Prepares for a session, and opens a /proc that can be written to. */
    int (*open_session)(int *ret_proc_fd, Error *err);

    /* Puts a staged file at `target` too, read-only. */
    int (*bind_in)(const char *source, const char *target, Error *err);

    /* Returns whether `target` was such a file, and is gone. */
    bool (*unbind)(const Slot *slot, const char *target);

    /* Optional, in place of mkdir(): a folder for both bound files and the program's. */
    int (*make_folder)(const Slot *slot, const char *path);

    /* Only a mode that has_mounts has these two. */
    int (*resize_disk)(DiskSize size, Error *err);
    int (*add_input_mount)(InputMount *input_mount, int mount_fd, Error *err);

    /* On the sandbox's own loopback. */
    int (*listen_for_proxy)(const Slot *slot, int *ret_listener_fd, Error *err);

    /* Only a mode without mounts has this. It counts unlinked files that are open, too. */
    DiskSize (*measure_disk)(const Slot *slot, const StrList *processes);

    /* All of the sandbox's but init. No fork can outrun this. */
    void (*kill_all)(void);

    /* During a run. Some must stay: a process with fewer can't lower init's priority. */
    uint32_t capabilities;
} InitOps;

typedef struct ProgramOps {
    /* In a zygote, with the ForkFds. Returns true in the new program, and false in the zygote. */
    bool (*fork)(const RuntimeDir *runtime_dir, const int *fds);

    /* Optional: the first step of confine_process(). */
    int (*join)(uid_t run_uid, Error *err);

    /* Its last before the filter: gives up all privilege. The ABI is 0 if there is no Landlock. */
    int (*confine)(const ConfineRequest *request, int landlock_abi, Error *err);

    /* Among the runtime files. See ConfineRequest. */
    const char *filter;
    const char *strict_filter;
} ProgramOps;

ISOLATION_LOOKUP(LauncherOps, launcher_ops)
ISOLATION_LOOKUP(InitOps, init_ops)
ISOLATION_LOOKUP(ProgramOps, program_ops)

/* What one sandbox mounts over the launcher's read-only root. */
#pragma once

#include "sandbox/protocol.h"

/* One sized tmpfs behind all the writable folders. Its two `fds` see no mount within it. */
int mounts_add_scratch(DiskSize size, int *fds, Error *err);
int mounts_resize_scratch(DiskSize size, Error *err);

/* The script and input/: read-only here, and writable through its place in `fds`. */
int mounts_add_stage(const char *script, int *fds, Error *err);

/* Binds the file or folder `source` to a new `target`, or makes that the same link. */
int mounts_bind_in(const char *source, const char *target, Error *err);

/* Returns whether `target` was such a mount, and is gone. */
bool mounts_unbind(const Slot *slot, const char *target);

int mounts_add_session_home(Error *err);

/* /proc for this PID namespace, and terminals of its own. */
int mounts_add_kernel_views(Error *err);

int mounts_bind_input(InputMount *input, int mount_fd, Error *err);

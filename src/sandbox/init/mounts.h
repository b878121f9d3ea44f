/* What one sandbox mounts over the launcher's read-only root. */
#pragma once

#include "base/error.h"
#include "sandbox/message.h"

/* One sized tmpfs behind all the writable folders. The descriptors see no mount within it. */
int mounts_add_scratch(DiskSize size, int *ret_workspace_fd, int *ret_displays_fd, Error *err);
int mounts_resize_scratch(DiskSize size, Error *err);

/* The script and input/: read-only here, and writable through the descriptor. */
int mounts_add_stage(const char *script, int *ret_stage_fd, int *ret_fault_fd, Error *err);

/* Shows the script under another name, and frees the old one. */
int mounts_rename_script(const char *from, const char *to, Error *err);

/* /proc for this PID namespace, and terminals of its own. */
int mounts_add_kernel_views(Error *err);

/* Shows each input in the working directory too, unless a file of the program's has its name. */
int mounts_add_flat_inputs(Error *err);

/* Shows in output/, read-only, whatever was staged for it. */
int mounts_add_outputs(Error *err);

int mounts_add_loan(Loan *loan, int mount_fd, Error *err);

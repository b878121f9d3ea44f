#include "sandbox/landlock/empty_network.h"

#include <sched.h>
#include <stdlib.h>

#include "base/process.h"
#include "sandbox/confine/capability.h"
#include "sandbox/launcher/user_namespace.h"
#include "sandbox/protocol.h"

/* Only a process that has stayed outside can map more than one id. */
static int map_parent(int parent_fd, Error *err)
{
    if (message_receive(parent_fd, MESSAGE_READY, NULL, NULL, err) < 0 ||
        user_namespace_map_everyone(getppid(), err) < 0)
        return error_return(err);
    return message_send(parent_fd, MESSAGE_READY, NULL, NULL, err);
}

static int unshare_and_get_mapped(int mapper_fd, Error *err)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
        return error_errno(err, "make a user and a network namespace");
    if (message_send(mapper_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);
    return message_receive(mapper_fd, MESSAGE_READY, NULL, NULL, err);
}

static int enter(Error *err)
{
    AUTO_CLOSE int mapper_fd = -1;
    AUTO_CLOSE int parent_fd = -1;

    if (ipc_pair(SOCK_SEQPACKET, &mapper_fd, &parent_fd, err) < 0)
        return error_return(err);

    pid_t mapper = fork();
    if (mapper < 0)
        return error_errno(err, "fork");
    fd_close(mapper ? &parent_fd : &mapper_fd);
    if (mapper == 0)
        _exit(map_parent(parent_fd, err) < 0 ? message_send_failure(parent_fd, err) : EXIT_SUCCESS);

    int status = unshare_and_get_mapped(mapper_fd, err);
    fd_close(&mapper_fd);
    process_wait(mapper);
    return status;
}

/* There is no way back from a namespace whose ids could not be mapped, so a child tries first. */
static bool is_allowed(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(enter(&(Error){ 0 }) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    return child > 0 && process_wait(child) == 0;
}

int empty_network_enter_if_allowed(uint32_t capabilities, Error *err)
{
    /* Mapping root takes this. */
    if (!(capability_permitted() & CAPABILITY(CAP_SETFCAP)) || !is_allowed())
        return 0;

    /* A new user namespace fills the bounding set, which root is given at each execve(). */
    return enter(err) < 0 ? error_return(err) : capability_bound(capabilities, err);
}

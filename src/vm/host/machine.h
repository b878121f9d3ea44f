/*
 * One tenant's virtual machine, from its boot to its end, with a thread that serves its link. It
 * ends when it has been idle or silent for too long, or is idle when its memory is wanted. It is
 * never started again.
 */
#pragma once

#include "cluster/transport/channel.h"
#include "sandbox/cgroup/memory_budget.h"
#include "vm/host/guest_view.h"

typedef struct Machine Machine;

/* What all machines of one process share. */
typedef struct MachineHost {
    MemoryBudget *budget;
    atomic_bool has_kvm;   /* a guest has booted with it, so no later one is emulated */
    atomic_bool lacks_kvm; /* a guest that did not boot with it has booted without */
} MachineHost;

/* It starts to boot, with one user. ERROR_NO_MEMORY if the budget has no room. */
int machine_new(MachineHost *host, GuestView *view, const char *tenant, Machine **ret_machine,
                Error *err);

/* Stops it, and waits for that. */
void machine_free(Machine *machine);

/* Whether it is that tenant's. With an older view it is then retired. */
bool machine_is_of(Machine *machine, const char *tenant, const GuestView *view);

/* Fails once it has begun to end. */
bool machine_acquire(Machine *machine);
void machine_release(Machine *machine);

/*
 * A user that is paused does not keep it running. It resumes before it releases the machine.
 * Returns false if that has begun to end.
 */
bool machine_note_pause(Machine *machine, bool is_paused);

/* It takes no more users, and ends once it is idle. */
void machine_retire(Machine *machine);

bool machine_may_be_freed(Machine *machine);

/* The rest is for its users. Waits for the boot, and then until the worker has taken the job. */
int machine_place(Machine *machine, bool is_session, const Cancel *cancel, Channel **ret_channel,
                  Error *err);

const GuestView *machine_view(const Machine *machine);
bool machine_is_emulated(const Machine *machine);

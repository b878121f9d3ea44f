/* A zygote's whole life after loading: it forks a program into each sandbox that it is handed. */
#pragma once

#include "sandbox/isolation.h"
#include "sandbox/zygote/prefault.h"

/* Returns only in a program, once that is confined, with its gate as JAIL_GATE_FD. */
void forks_serve(Residence *ret_residence, SlotRoot *ret_slot_root);

/* What confines a process to its files where it has no root of its own. */
#pragma once

#include "sandbox/isolation.h"

/* Of /proc, a program gets its own folder, but no child gets one. */
int rules_confine_program(int abi, const RuntimeDir *runtime_dir, const Slot *slot, Error *err);

/* A zygote passes these on to the inits and programs of slots that are yet to be made. */
int rules_confine_zygote(int abi, const RuntimeDir *runtime_dir, Error *err);

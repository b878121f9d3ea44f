/* Exposes staged files in the program's own folders: read-only, or as copies. */
#pragma once

#include "sandbox/isolation.h"

/* Each input in the working directory too, unless a file of the program's has its name. */
int expose_flat_inputs(const Slot *slot, Error *err);

/* In output/, whatever was staged for it. */
int expose_outputs(const Slot *slot, Error *err);

/* In output/, each input, for code that looks for them in SANDBOX_DATA. */
int expose_data(const Slot *slot, Error *err);

/* In output/, a copy of each input that the program owns. No code may have run yet. */
int expose_copies(const Slot *slot, Error *err);

/* The script under another name, which frees the old one. */
int expose_script_as(const Slot *slot, const char *from, const char *to, Error *err);

/*
 * When a run must give up warmth. An interpreter that was started ahead has already read its
 * environment and made its imports, and a run must not be able to tell.
 *
 * What a Python script itself changes is found as it runs, by runtime/zygote/import_watch.py, and
 * the run then starts again. Only for one that can't is there a guess from the text. It gives the
 * libraries up if the code sets a variable that was read or whose name is no literal, mentions
 * putenv or dotenv, quotes a file that was looked for or a loaded module with .py, has such an
 * input in the flat layout, or inserts into sys.path or assigns to it.
 */
#pragma once

#include "backend/local/command_builder.h"
#include "sandbox/name_filter.h"

/* For Python or JavaScript: no interpreter that was started ahead will do. */
bool cold_start_is_needed(const CommandBuilder *builder, const ExecSpec *spec);

/* Whether a zygote's imports have read a variable that the run is given. */
bool cold_start_request_conflicts(const ExecSpec *spec, const NameFilter *consulted);

/* Whether the code looks as if it changed something that they have consulted. */
bool cold_start_code_may_conflict(const ExecSpec *spec, const NameFilter *consulted);

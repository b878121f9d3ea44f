/*
 * Tells which of its inputs a run's code never opened, by inotify and from the host's side.
 *
 * Access times would not do, since a read-only mount keeps none.
 */
#pragma once

#include "model/exec_spec.h"
#include "model/report.h"

typedef struct InputWatch {
    const ExecSpec *spec;
    int stage_fd;
    int inotify_fd;
    int *watches; /* one for each input, or NULL if they are not tracked */
} InputWatch;

/*
 * For the moment before the code starts, when Cloche and the checks are done with the inputs.
 * Nothing is tracked unless the spec asks for that and the kernel grants every watch.
 */
InputWatch input_watch_start(const ExecSpec *spec, int stage_fd);

/* For the moment after it has ended. */
void input_watch_report(const InputWatch *watch, Report *report);

void input_watch_free(InputWatch *watch);

/* The service's thread that clears away what has expired, what the dead left, and freed memory. */
#pragma once

#include "api/telemetry.h"

typedef struct Janitor Janitor;

int janitor_start(Store *store, Telemetry *telemetry, Janitor **ret_janitor, Error *err);
void janitor_note_request(Janitor *janitor);
void janitor_stop(Janitor *janitor);

/* The service's thread that removes what has expired, and what dead processes left. */
#pragma once

#include "api/telemetry.h"

typedef struct Janitor Janitor;

int janitor_start(Store *store, Telemetry *telemetry, Janitor **ret_janitor, Error *err);
void janitor_stop(Janitor *janitor);

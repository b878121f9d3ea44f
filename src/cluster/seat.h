/* The berth of the remote back end. Each call is that of run/backend.h, made by letter. */
#pragma once

#include "cluster/booking.h"

int seat_reserve(const RunConfig *config, Office *office, const ExecSpec *spec, Berth *host,
                 Berth **ret_berth, Habitat *ret_habitat, Error *err);

int seat_vet_step(const Berth *berth, const ExecSpec *step, Error *err);
int seat_open(Berth *berth, const ExecSpec *spec, const Cancel *cancel, Habitat *habitat,
              Isolation *ret_isolation, Error *err);
int seat_put_inputs(Berth *berth, const Cancel *cancel, Report *report, Error *err);
int seat_execute(Berth *berth, const Attendant *attendant, Report *report, Error *err);
int seat_collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err);
void seat_close(Berth *berth);
void seat_dismiss(Berth *berth);

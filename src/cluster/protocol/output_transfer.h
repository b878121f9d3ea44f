/*
 * A harvest on its way from a worker to the service. The worker has screened its files, and the
 * service screens them again, under ids of its own.
 */
#pragma once

#include "artifact/collect.h"
#include "cluster/protocol/blob_transfer.h"

/* The body of COLLECT. */
typedef struct Gleaning {
    ScreenPolicy policy;
    Holdings before;
} Gleaning;

void gleaning_write(Wire *wire, const Collection *collection);
void carry_gleaning(Wire *wire, Gleaning *gleaning);
void gleaning_free(Gleaning *gleaning);

/* Sends HARVEST and its files. After a failure the line is of no more use. */
int delivery_send(Line *line, const FileSink *sink, Harvest *harvest, Error *err);

/* Reads that letter, and takes the files that follow it. Likewise. */
int delivery_receive(Line *line, Letter *letter, const char *temp_folder,
                     const Collection *collection, Harvest *harvest, Error *err);

/* The letter alone. A reader's files have only names, sizes and hashes. */
void carry_harvest(Wire *wire, Harvest *harvest, const Limits *limits);

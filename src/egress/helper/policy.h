/* The one place where a run's connections are judged, made and counted. Any thread may use it. */
#pragma once

#include <pthread.h>

#include "model/host_rule.h"
#include "sandbox/protocol.h"

typedef struct Gate {
    StrList allowed;   /* for this run */
    StrList operators; /* all that the operator allows: an address among them may be private */
    uint64_t max_bytes;

    pthread_mutex_t mutex;
    uint64_t bytes;
    size_t count;
    Connection connections[MAX_CONNECTIONS];
} Gate;

/* One attempt: its line in the ledger, and what its name resolved to, once and for all. */
typedef struct Pass {
    Connection *connection;
    struct addrinfo *addresses;
} Pass;

/* Enters an attempt and judges its name, then its addresses. A refusal is ERROR_FORBIDDEN. */
int gate_admit(Gate *gate, const HostRule *target, Pass *pass, Error *err);

/* Tries each of those addresses that passed. */
int gate_connect(Gate *gate, const Pass *pass, int *ret_fd, Error *err);

void pass_free(Pass *pass);

/* Counts bytes before they are passed on. A refusal is ERROR_FORBIDDEN. */
int gate_charge(Gate *gate, Connection *connection, size_t sent, size_t received, Error *err);

/* Sends the ledger to Cloche. The gate stays locked, and the process must exit. */
int gate_close(Gate *gate, int socket_fd, Error *err);

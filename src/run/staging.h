/* Puts a request's inputs into a sandbox on this machine. */
#pragma once

#include "run/request.h"
#include "sandbox/loan.h"
#include "sandbox/proxy.h"
#include "sandbox/sandbox.h"

typedef struct Staging {
    Sandbox *sandbox;
    Lender *lender;
    const Proxy *proxy;
    const RunRequest *request;
    const Cancel *cancel;
    int *loan_fd; /* what staging_begin() gave */
} Staging;

/* Asks for the mount of the first large input, while the run is recorded. Gives a socket, or -1. */
int staging_begin(Lender *lender, const RunRequest *request);

/*
 * For a step, whose inputs may replace others. It does all that is likely to fail, the downloads
 * among it, and changes nothing in the sandbox.
 */
int staging_prepare(const Staging *staging, Error *err);

int staging_put_inputs(const Staging *staging, Error *err);

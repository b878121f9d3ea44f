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
} Staging;

/*
 * For a step, whose inputs may replace others. It does all that is likely to fail, the downloads
 * among it, and changes nothing in the sandbox.
 */
int staging_prepare(const Staging *staging, Error *err);

int staging_put_inputs(const Staging *staging, Error *err);

/* Puts a spec's inputs into a sandbox on this machine. */
#pragma once

#include "egress/client.h"
#include "model/exec_spec.h"
#include "sandbox/cgroup/memory_budget.h"
#include "sandbox/host/bind_input.h"
#include "sandbox/host/sandbox.h"

typedef struct Staging {
    Sandbox *sandbox;
    MountHelper *mount_helper;
    const Proxy *proxy;
    const ExecSpec *spec;
    const Cancel *cancel;
    MemoryAccount *account;
    uint64_t planned_bytes; /* what that has counted for the copies */
    bool is_repeat;         /* the URLs have been fetched before */
    const Sandbox *parent;  /* that of a subrun's run, or NULL */
} Staging;

/* The memory that the copies of its inputs are likely to take, but for those that have a URL. */
uint64_t staging_plan(const ExecSpec *spec);

/*
 * For a step, whose inputs may replace others. It does all that is likely to fail, the downloads
 * among it, and changes nothing in the sandbox.
 */
int staging_prepare(const Staging *staging, Error *err);

int staging_put_inputs(const Staging *staging, Error *err);

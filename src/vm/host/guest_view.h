/*
 * What a tenant's guest is shown of this host: all that the tenant's sandboxes would be shown here,
 * in every environment that is open to it. It never changes, and a newer one takes a new guest.
 */
#pragma once

#include "backend/local/environment.h"

typedef struct GuestView {
    const RunConfig *config;
    const Tenant *tenant;
    Environment **environments; /* none has a launcher, and a broken one is left out */
    size_t count;
    RootSpec root;
    atomic_uint users;
} GuestView;

/* It has one user. */
GuestView *guest_view_new(const RunConfig *config, const Tenant *tenant);
void guest_view_release(GuestView *view);

/* An environment that has been made since does not outdate it. */
bool guest_view_is_current(const GuestView *view);

/* Or NULL. */
const Environment *guest_view_find(const GuestView *view, const char *name);

/* Appends the GuestConfig that goes with it. */
void guest_view_write_config(const GuestView *view, Buffer *out);

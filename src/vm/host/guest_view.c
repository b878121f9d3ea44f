#include "vm/host/guest_view.h"

#include <string.h>

#include "base/path.h"
#include "base/process.h"
#include "sandbox/layout.h"
#include "vm/protocol/guest_config.h"

/* In a build directory these are links that lead out of the install folder. */
static const char *const install_parts[] = { "", "/console", "/migrations", "/runtime" };

static void add_once(StrList *list, const char *item)
{
    if (item && !strlist_has(list, item))
        strlist_add(list, item);
}

static void expose(GuestView *view, const char *path)
{
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

    add_once(&view->root.exposed, real);
}

/* What Cloche keeps for all tenants' sandboxes together, a guest makes for itself. */
static void add_environment(GuestView *view, Environment *environment)
{
    const RootSpec *root = &environment->probe.toolchain.root;

    view->environments[view->count++] = environment;
    for (size_t i = 0; i < root->exposed.count; i++)
        add_once(&view->root.exposed, root->exposed.items[i]);
    for (size_t i = 0; i < root->hidden.count; i++)
        add_once(&view->root.hidden, root->hidden.items[i]);
    for (size_t i = 0; i < root->mounts.count; i++)
        if (path_is_within(root->mounts.items[i], SANDBOX_MOUNTS))
            add_once(&view->root.mounts, root->mounts.items[i]);
    add_once(&view->root.exposed, environment->probe.manifest.node_modules);
    add_once(&view->root.exposed, environment->probe.toolchain.etc.folder);
}

GuestView *guest_view_new(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList names = env_probe_names(config, tenant);
    GuestView *view = alloc_zeroed(sizeof(*view));

    *view = (GuestView){ config, tenant, .users = 1 };
    view->environments = alloc_zeroed(names.count * sizeof(Environment *));
    for (size_t i = 0; i < names.count; i++) {
        Environment *environment;
        if (environment_new(config, tenant, names.items[i], NULL, NULL, &environment,
                            &(Error){ 0 }) == 0)
            add_environment(view, environment);
    }
    for (size_t i = 0; i < ARRAY_SIZE(install_parts); i++)
        strlist_adopt(&view->root.exposed,
                      alloc_printf("%s%s", config->install_folder, install_parts[i]));
    if (tenant->allowed_packages.count) {
        expose(view, config->packages.wheels);
        expose(view, getenv("SSL_CERT_FILE"));
    }
    return view;
}

void guest_view_release(GuestView *view)
{
    if (!view || --view->users > 0)
        return;
    for (size_t i = 0; i < view->count; i++)
        environment_release(view->environments[i]);
    free(view->environments);
    strlist_free(&view->root.exposed);
    strlist_free(&view->root.hidden);
    strlist_free(&view->root.mounts);
    free(view);
}

bool guest_view_is_current(const GuestView *view)
{
    for (size_t i = 0; i < view->count; i++)
        if (!environment_is_current(view->environments[i]))
            return false;
    return true;
}

const Environment *guest_view_find(const GuestView *view, const char *name)
{
    for (size_t i = 0; i < view->count; i++)
        if (strcmp(view->environments[i]->probe.manifest.name, name) == 0)
            return view->environments[i];
    return NULL;
}

/* The guest is given each interpreter's own path, since it has neither the host's PATH nor shims.
 */
static void describe_environment(const EnvProbe *probe, GuestConfig *guest)
{
    const Manifest *manifest = &probe->manifest;
    const Toolchain *toolchain = &probe->toolchain;

    if (toolchain->etc.folder)
        guest->run.guest.packaged_etc = toolchain->etc.folder;
    if (toolchain->python_user_base)
        strlist_adopt(&guest->variables,
                      alloc_printf("PYTHONUSERBASE=%s", toolchain->python_user_base));
    if (strcmp(manifest->name, DEFAULT_ENVIRONMENT) == 0 && !manifest->python &&
        !manifest->node_modules) {
        guest->run.python = toolchain->python.path;
        guest->run.node = toolchain->node.path;
    } else {
        *ARRAY_PUSH(guest->manifests, guest->manifest_count) =
            (Manifest){ manifest->name, toolchain->python.path, toolchain->node.path,
                        .node_modules = manifest->node_modules };
    }
}

void guest_view_write_config(const GuestView *view, Buffer *out)
{
    const Tenant *tenant = view->tenant;
    const char *certificates = getenv("SSL_CERT_FILE");
    AUTO_FREE char *real_certificates = certificates ? realpath(certificates, NULL) : NULL;
    AUTO_FREE char *wheels =
        view->config->packages.wheels ? realpath(view->config->packages.wheels, NULL) : NULL;
    AUTO(strlist_free) StrList mounts = { 0 };
    AUTO(codec_free) Codec codec = { 0 };
    GuestConfig guest = { .run = *view->config };
    RunConfig *run = &guest.run;

    for (size_t i = 0; i < tenant->mounts.count; i++) {
        AUTO_FREE char *name =
            alloc_substring(tenant->mounts.items[i], strcspn(tenant->mounts.items[i], "="));
        strlist_adopt(&mounts, alloc_printf("%s=" SANDBOX_MOUNTS "/%s", name, name));
    }
    run->python = run->node = NULL;
    run->environment = (char *)env_probe_resolve_name(view->config, tenant, NULL);
    run->limits = tenant->limits;
    run->tenants.defaults =
        (Tenant){ .mounts = mounts, .allowed_packages = tenant->allowed_packages };
    run->packages.wheels = wheels;
    if (!tenant->allowed_packages.count)
        run->packages = (PackageConfig){ 0 };
    else if (real_certificates)
        strlist_adopt(&guest.variables, alloc_printf("SSL_CERT_FILE=%s", real_certificates));
    strlist_add(&guest.variables, "PATH=" SYSTEM_PATH);
    for (size_t i = 0; i < view->count; i++)
        describe_environment(&view->environments[i]->probe, &guest);

    codec_guest_config(&codec, &guest);
    buffer_append(out, buffer_bytes(&codec.bytes));
    strlist_free(&guest.variables);
    free(guest.manifests);
}

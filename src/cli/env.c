/* cloche env create, list, show and remove. */
#include <string.h>

#include "backend/local/env_probe.h"
#include "base/alloc.h"
#include "base/json.h"
#include "cli/commands.h"

/* The one environment that comes with Cloche. */
#define BUNDLED "data"
#define BUNDLED_PYTHON "3.14"

static void print_step(const char *step)
{
    fprintf(stderr, "cloche: %s\n", step);
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);

    return text ? text : "none";
}

static void print_row(const json_t *environment)
{
    printf("%c %-16s ", json_is_true(json_object_get(environment, "default")) ? '*' : ' ',
           text_at(environment, "name"));
    if (json_object_get(environment, "error"))
        printf("broken: %s\n", text_at(environment, "error"));
    else
        printf("%-8s %-8s %8zu  %.12s\n", text_at(environment, "origin"),
               text_at(environment, "python"),
               json_object_size(json_object_get(environment, "packages")) +
                   json_object_size(json_object_get(environment, "npm_packages")),
               text_at(environment, "digest"));
}

static int list(Settings *settings, const char *name, Error *err)
{
    json_auto_t *all =
        env_probe_describe_all(&settings->engine, &settings->engine.tenants.defaults);
    const json_t *environments = json_object_get(all, "environments");

    (void)name;
    (void)err;
    if (settings->json) {
        json_print_line(json_incref(all));
        return EXIT_SUCCESS;
    }
    printf("  %-16s %-8s %-8s %8s  %s\n", "NAME", "ORIGIN", "PYTHON", "PACKAGES", "DIGEST");
    for (size_t i = 0; i < json_array_size(environments); i++)
        print_row(json_array_get(environments, i));
    return EXIT_SUCCESS;
}

static void print_packages(const char *heading, json_t *packages)
{
    const char *name;
    json_t *version;

    if (json_object_size(packages))
        printf("\n%s\n", heading);
    json_object_foreach (packages, name, version)
        printf("  %-30s %s\n", name, json_string_value(version));
}

static int show(Settings *settings, const char *name, Error *err)
{
    const RunConfig *config = &settings->engine;
    const Tenant *anyone = &config->tenants.defaults;
    json_auto_t *environment =
        env_probe_describe(config, anyone, env_probe_resolve_name(config, anyone, name), err);
    AUTO(manifest_free) Manifest manifest = { 0 };
    Error no_manifest;

    if (!environment || json_object_get(environment, "error"))
        return error_return(err);
    if (settings->json) {
        json_print_line(json_incref(environment));
        return EXIT_SUCCESS;
    }

    printf("Name     %s (%s)\nDigest   %s\nPython   %s\n", text_at(environment, "name"),
           text_at(environment, "origin"), text_at(environment, "digest"),
           text_at(environment, "python"));
    if (catalog_read(config->state, text_at(environment, "name"), &manifest, &no_manifest) == 0 &&
        manifest.build)
        printf("Folder   %s\n", manifest.build);
    print_packages("Python packages", json_object_get(environment, "packages"));
    print_packages("npm packages", json_object_get(environment, "npm_packages"));
    return EXIT_SUCCESS;
}

static int complete_env_spec(Settings *settings, const char *name, Error *err)
{
    EnvSpec *env_spec = &settings->env_spec;

    if (env_spec->requirements || env_spec->adopt)
        return 0;
    if (strcmp(name, BUNDLED) == 0) {
        env_spec->requirements =
            alloc_printf("%s/environments/" BUNDLED ".txt", settings->engine.install_folder);
        if (!env_spec->python_version && !env_spec->python)
            env_spec->python_version = alloc_string(BUNDLED_PYTHON);
    } else if (!env_spec->npm_packages.count && !env_spec->python_version && !env_spec->python) {
        return error_set(err, ERROR_INVALID,
                         "say what goes into %s with --requirements FILE, --npm PACKAGE or --adopt "
                         "PREFIX; only \"" BUNDLED "\" is bundled",
                         name);
    }
    return 0;
}

/* Creating replaces, which may surprise someone who meant to add. */
static void warn_of_dropped(const StrList *before, const StrList *now)
{
    AUTO(strlist_free) StrList dropped = { 0 };

    for (size_t i = 0; i < before->count; i++) {
        AUTO_FREE char *name = alloc_substring(before->items[i], strcspn(before->items[i], "="));
        if (!strlist_variable(now, name))
            strlist_add(&dropped, before->items[i]);
    }

    AUTO_FREE char *names = strlist_join(&dropped, ", ");
    if (dropped.count)
        fprintf(stderr, "cloche: unlike the one it replaces, it lacks %s\n", names);
}

/* It takes the old one's place only when its interpreter has been seen to work. */
static int build_and_register(Settings *settings, const char *name, const Cancel *cancel,
                              Error *err)
{
    const RunConfig *config = &settings->engine;
    AUTO(env_probe_free) EnvProbe probe = ENV_PROBE_EMPTY;
    AUTO(env_probe_free) EnvProbe old = ENV_PROBE_EMPTY;
    Error absent;

    if (catalog_read(config->state, name, &old.manifest, &absent) == 0)
        env_probe_complete(config, &old, &absent);
    probe.manifest.name = alloc_string(name);
    if (build_environment(config->state, &settings->env_spec, cancel, print_step, &probe.manifest,
                          err) < 0 ||
        env_probe_complete(config, &probe, err) < 0 ||
        catalog_write(config->state, &probe.manifest, err) < 0)
        return error_wrap(err, old.manifest.name ? "%s is as it was" : "%s was not made", name);

    warn_of_dropped(&old.inventory.packages, &probe.inventory.packages);
    warn_of_dropped(&old.inventory.npm_packages, &probe.inventory.npm_packages);
    fprintf(stderr,
            "cloche: %s is ready: Python %s, %zu packages, digest %.12s; use it with --environment "
            "%s\n",
            name, probe.inventory.python_version,
            probe.inventory.packages.count + probe.inventory.npm_packages.count,
            probe.inventory.digest.text, name);
    return 0;
}

static int create(Settings *settings, const char *name, Error *err)
{
    AUTO_CLOSE int signal_fd = -1;
    AUTO_CLOSE int lock_fd = -1;

    if (catalog_check_name(name, err) < 0 || complete_env_spec(settings, name, err) < 0 ||
        command_catch_signals(&signal_fd, err) < 0 ||
        catalog_lock(settings->engine.state, &lock_fd, err) < 0)
        return error_return(err);

    int status = build_and_register(settings, name, &(Cancel){ signal_fd, -1 }, err);
    catalog_sweep(settings->engine.state);
    return status == 0 && settings->json ? show(settings, name, err) : status;
}

static int discard(Settings *settings, const char *name, Error *err)
{
    AUTO_CLOSE int lock_fd = -1;

    if (catalog_lock(settings->engine.state, &lock_fd, err) < 0 ||
        catalog_remove(settings->engine.state, name, err) < 0)
        return error_return(err);
    catalog_sweep(settings->engine.state);
    return EXIT_SUCCESS;
}

int command_env(Settings *settings, Error *err)
{
    static const char *const verbs[] = { "create", "list", "show", "check", "remove", NULL };
    static int (*const actions[])(Settings *, const char *,
                                  Error *) = { create, list, show, command_env_check, discard };
    const StrList *operands = &settings->operands;

    int verb = field_choose("what follows `cloche env`", verbs,
                            operands->count ? operands->items[0] : "", err);
    if (verb < 0)
        return verb;

    /* Only when nothing is being built does --python stand for the default environment's. */
    if (actions[verb] != create && settings->env_spec.python) {
        free(settings->engine.python);
        settings->engine.python = TAKE_PTR(settings->env_spec.python);
    }

    bool is_list = actions[verb] == list;
    if (operands->count != (is_list ? 1 : 2))
        return error_set(err, ERROR_INVALID, "usage: cloche env %s%s", verbs[verb],
                         is_list ? "" : " NAME");
    return actions[verb](settings, operands->items[1], err);
}

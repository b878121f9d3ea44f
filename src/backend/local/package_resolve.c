#include "backend/local/package_resolve.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/address.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "model/host_rule.h"
#include "model/packages.h"
#include "sandbox/layout.h"

/* It takes its order on stdin, leaves the set in output/ and prints the lock. */
#define INSTALLER "exec python3 \"${PATH%%" RUNTIME_BIN ":*}/installers/install_set.py\""

enum { MAX_CAUSE_BYTES = 700 };

/* The sources are part of a request's key, and not of a set's, whose hashes say all. */
static Sha256 key_of(const Resolver *resolver, PackageRequest request)
{
    const PackageConfig *sources = &resolver->index.config->packages;
    AUTO(strlist_free) StrList parts = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };

    strlist_extend(&parts, request.wanted);
    strlist_sort(&parts);
    if (parts.count) {
        strlist_add_pair(&parts, "index", sources->index_url);
        strlist_add_pair(&parts, "registry", sources->npm_registry);
        strlist_add_pair(&parts, "wheels", sources->wheels);
    }
    strlist_add(&parts, resolver->environment_digest);
    strlist_pack(&parts, &text);
    strlist_pack(request.lock, &text);
    return sha256_of(buffer_bytes(&text));
}

/* The operator has named it, so it may be at a private address, which is then reached directly. */
static void allow_source(ExecSpec *spec, const char *url)
{
    AUTO(addresses_free) struct addrinfo *addresses = NULL;
    Bytes rest = bytes_of(url);
    HostRule rule;

    if (!bytes_seek(&rest, "://"))
        return;

    AUTO_FREE char *authority = bytes_to_string(bytes_split(&rest, '/'));
    const char *at = strrchr(authority, '@');
    if (!host_rule_parse(at ? at + 1 : authority, &rule))
        return;
    strlist_add(&spec->allowed_hosts, at ? at + 1 : authority);

    if (getaddrinfo(rule.host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses))
        return;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        AUTO(buffer_free) Buffer text = { 0 };
        char numeric[NI_MAXHOST];

        if (host_address_is_public(address->ai_addr) ||
            getnameinfo(address->ai_addr, address->ai_addrlen, numeric, sizeof(numeric), NULL, 0,
                        NI_NUMERICHOST) != 0)
            continue;
        buffer_printf(&text, address->ai_family == AF_INET6 ? "[%s]" : "%s", numeric);
        if (rule.port)
            buffer_printf(&text, ":%u", rule.port);
        strlist_add(&spec->network.hosts, text.data);
    }
}

static void add_file(ExecSpec *spec, const char *name, const char *path)
{
    struct stat st;

    if (stat(path, &st) < 0 || !S_ISREG(st.st_mode) || spec->input_count == MAX_INPUTS)
        return;

    Input *input = ARRAY_PUSH(spec->inputs, spec->input_count);
    *input = (Input){ .name = alloc_string(name), .bytes = (uint64_t)st.st_size };
    input_set_file(input, INPUT_HOST_FILE, realpath(path, NULL));
}

static int add_wheels(ExecSpec *spec, const char *folder, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };

    if (file_list(AT_FDCWD, folder, &names) < 0)
        return error_errno(err, "list the folder of wheels");
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", folder, names.items[i]);
        if (strcmp(path_extension(path), "whl") == 0 && !path_name_problem(names.items[i]))
            add_file(spec, names.items[i], path);
    }
    return 0;
}

/* An index may keep its files on another host, so any public one will do. */
void package_allow_sources(const PackageConfig *sources, bool has_npm, ExecSpec *spec)
{
    spec->network.bytes = 2 * MIN(sources->bytes, UINT64_MAX / 2) + GIB(1) / 2;
    spec->network.has_any_public_host = has_npm || !sources->wheels;
    if (!sources->wheels)
        allow_source(spec, sources->index_url);
    if (has_npm)
        allow_source(spec, sources->npm_registry);
}

static int add_sources(ExecSpec *spec, const PackageConfig *sources, PackageRequest request,
                       Error *err)
{
    const char *certificates = getenv("SSL_CERT_FILE");
    bool has_npm = packages_have_npm(request.lock) || packages_have_npm(request.wanted);

    package_allow_sources(sources, has_npm, spec);
    if (certificates)
        add_file(spec, "certificates.pem", certificates);
    if (sources->wheels && add_wheels(spec, sources->wheels, err) < 0)
        return error_return(err);
    inputs_sort(spec->inputs, spec->input_count);
    return 0;
}

/* Its files are in memory: what it downloads, what it unpacks, and the set. */
static int choose_limits(const RunConfig *config, uint64_t deadline_ms, Limits *limits, Error *err)
{
    *limits = limits_unset();
    limits->sandbox.memory_bytes = limits->sandbox.disk_bytes = LIMIT_HIGHEST;
    if (limits_resolve(limits, &config->limits, err) < 0)
        return error_return(err);
    limits->sandbox.wall_ms = limits->sandbox.cpu_ms = (uint64_t)MAX(clock_left_ms(deadline_ms), 1);
    return 0;
}

static int read_lock(const Report *report, StrList *lock, Error *err)
{
    Bytes rest = buffer_bytes(&report->streams[STREAM_STDOUT]);
    AUTO_FREE char *cause = utf8_printable(
        utf8_tail(bytes_trim(buffer_bytes(&report->streams[STREAM_STDERR])), MAX_CAUSE_BYTES));

    if (report->ending.cause == KILLED_FOR_CANCEL)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (report->ending.cause != EXITED_BY_ITSELF)
        return error_set(err, ERROR_NO_PACKAGE, "the installer ran out of %s",
                         report->ending.cause == KILLED_FOR_WALL_TIME ? "time" : "resources");
    if (report->ending.wait_status != 0)
        return error_set(err, ERROR_NO_PACKAGE, "%s", cause);

    while (rest.size)
        strlist_adopt(lock, bytes_to_string(bytes_split(&rest, '\n')));
    strlist_sort(lock);
    return packages_is_lock(lock)
               ? 0
               : error_set(err, ERROR_NO_PACKAGE,
                           "the installer's list of them is malformed, or too long");
}

static void installation_close(const Installation *installation)
{
    if (installation->lease)
        installation->close(installation->lease);
}

static int run_installer(const Resolver *resolver, PackageRequest request, const Cancel *cancel,
                         uint64_t deadline_ms, StrList *lock, Installation *installation,
                         Error *err)
{
    const RunConfig *config = resolver->index.config;
    const PackageConfig *sources = &config->packages;
    AUTO_FREE char *order = json_to_line(
        json_pack("{so so ss? ss? sb}", "lock", json_from_list(request.lock), "wanted",
                  json_from_list(request.wanted), "index_url", sources->index_url, "npm_registry",
                  sources->npm_registry, "has_wheels", sources->wheels != NULL));
    AUTO(spec_free)
    ExecSpec spec = { .language = LANGUAGE_SHELL,
                      .code = bytes_of(INSTALLER),
                      .stdin_bytes = bytes_of(order) };
    AUTO(report_free) Report report = { 0 };

    snprintf(spec.tenant, sizeof(spec.tenant), "%s", resolver->index.tenant);
    if (choose_limits(config, deadline_ms, &spec.limits, err) < 0 ||
        add_sources(&spec, sources, request, err) < 0 ||
        resolver->run(resolver->context, &spec, cancel, &report, installation, err) < 0)
        return error_return(err);
    return read_lock(&report, lock, err);
}

int package_resolve(const Resolver *resolver, PackageRequest request, const Cancel *cancel,
                    uint64_t deadline_ms, PackageSet *ret_set, Error *err)
{
    const PackageIndex *index = &resolver->index;
    Sha256 request_key = key_of(resolver, request);
    AUTO(strlist_free) StrList lock = { 0 };
    AUTO_CLOSE int lock_fd = -1;
    AUTO(installation_close) Installation installation = { 0 };

    if (package_store_find(index, &request_key, ret_set))
        return 0;
    if (package_store_lock(index, cancel, deadline_ms, &lock_fd, err) < 0)
        return error_return(err);
    if (package_store_find(index, &request_key, ret_set))
        return 0;
    if (run_installer(resolver, request, cancel, deadline_ms, &lock, &installation, err) < 0)
        return error_return(err);

    AUTO_CLOSE int tree_fd = openat(installation.workspace_fd, "output",
                                    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (tree_fd < 0)
        return error_errno(err, "open the installed packages");

    Sha256 key = key_of(resolver, (PackageRequest){ &lock, &(StrList){ 0 } });
    if (!request.wanted->count && strcmp(key.text, request_key.text) != 0)
        return error_set(err, ERROR_NO_PACKAGE, "the index no longer has the same files");
    if (!package_store_find(index, &key, ret_set)) {
        if (package_store_add(index, &key, &lock, tree_fd, err) < 0)
            return error_return(err);
        if (!package_store_find(index, &key, ret_set))
            return error_errno(err, "open the packages that were kept");
    }
    package_store_link(index, &request_key, &key);
    return 0;
}

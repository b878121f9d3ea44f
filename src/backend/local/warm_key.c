#include "backend/local/warm_key.h"

#include <ctype.h>
#include <string.h>

#include "base/path.h"

/* Below these, what an interpreter needs to start might not fit, and must fail as it would cold. */
#define MIN_WARM_MEMORY_BYTES MIB(64)
#define MIN_WARM_PROCESSES 16

enum {
    NUMPY = 1 << 0,
    PANDAS = 1 << 1,
    MATPLOTLIB = 1 << 2,
    SCIPY = 1 << 3,
    OPENPYXL = 1 << 6,
    MAX_LIBRARIES = 32,
};

static const struct {
    const char *name;
    uint32_t brings;
} listed[] = {
    { "numpy", 0 },
    { "pandas", NUMPY },
    { "matplotlib", NUMPY },
    { "scipy", NUMPY },
    { "seaborn", NUMPY | PANDAS | MATPLOTLIB | SCIPY },
    { "sklearn", NUMPY | SCIPY },
    { "openpyxl", 0 },
    { "sympy", 0 },
    { "networkx", 0 },
};

/* What a bare zygote has. Most of it is built in, or loaded by the shim anyway. */
static const char *const light_modules[] = {
    "__future__", "bisect",   "collections", "functools", "heapq", "io", "itertools",
    "math",       "operator", "os",          "sys",       "time",  NULL,
};

/* Prefixes of the environment variables that the loader, an interpreter or a library reads once. */
static const char *const startup_variables[] = {
    "LD_",      "GLIBC_",      "MALLOC_", "LANG",     "LC_",      "LOCPATH", "TZDIR",    "HOME=",
    "PATH=",    "XDG_",        "SSL_",    "OPENSSL_", "PYTHON",   "_PYTHON", "NODE_",    "UV_",
    "ICU_",     "V8_",         "OMP_",    "GOMP_",    "KMP_",     "MKL_",    "GOTO",     "OPENBLAS",
    "NUMEXPR",  "NPY_",        "NUMPY",   "PANDAS",   "ARROW_",   "MPL",     "MATPLOT",  "SCIPY",
    "SKLEARN",  "JOBLIB",      "LOKY",    "SYMPY",    "NETWORKX", "NX_",     "OPENPYXL", "PILLOW",
    "NO_COLOR", "FORCE_COLOR", "CLOCHE_",
};

static const char *library_name(const StrList *preload, size_t index)
{
    return index < ARRAY_SIZE(listed) ? listed[index].name
                                      : preload->items[index - ARRAY_SIZE(listed)];
}

static Bytes leading_name(Bytes text)
{
    size_t length = 0;

    text = bytes_trim(text);
    while (length < text.size &&
           (isalnum((unsigned char)text.data[length]) || text.data[length] == '_'))
        length++;
    return bytes_head(text, length);
}

int warm_key_check_preload(const StrList *preload, Error *err)
{
    if (ARRAY_SIZE(listed) + preload->count > MAX_LIBRARIES)
        return error_set(err, ERROR_INVALID, "preload takes at most %zu modules",
                         MAX_LIBRARIES - ARRAY_SIZE(listed));
    for (size_t i = 0; i < preload->count; i++)
        if (!*preload->items[i] ||
            !bytes_equal(leading_name(bytes_of(preload->items[i])), preload->items[i]))
            return error_set(err, ERROR_INVALID,
                             "preload takes a top-level module's name, not \"%s\"",
                             preload->items[i]);
    return 0;
}

char *warm_key_library_names(const StrList *preload, WarmKey key)
{
    Buffer names = { 0 };

    for (size_t i = 0; key.is_bare && light_modules[i]; i++)
        buffer_printf(&names, "%s ", light_modules[i]);
    for (size_t i = 0; i < ARRAY_SIZE(listed) + preload->count; i++)
        if (key.libraries >> i & 1)
            buffer_printf(&names, "%s%s", names.size ? " " : "", library_name(preload, i));
    return buffer_take(&names);
}

static void add_import(WarmKey *key, const StrList *preload, Bytes name)
{
    if (bytes_equal_any(name, light_modules))
        return;

    key->is_bare = false;
    for (size_t i = 0; i < ARRAY_SIZE(listed) + preload->count; i++)
        if (bytes_equal(name, library_name(preload, i)))
            key->libraries |= UINT32_C(1) << i | (i < ARRAY_SIZE(listed) ? listed[i].brings : 0);
}

static Bytes take_statement(Bytes *line)
{
    size_t size = 0;

    while (size < line->size && !strchr(";:#", line->data[size]))
        size++;

    Bytes statement = bytes_head(*line, size);
    *line = bytes_skip(*line, size < line->size && line->data[size] == '#' ? line->size : size + 1);
    return statement;
}

static void add_imports(WarmKey *key, const StrList *preload, Bytes whole)
{
    for (Bytes code = whole; code.size;) {
        for (Bytes line = bytes_split(&code, '\n'); line.size;) {
            Bytes statement = bytes_trim(take_statement(&line));
            Bytes keyword = leading_name(statement);
            Bytes names = bytes_skip(statement, keyword.size);

            if (bytes_equal(keyword, "from"))
                add_import(key, preload, leading_name(names));
            while (bytes_equal(keyword, "import") && names.size)
                add_import(key, preload, leading_name(bytes_split(&names, ',')));
        }
    }

    /* pandas imports these when it is called. */
    if ((key->libraries & PANDAS) && bytes_contains(whole, "_excel("))
        key->libraries |= OPENPYXL;
    if ((key->libraries & PANDAS) && language_calls_plot_method(whole))
        key->libraries |= MATPLOTLIB;
}

/* Anything but os.environ.get(...) and os.environ[...] being read. */
static bool may_change_environment(Bytes code)
{
    if (bytes_contains(code, "putenv") || bytes_contains(code, "dotenv"))
        return true;

    while (bytes_seek(&code, "environ")) {
        if (bytes_starts_with(code, "ment") || bytes_starts_with(code, ".get("))
            continue;
        if (!bytes_starts_with(code, "[") || !bytes_seek(&code, "]"))
            return true;

        Bytes after = bytes_trim(bytes_head(code, 16));
        if (bytes_starts_with(after, "+=") ||
            (bytes_starts_with(after, "=") && !bytes_starts_with(after, "==")))
            return true;
    }
    return false;
}

/* A module of the run's own wins over one of the same name, but not over one that is loaded. */
static bool may_shadow_modules(const ExecSpec *spec)
{
    static const char *const signs[] = { "sys.path", "import path", "addsitedir",
                                         ".py\"",    ".py'",        NULL };

    for (size_t i = 0; spec->layout == LAYOUT_FLAT && i < spec->input_count; i++)
        if (strcmp(path_extension(spec->inputs[i].name), "py") == 0 ||
            strcmp(spec->inputs[i].name, "matplotlibrc") == 0)
            return true;
    return bytes_contains_any(spec->code, signs);
}

static bool has_startup_variable(const StrList *env)
{
    for (size_t i = 0; i < env->count; i++)
        for (size_t j = 0; j < ARRAY_SIZE(startup_variables); j++)
            if (bytes_starts_with(bytes_of(env->items[i]), startup_variables[j]))
                return true;
    return false;
}

static bool limits_allow_warm_start(const CommandBuilder *builder, const Limits *limits)
{
    return limits->sandbox.memory_bytes >= MIN_WARM_MEMORY_BYTES &&
           limits->sandbox.processes >= MIN_WARM_PROCESSES &&
           command_threads(builder, limits) == command_threads(builder, &builder->default_limits);
}

static WarmKey warm_key_for_node(const CommandBuilder *builder, const ExecSpec *spec)
{
    uint64_t bytes = spec->limits.sandbox.memory_bytes;

    return (WarmKey){ WARM_NODE, spec->language,
                      .memory_bytes =
                          bytes == builder->default_limits.sandbox.memory_bytes ? 0 : bytes };
}

WarmKey warm_key_for(const CommandBuilder *builder, const ExecSpec *spec)
{
    WarmKey cold = { .warm_kind = WARM_NONE, .language = spec->language };
    WarmKey key = { .warm_kind = language_spec(spec->language)->warm_kind,
                    .language = spec->language };

    if (builder->config->cold)
        return cold;

    /* A session starts any other kernel itself, and names its own scripts. */
    if (spec_is_step(spec) && key.warm_kind != WARM_ZYGOTE)
        return (WarmKey){ .warm_kind = WARM_SANDBOX, .language = LANGUAGE_SHELL };
    if (key.warm_kind == WARM_NONE || key.warm_kind == WARM_SANDBOX)
        return key;
    if (!limits_allow_warm_start(builder, &spec->limits) || has_startup_variable(&spec->env) ||
        spec->working_dir)
        return cold;
    if (key.warm_kind == WARM_NODE) /* Node looks for a proxy as it starts */
        return spec->allowed_hosts.count ? cold : warm_key_for_node(builder, spec);
    if (may_shadow_modules(spec))
        return cold;

    if (!may_change_environment(spec->code)) {
        key.is_bare = !spec_is_step(spec); /* later steps are likely to want more */
        add_imports(&key, &builder->config->preload, spec->code);
    }
    if (spec->has_large_stack)
        key.memory_bytes = spec->limits.sandbox.memory_bytes;

    /* There is no telling which variables the operator's own libraries read. */
    if (spec->env.count)
        key.libraries &= (UINT32_C(1) << ARRAY_SIZE(listed)) - 1;
    return key;
}

#include "model/language.h"

#include <assert.h>
#include <string.h>

#include "base/path.h"

static const char *const node_in_a_command[] = { "node", "npm", "npx", NULL };
static const char *const node_in_a_call[] = {
    "child_process", "\"node\"", "'node'", "\"node ", "'node ", "npx", NULL,
};

#define IN_NODE                                                                                    \
    .script = "main.js", .source = INTERPRETER_NODE, .arguments = WORDS("--require=%s/start.js"),  \
    .shim = "node", .restricts_modules = true, .calls_tools = true, .reports_faults = true,        \
    .prints_fault_line = true, .warm_kind = WARM_NODE, .kernel = KERNEL_NODE,                      \
    .kernel_arguments = WORDS("%s/session.js"), .uses_npm = true, .has_node_heap = true,           \
    .limits_own_stack = true, .node_signs = node_in_a_call

/* The most used comes first. A worker and its service must agree on the order. */
static const LanguageSpec languages[] = {
    [LANGUAGE_PYTHON] = {
        .name = "python",
        .extensions = WORDS("py"),
        .script = "main.py",
        .source = INTERPRETER_PYTHON,
        .variables = WORDS("CLOCHE_PROGRAM=1"),
        .shim = "python",
        .shim_variable = "PYTHONPATH",
        .restricts_modules = true,
        .calls_tools = true,
        .reports_faults = true,
        .warm_kind = WARM_ZYGOTE,
        .kernel = KERNEL_PYTHON,
        .kernel_arguments = WORDS("-c", "__import__('_cloche').serve_steps()"),
        .charts = CHARTS_OWN,
        .node_signs = node_in_a_call,
    },
    [LANGUAGE_JAVASCRIPT] = {
        .name = "javascript",
        .extensions = WORDS("js", "mjs", "cjs"),
        IN_NODE,
    },
    [LANGUAGE_BASH] = {
        .name = "bash",
        .extensions = WORDS("bash"),
        .script = "main.sh",
        .interpreter = "/bin/bash",
        .shim = "bash",
        .global_tools_variable = "BASH_ENV=%s/tools.sh",
        .warm_kind = WARM_SANDBOX,
        .charts = CHARTS_IN_CHILD,
        .node_signs = node_in_a_command,
    },
    [LANGUAGE_SHELL] = {
        .name = "shell",
        .extensions = WORDS("sh"),
        .script = "main.sh",
        .interpreter = "/bin/sh",
        .shebang_interpreter = "/bin/bash",
        .warm_kind = WARM_SANDBOX,
        .charts = CHARTS_IN_CHILD,
        .node_signs = node_in_a_command,
    },
    [LANGUAGE_TYPESCRIPT] = {
        .name = "typescript",
        .extensions = WORDS("ts", "mts", "cts"),
        .run_variable = "CLOCHE_TYPESCRIPT",
        .bundle = "typescript.js",
        IN_NODE,
    },
    [LANGUAGE_R] = {
        .name = "r",
        .extensions = WORDS("R", "r"),
        .script = "main.R",
        .interpreter = "/usr/bin/Rscript",
        .variables = WORDS("R_PROFILE_USER=%s/start.R"),
        .shim = "r",
        .keeps_scopes = true,
        .has_host_packages = true,
        .reports_faults = true,
    },
    [LANGUAGE_DEFINED] = {
        .script = "main.sh",
        .interpreter = "/bin/sh",
        .arguments = WORDS("%s/start.sh"),
        .shim = "defined",
        .reports_faults = true,
        .warm_kind = WARM_SANDBOX,
    },
};

static_assert(ARRAY_SIZE(languages) <= MAX_LANGUAGES, "raise MAX_LANGUAGES");

const Language language_count = (Language)ARRAY_SIZE(languages);

const LanguageSpec *language_spec(Language language)
{
    assert(language < language_count);
    return &languages[language];
}

LanguageNames language_names(void)
{
    LanguageNames names = { 0 };

    for (Language language = 0; language < language_count; language++)
        names.items[language] = languages[language].name;
    return names;
}

Language language_of_name(const char *name)
{
    Language language = 0;

    while (language < LANGUAGE_DEFINED && strcmp(languages[language].name, name) != 0)
        language++;
    return language;
}

Language language_of_file(const char *path, Language fallback)
{
    for (Language language = 0; language < language_count; language++)
        if (languages[language].extensions &&
            bytes_equal_any(bytes_of(path_extension(path)), languages[language].extensions))
            return language;
    return fallback;
}

static bool calls_plot_method(Bytes code)
{
    return bytes_contains_any(code, WORDS(".plot", ".hist(", ".boxplot("));
}

bool language_may_draw(Language language, Bytes code)
{
    return language_spec(language)->charts != CHARTS_NONE &&
           (bytes_contains_any(code, WORDS("matplotlib", "seaborn", "pylab")) ||
            calls_plot_method(code));
}

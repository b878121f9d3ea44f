/*
 * All that differs between the languages that Cloche runs, as one table. To add one, add a row to
 * language.c and, if it has a shim, a folder to runtime/. A row needs a name, a script and an
 * interpreter: each other field has a working default.
 */
#pragma once

#include "base/bytes.h"

enum { MAX_LANGUAGES = 16 };

/* A row's index. Only a row that Cloche itself asks for needs a name here. */
typedef enum Language {
    LANGUAGE_PYTHON,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_BASH,
    LANGUAGE_SHELL,
    LANGUAGE_TYPESCRIPT,
    LANGUAGE_R,
    LANGUAGE_DEFINED, /* the last, for any of the operator's: see defined_language.h */
    LANGUAGE_UNSET = MAX_LANGUAGES, /* in a step, until it is admitted: as its session has it */
} Language;

typedef enum InterpreterSource {
    INTERPRETER_OF_HOST,
    INTERPRETER_PYTHON, /* the environment's */
    INTERPRETER_NODE,
} InterpreterSource;

/* What waits in the pool for a run. */
typedef enum WarmKind {
    WARM_NONE,
    WARM_SANDBOX, /* only that, for an interpreter that is quick to start */
    WARM_NODE,
    WARM_ZYGOTE,
} WarmKind;

/* What runs a step in a session. */
typedef enum KernelKind {
    KERNEL_SHELL, /* starts the interpreter for each step, so only files are kept */
    KERNEL_PYTHON,
    KERNEL_NODE,
} KernelKind;

/* How a program gets the Python shim's help with matplotlib. */
typedef enum ChartSupport {
    CHARTS_NONE,
    CHARTS_OWN,
    CHARTS_IN_CHILD, /* in a Python that it starts */
} ChartSupport;

/* Each list ends with NULL, and may itself be NULL. */
typedef struct LanguageSpec {
    const char *name; /* NULL for LANGUAGE_DEFINED */
    const char *const *extensions;
    const char *script; /* the file that holds the code */

    InterpreterSource source;
    const char *interpreter;         /* the host's, by a path that a sandbox shows */
    const char *shebang_interpreter; /* in its place, if the code's #! line has this one's name */
    const char *const *arguments;    /* before the script; %s is the shim's folder */
    const char *const *variables;    /* NAME=VALUE, with %s likewise */
    const char *run_variable; /* set for each run, to tell the shim which of its languages it is */

    /* One more of `variables`, for a run with global tools, in a language that has no others. */
    const char *global_tools_variable;

    const char *shim;          /* a folder in runtime/, which each sandbox gets */
    const char *bundle;        /* a file of the console's build, which its shim needs */
    const char *shim_variable; /* a list of paths, at whose head that folder is put */
    bool restricts_modules;    /* the shim enforces CLOCHE_ALLOWED_MODULES */
    bool calls_tools;          /* the shim does, given CLOCHE_TOOLS */
    bool reports_faults;       /* the shim does, as fault.h says; or stderr is read as a shell's */
    bool prints_fault_line;    /* for some faults, only stderr has the line */
    bool keeps_scopes;         /* the shim does, in files, though it has no kernel */

    WarmKind warm_kind;
    KernelKind kernel;
    const char *const *kernel_arguments; /* in the script's place; %s as above */

    ChartSupport charts;
    bool uses_npm;                 /* or else the environment's Python packages */
    bool has_host_packages;        /* or neither: no environment has any for it */
    bool has_node_heap;            /* it is sized by Node's flags, and aborts when it is full */
    bool limits_own_stack;         /* so that a larger one would be of no use */
    const char *const *node_signs; /* code that holds one of these may start a Node */
} LanguageSpec;

typedef struct LanguageNames {
    const char *items[MAX_LANGUAGES + 1]; /* by Language, and then NULL */
} LanguageNames;

extern const Language language_count;

const LanguageSpec *language_spec(Language language);
LanguageNames language_names(void);

/* LANGUAGE_DEFINED if it is not built in. */
Language language_of_name(const char *name);

/* By the file's extension. */
Language language_of_file(const char *path, Language fallback);

/* A guess from the code: whether it uses matplotlib, by whatever way. */
bool language_may_draw(Language language, Bytes code);

#include "api/compat/librechat/tool_names.h"

#include <ctype.h>
#include <string.h>

static const char *const python_keywords[] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",    NULL,
};

static const char *const bash_keywords[] = {
    "case",   "coproc", "declare", "do",       "done",  "elif",  "else",  "esac",
    "export", "fi",     "for",     "function", "if",    "in",    "local", "readonly",
    "select", "then",   "time",    "typeset",  "unset", "until", "while", NULL,
};

static const struct {
    const char *const *keywords;
    const char *separators; /* each becomes "_", and any other sign is dropped */
} namings[] = {
    [LANGUAGE_PYTHON] = { python_keywords, "_-" },
    [LANGUAGE_BASH] = { bash_keywords, "_-." },
};

char *tool_names_in_code(const char *name, Language language)
{
    Buffer word = { 0 };

    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (isalnum(*c))
            buffer_printf(&word, isdigit(*c) && !word.size ? "_%c" : "%c", *c);
        else if (isspace(*c) || strchr(namings[language].separators, *c))
            buffer_printf(&word, "_");
    }
    if (bytes_equal_any(buffer_bytes(&word), namings[language].keywords))
        buffer_printf(&word, "_tool");
    return buffer_take(&word);
}

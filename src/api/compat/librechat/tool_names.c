#include "api/compat/librechat/tool_names.h"

#include <ctype.h>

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

char *tool_names_in_code(const char *name, Language language)
{
    bool is_bash = language == LANGUAGE_BASH;
    Buffer word = { 0 };

    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (isalnum(*c))
            buffer_printf(&word, isdigit(*c) && !word.size ? "_%c" : "%c", *c);
        else if (*c == '_' || *c == '-' || isspace(*c) || (is_bash && *c == '.'))
            buffer_printf(&word, "_");
    }
    if (bytes_equal_any(buffer_bytes(&word), is_bash ? bash_keywords : python_keywords))
        buffer_printf(&word, "_tool");
    return buffer_take(&word);
}

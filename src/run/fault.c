#include "run/fault.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sandbox/layout.h"

enum {
    MAX_FIELD_BYTES = 4096,
    LAST_WORDS_BYTES = 2048,
    MAX_LINE = 100000000,
};

/* The name that a shim gives, and the words that a tool prints. */
static const struct {
    const char *name;
    const char *words;
    Cause cause;
} causes[] = {
    { "ENOENT", "No such file or directory", CAUSE_NO_FILE },
    { "ENOENT", "No such file", CAUSE_NO_FILE },
    { "ENOENT", "Directory nonexistent", CAUSE_NO_FILE },
    { "EACCES", "Permission denied", CAUSE_NOT_PERMITTED },
    { "EROFS", "Read-only file system", CAUSE_READ_ONLY },
    { "EBUSY", "Device or resource busy", CAUSE_MOUNTED },
    { "ENOSPC", "No space left on device", CAUSE_NO_SPACE },
    { "ENOMEM", "Cannot allocate memory", CAUSE_NO_MEMORY },
    { "FORK", "Cannot fork", CAUSE_NO_FORK },
    { "FORK", "fork: Resource temporarily unavailable", CAUSE_NO_FORK },
    { "PACKAGE", "ModuleNotFoundError: No module named", CAUSE_NO_PACKAGE },
};

static unsigned parse_line(Bytes digits)
{
    unsigned line = 0;

    for (size_t i = 0; i < digits.size && isdigit((unsigned char)digits.data[i]); i++)
        line = line < MAX_LINE ? line * 10 + (unsigned)(digits.data[i] - '0') : 0;
    return line;
}

static void set_subject(Fault *fault, Bytes subject)
{
    AUTO_FREE char *text = utf8_printable(utf8_head(subject, MAX_FIELD_BYTES));

    if (subject.size == 0)
        return;
    fault->subject =
        fault->cause == CAUSE_NO_PACKAGE ? TAKE_PTR(text) : path_resolve(SANDBOX_WORKSPACE, text);
}

void fault_parse(Bytes record, Fault *fault)
{
    enum {
        TYPE,
        MESSAGE,
        LINE,
        CAUSE,
        SUBJECT,
        ACCESS,
        FIELD_COUNT
    };
    Bytes fields[FIELD_COUNT];

    for (int i = 0; i < FIELD_COUNT; i++) {
        if (!memchr(record.data, '\0', record.size))
            return;
        fields[i] = utf8_head(bytes_split(&record, '\0'), MAX_FIELD_BYTES);
    }

    fault->type = utf8_printable(utf8_head(fields[TYPE], 128));
    fault->message = bytes_to_string(fields[MESSAGE]);
    fault->line = parse_line(fields[LINE]);
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
        if (bytes_equal(fields[CAUSE], causes[i].name))
            fault->cause = causes[i].cause;
    fault->writing = bytes_equal(fields[ACCESS], "write");
    set_subject(fault, fields[SUBJECT]);
}

void fault_find_line(Bytes errors, const char *script, Fault *fault)
{
    AUTO_FREE char *mark = alloc_printf(SANDBOX_WORKSPACE "/%s:", script);

    if (fault->line == 0 && bytes_seek(&errors, mark))
        fault->line = parse_line(errors);
}

static Bytes last_line(Bytes text)
{
    text = bytes_trim(bytes_tail(text, LAST_WORDS_BYTES));

    const char *last_break = memrchr(text.data, '\n', text.size);
    return last_break ? bytes_skip(text, (size_t)(last_break - text.data) + 1) : text;
}

static Bytes last_quoted(Bytes line)
{
    static const char *const quotes[][2] = { { "'", "'" }, { "\"", "\"" }, { "‘", "’" } };
    Bytes found = { "", 0 };

    for (size_t i = 0; i < ARRAY_SIZE(quotes) && !found.size; i++) {
        for (Bytes rest = line; bytes_seek(&rest, quotes[i][0]);) {
            Bytes inside = rest;
            bool apostrophe = rest.data - line.data > 1 && isalpha((unsigned char)rest.data[-2]);
            if (!apostrophe && bytes_seek(&rest, quotes[i][1]))
                found = bytes_head(inside, inside.size - rest.size - strlen(quotes[i][1]));
        }
    }
    return found;
}

/* Tools quote the path, or put it right before their words: "cat: /a/b: No such file". */
static Bytes path_in(Bytes line, const char *words)
{
    Bytes quoted = last_quoted(line);
    Bytes after = line;

    if (quoted.size)
        return quoted;
    bytes_seek(&after, words);

    Bytes before = bytes_head(line, line.size - after.size - strlen(words));
    while (before.size && strchr(": (", before.data[before.size - 1]))
        before.size--;
    const char *space = memrchr(before.data, ' ', before.size);
    return space ? bytes_skip(before, (size_t)(space - before.data) + 1) : (Bytes){ "", 0 };
}

/* bash words a failed redirection just as it does a failed read. */
static bool is_written_to(Bytes path, Bytes line, Bytes code)
{
    static const char *const making[] = { "cannot create", "cannot touch", "cannot move",
                                          "tee: ", NULL };
    static const char *const redirections[] = { ">", "> ", ">\"", "> \"", ">'", "> '" };

    for (size_t i = 0; i < ARRAY_SIZE(redirections); i++) {
        AUTO_FREE char *wanted = alloc_printf("%s%.*s", redirections[i], (int)path.size, path.data);
        if (bytes_contains(code, wanted))
            return true;
    }

    /* A path built from variables: the shell itself opened it, and the script redirects to one. */
    return bytes_contains_any(line, making) ||
           (bytes_starts_with(line, "main.sh: line ") && !bytes_contains(line, ": cd: ") &&
            (bytes_contains(code, "> \"$") || bytes_contains(code, "> $")));
}

void fault_from_shell(Bytes errors, Bytes code, Fault *fault)
{
    Bytes line = last_line(errors);

    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        if (!bytes_contains(line, causes[i].words))
            continue;

        Bytes subject = path_in(line, causes[i].words);
        fault->cause = causes[i].cause;
        fault->writing = fault->cause == CAUSE_READ_ONLY || fault->cause == CAUSE_MOUNTED ||
                         is_written_to(subject, line, code);
        set_subject(fault, subject);
        return;
    }
}

void fault_free(Fault *fault)
{
    free(fault->type);
    free(fault->message);
    free(fault->subject);
    *fault = (Fault){ 0 };
}

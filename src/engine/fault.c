#include "engine/fault.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sandbox/layout.h"

enum {
    MAX_FIELD_BYTES = 4096,
    TAIL_BYTES = 2048,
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
    { "EPERM", "Operation not permitted", CAUSE_NOT_OWNER },
    { "EROFS", "Read-only file system", CAUSE_READ_ONLY },
    { "EBUSY", "Device or resource busy", CAUSE_MOUNTED },
    { "ENOSPC", "No space left on device", CAUSE_NO_SPACE },
    { "EFBIG", "File too large", CAUSE_TOO_LARGE },
    { "EFBIG", "File size limit exceeded", CAUSE_TOO_LARGE },
    { "ENOMEM", "Cannot allocate memory", CAUSE_NO_MEMORY },
    { "FORK", "Cannot fork", CAUSE_NO_FORK },
    { "FORK", "fork: Resource temporarily unavailable", CAUSE_NO_FORK },
    { "PACKAGE", NULL, CAUSE_NO_PACKAGE },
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
    enum { TYPE, MESSAGE, LINE, CAUSE, SUBJECT, ACCESS, FIELD_COUNT };
    Bytes fields[FIELD_COUNT];

    for (int i = 0; i < FIELD_COUNT; i++) {
        if (!memchr(record.data, '\0', record.size))
            return;
        fields[i] = utf8_head(bytes_split(&record, '\0'), MAX_FIELD_BYTES);
    }

    fault->orderly = true;
    if (fields[TYPE].size == 0)
        return;

    fault->type = utf8_printable(utf8_head(fields[TYPE], 128));
    fault->message = bytes_to_string(fields[MESSAGE]);
    fault->line = parse_line(fields[LINE]);
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
        if (bytes_equal(fields[CAUSE], causes[i].name))
            fault->cause = causes[i].cause;
    fault->reading = bytes_equal(fields[ACCESS], "read");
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
    text = bytes_trim(bytes_tail(text, TAIL_BYTES));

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

/* bash words a failed redirection the same either way, so the script has to tell. */
static bool is_redirected(Bytes code, char arrow, Bytes path)
{
    static const char *const gaps[] = { "", " ", "\"", " \"", "'", " '" };

    for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
        AUTO_FREE char *wanted =
            alloc_printf("%c%s%.*s", arrow, gaps[i], (int)path.size, path.data);
        if (bytes_contains(code, wanted))
            return true;
    }
    return false;
}

static void infer_access(Bytes path, Bytes line, Bytes code, Fault *fault)
{
    static const char *const making[] = { "cannot create", "cannot touch", "cannot move",
                                          "tee: ", NULL };
    static const char *const looking[] = {
        "cannot open ", "can't open ",   "cannot read", "can't read",
        "cannot stat",  "cannot access", "cd: ",        NULL,
    };
    static const char readers[] =
        " base64 cat cmp cut diff file find grep md5sum od sha256sum strings tac wc xxd ";
    Bytes rest = line;
    Bytes tool = bytes_split(&rest, ':');
    AUTO_FREE char *word = alloc_printf(" %.*s ", (int)tool.size, tool.data);

    if (fault->cause == CAUSE_READ_ONLY || fault->cause == CAUSE_MOUNTED ||
        bytes_contains_any(line, making) || bytes_contains(line, "for writing"))
        fault->writing = true;
    else if (strstr(readers, word) || bytes_contains_any(line, looking) ||
             is_redirected(code, '<', path))
        fault->reading = true;
    else
        fault->writing = is_redirected(code, '>', path);
}

/* Node's message stands above its stack; a dotted name is a typo within something that exists. */
bool fault_find_package(Bytes errors, Fault *fault)
{
    static const char *const messages[] = { "ModuleNotFoundError: No module named '",
                                            "Error: Cannot find module '",
                                            ": Cannot find package '" };

    for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
        Bytes rest = i == 0 ? last_line(errors) : bytes_tail(errors, TAIL_BYTES);
        if (!bytes_seek(&rest, messages[i]))
            continue;

        Bytes name = bytes_split(&rest, '\'');
        if (name.size == 0 || name.data[0] == '/' || memchr(name.data, '.', name.size))
            return false;
        fault->cause = CAUSE_NO_PACKAGE;
        set_subject(fault, name);
        return true;
    }
    return false;
}

void fault_from_shell(Bytes errors, Bytes code, Fault *fault)
{
    Bytes line = last_line(errors);

    if (fault_find_package(errors, fault))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        if (!causes[i].words || !bytes_contains(line, causes[i].words))
            continue;

        Bytes subject = path_in(line, causes[i].words);
        fault->cause = causes[i].cause;
        infer_access(subject, line, code, fault);
        set_subject(fault, subject);
        return;
    }
}

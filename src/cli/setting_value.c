#include "cli/setting_value.h"

#include <ctype.h>
#include <string.h>

#include "artifact/scan.h"
#include "base/alloc.h"
#include "base/path.h"
#include "env/catalog.h"

static const char *const blanks[] = {
    " ",      "\t",     "\u00A0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200A",
    "\u200B", "\u200E", "\u200F", "\u202F", "\u2060", "\u3000", "\uFEFF", NULL,
};

/* Word processors put the curly ones in place of the straight. */
static const char *const quotes[][2] = {
    { "\"", "\"" }, { "'", "'" }, { "\u201C", "\u201D" }, { "\u2018", "\u2019" }, { "`", "`" },
};

/* The size of the blank that the text starts with, or 0. */
static size_t leading_blank(Bytes text)
{
    for (const char *const *blank = blanks; *blank; blank++)
        if (bytes_starts_with(text, *blank))
            return strlen(*blank);
    return 0;
}

Bytes value_trim(Bytes text)
{
    size_t end = 0;

    while (leading_blank(text))
        text = bytes_skip(text, leading_blank(text));
    for (size_t at = 0; at < text.size;) {
        size_t blank = leading_blank(bytes_skip(text, at));
        at += blank ? blank : 1;
        end = blank ? end : at;
    }
    return bytes_head(text, end);
}

/* Takes a quoted part off the front of *rest. Without one, returns false and changes nothing. */
static bool take_quoted(Bytes *rest, Bytes *ret_inner)
{
    for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
        Bytes inner = bytes_skip(*rest, strlen(quotes[i][0]));
        Bytes after = inner;

        if (bytes_starts_with(*rest, quotes[i][0]) && bytes_seek(&after, quotes[i][1])) {
            *ret_inner = bytes_head(inner, inner.size - after.size - strlen(quotes[i][1]));
            *rest = after;
            return true;
        }
    }
    return false;
}

int value_unquote(Bytes text, char **ret_value, Error *err)
{
    Bytes rest = text = value_trim(text);
    Bytes inner;
    bool is_quoted = take_quoted(&rest, &inner);

    for (size_t i = 0; !is_quoted && i < ARRAY_SIZE(quotes); i++)
        if (bytes_starts_with(text, quotes[i][0]))
            return error_set(err, ERROR_INVALID, "a quote is not closed, or holds \" ;\"");
    *ret_value = bytes_to_string(is_quoted && rest.size == 0 ? value_trim(inner) : text);
    return 0;
}

/* A # within a word, as in a password, starts no comment, and nor does one within quotes. */
Bytes value_cut_comment(Bytes text)
{
    Bytes rest = text;
    Bytes quoted;

    for (bool at_word = true; rest.size && !(at_word && strchr("#;", rest.data[0]));) {
        size_t blank = leading_blank(rest);
        bool may_be_quoted = at_word || rest.data[-1] == '=';

        if (!may_be_quoted || !take_quoted(&rest, &quoted))
            rest = bytes_skip(rest, blank ? blank : 1);
        at_word = blank > 0;
    }
    return bytes_head(text, text.size - rest.size);
}

static size_t leading_separator(Bytes text)
{
    return text.data[0] == ',' || text.data[0] == ';' ? 1 : leading_blank(text);
}

int value_add_words(StrList *list, const char *value, Error *err)
{
    size_t count = list->count;

    for (Bytes rest = bytes_of(value); rest.size;) {
        Bytes word = { rest.data, 0 };
        AUTO_FREE char *item = NULL;

        for (; rest.size && !leading_separator(rest); word.size++)
            rest = bytes_skip(rest, 1);
        rest = bytes_skip(rest, leading_separator(rest));
        if (value_unquote(word, &item, err) < 0)
            return error_return(err);
        if (*item)
            strlist_adopt(list, TAKE_PTR(item));
    }
    return list->count > count ? 0 : error_set(err, ERROR_INVALID, "\"%s\" names nothing", value);
}

int value_add_types(StrList *list, const char *value, Error *err)
{
    AUTO(strlist_free) StrList words = { 0 };

    if (value_add_words(&words, value, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < words.count; i++)
        if (scan_add_forbidden(list, words.items[i], err) < 0)
            return error_return(err);
    return 0;
}

/* What follows an = may well be a secret, so no message repeats it. */
int value_add_variables(StrList *list, const char *value, Error *err)
{
    size_t first = list->count;

    if (strchr(value, '='))
        return error_set(err, ERROR_INVALID,
                         "it takes a variable's name alone; the value comes from the environment "
                         "that Cloche is started in");
    if (value_add_words(list, value, err) < 0)
        return error_return(err);
    for (size_t i = first; i < list->count; i++)
        for (const char *c = list->items[i]; *c; c++)
            if (!isalnum((unsigned char)*c) && *c != '_' && !getenv(list->items[i]))
                return error_set(err, ERROR_INVALID, "\"%s\" is not a variable's name",
                                 list->items[i]);
    return 0;
}

int value_add_environments(StrList *list, const char *value, Error *err)
{
    size_t first = list->count;

    if (value_add_words(list, value, err) < 0)
        return error_return(err);
    for (size_t i = first; i < list->count; i++)
        if (catalog_check_name(list->items[i], err) < 0)
            return error_return(err);
    return 0;
}

int value_add_mount(StrList *list, const char *value, Error *err)
{
    Bytes rest = bytes_of(value);
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *folder = NULL;

    if (value_unquote(bytes_split(&rest, '='), &name, err) < 0 ||
        value_unquote(rest, &folder, err) < 0)
        return error_return(err);
    if (!*folder || path_name_problem(name) || strchr(name, '/'))
        return error_set(err, ERROR_INVALID, "it takes NAME=FOLDER, not \"%s\"", value);
    if (strlist_variable(list, name))
        return error_set(err, ERROR_INVALID, "two mounts are named %s", name);
    strlist_adopt(list, alloc_printf("%s=%s", name, folder));
    return 0;
}

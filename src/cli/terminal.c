#include "cli/terminal.h"

#include <stdarg.h>

#include "base/utf8.h"

enum { MAX_NAMES = 3 };

void terminal_quote(FILE *out, const char *margin, Bytes text)
{
    do {
        Bytes line = bytes_split(&text, '\n');

        fputs(margin, out);
        while (line.size) {
            AUTO_FREE char *part = utf8_printable(bytes_split(&line, '\t'));
            fprintf(out, "%s%s", part, line.size ? "\t" : "");
        }
        fputc('\n', out);
    } while (text.size);
    fflush(out);
}

void terminal_print(FILE *out, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        abort();
    va_end(args);
    terminal_quote(out, "", bytes_of(text));
}

void terminal_append_names(Buffer *line, const char *lead, const char *separator,
                           const StrList *names)
{
    for (size_t i = 0; i < names->count && i < MAX_NAMES; i++) {
        AUTO_FREE char *name = utf8_printable(bytes_of(names->items[i]));
        buffer_printf(line, "%s%s", i ? separator : lead, name);
    }
    if (names->count > MAX_NAMES)
        buffer_printf(line, " and %zu more", names->count - MAX_NAMES);
}

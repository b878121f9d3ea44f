/* Prints text that a file, a program or a model had a say in, so that it can't steer a terminal. */
#pragma once

#include <stdio.h>

#include "base/strlist.h"

/* Adds a line break. Of the control characters, only breaks and tabs get through. */
void terminal_print(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each line of `text`, after `margin`. */
void terminal_quote(FILE *out, const char *margin, Bytes text);

/* Unless there are none: `lead`, the first few names, and how many more there are. */
void terminal_append_names(Buffer *line, const char *lead, const char *separator,
                           const StrList *names);

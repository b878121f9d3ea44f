/* A setting's value as people type or paste it: with blanks, quotes, a comment or several items. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Also takes off the blanks that come with pasted text, such as a no-break space. */
Bytes value_trim(Bytes text);

/* Trimmed, and without the quotes around the whole, in a new string. */
int value_unquote(Bytes text, char **ret_value, Error *err);

/* What follows a config file's "=", without its comment. */
Bytes value_cut_comment(Bytes text);

/*
 * Each of these adds a value to its list, or says why that could have no effect. All but the last
 * take several items, between commas, semicolons or blanks.
 */
int value_add_words(StrList *list, const char *value, Error *err);
int value_add_types(StrList *list, const char *value, Error *err);
int value_add_variables(StrList *list, const char *value, Error *err);
int value_add_environments(StrList *list, const char *value, Error *err);
int value_add_mount(StrList *list, const char *value, Error *err);

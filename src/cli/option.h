/* The table behind settings.h: each option's name, kind, place and help. */
#pragma once

#include "cli/settings.h"

typedef enum OptionKind {
    OPTION_SWITCH,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_NUMBER,
} OptionKind;

typedef struct Option {
    char name[24]; /* with dashes, for which underscores will do */
    unsigned scopes;
    OptionKind kind;
    size_t offset; /* in Settings */
    const char *placeholder;
    const char *help; /* NULL if the help explains it among others */
    Unit unit;
    uint64_t minimum;
    uint64_t maximum;
    int (*add)(StrList *list, const char *value, Error *err); /* NULL: an item is taken as it is */
    bool is_negated;      /* a switch that turns its setting off */
    bool lists_languages; /* their names come before its help */
} Option;

/* Gives the option at `index`, or false after the last. Those of limits come from their table. */
bool option_at(size_t index, Option *ret_option);

bool option_find(Bytes name, Scope scope, Option *ret_option);

/* `value` is NULL for a switch that is given as a flag. */
int option_apply(const Option *option, const char *value, Settings *settings, Error *err);

/* Frees what the option holds, and empties it. */
void option_clear(const Option *option, Settings *settings);

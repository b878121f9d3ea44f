/*
 * Undoes the escapes of string literals, shells, URLs and HTML in a text, however they
 * are mixed and nested. What comes out is for comparing, not for showing: a text and its escaped
 * forms all give the same bytes, since whatever looks like an escape in the text is undone too.
 */
#pragma once

#include "base/bytes.h"

/* A byte, and the part of the original text that it stands for. */
typedef struct Symbol {
    size_t start;
    size_t end;
    unsigned char byte;
} Symbol;

typedef void (*SymbolHandler)(void *context, const Symbol *symbol);

void unescape(Bytes text, SymbolHandler emit, void *context);

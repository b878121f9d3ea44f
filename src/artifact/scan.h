/*
 * Decides whether a file that a run made may be handed on. It sees the file once, in chunks, and
 * only compares bytes: nothing that a run wrote is parsed in this process.
 */
#pragma once

#include "artifact/csv_formula.h"
#include "artifact/filetype.h"
#include "base/error.h"
#include "base/strlist.h"
#include "model/result.h"

/* Adds a type, as an operator spells it, to `forbidden_types`. ERROR_INVALID if no file could have
 * it. */
int screen_add_forbidden(StrList *types, const char *type, Error *err);

enum { SCREEN_SEAM_BYTES = 32 };

typedef struct Screen {
    const ScreenPolicy *policy;
    const FileType *type;
    Signature signature;
    const char *media_type;
    FormulaScan formulas;
    char seam[2 * SCREEN_SEAM_BYTES];
    Rejection rejection; /* the first that applies */
} Screen;

/* `head` is the first chunk. It must be added as well, like every other. */
void screen_begin(Screen *screen, const ScreenPolicy *policy, const char *name, Bytes head);

/* Every chunk but the last has SCREEN_SEAM_BYTES or more. */
void screen_add(Screen *screen, Bytes chunk);

/* A user's own file may be a script or hold a key, but must be what its name says, and be allowed.
 */
Rejection screen_upload(const ScreenPolicy *policy, const char *name, Bytes head,
                        const char **ret_media_type);

/* One file that a run is given, and where its bytes are. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/id.h"
#include "base/quantity.h"
#include "base/sha256.h"

enum { MAX_INPUTS = 10000 };

typedef enum InputKind {
    INPUT_INLINE,
    INPUT_STORED,
    INPUT_URL,
    INPUT_HOST_FILE,    /* no caller over HTTP can give one */
    INPUT_SESSION_COPY, /* for a step's checks: the file of that name in the session's sandbox */
} InputKind;

typedef struct Input {
    char *name;
    InputKind kind;
    union {
        struct {
            Bytes content;
            char *allocation; /* which holds that, or NULL if something else does */
        } memory;
        struct {
            char *path;        /* of a stored one, NULL until it has been looked up */
            bool is_link_free; /* its path had no link when it was checked, and must get none */
            bool is_copied;    /* and never mounted */
        } file;
        struct {
            char *url;
            char *copy_path;     /* if set, what was fetched is also kept in this new file */
            bool is_wanted_back; /* whoever gave the input keeps or discards that file */
        } download;
    };
    char *alias;    /* or NULL: a second name, for the working directory of the flat layout */
    bool as_output; /* it is an artifact, which a check finds in output/ */
    uint64_t bytes;
    Sha256 sha256; /* its text is empty until it is known */
    Id file_id;    /* likewise: of the stored file that has its bytes */
    char *pin;     /* or NULL: a marker that keeps that from expiring, and goes with the input */
} Input;

/* Each changes where its bytes are, and takes its argument over. */
void input_set_content(Input *input, Buffer *content);
void input_set_file(Input *input, InputKind kind, char *path);

/* Bytes in memory are not copied, and neither is the pin, so the original must outlast it. */
Input input_copy(const Input *input);

void input_free(Input *input);
void inputs_free(Input *inputs, size_t count);
void inputs_sort(Input *inputs, size_t count);

/* Among sorted ones. NULL if none has that name. */
const Input *inputs_find(const Input *inputs, size_t count, const char *name);

/* Refuses, with ERROR_INVALID, sorted inputs that no sandbox could be given. */
int inputs_check(const Input *inputs, size_t count, Error *err);

/* Whether it is a stored file or one of the host's. */
bool input_is_file(const Input *input);

/* That file, or the copy of a download. NULL for any other. */
const char *input_path(const Input *input);

/* Opens one that has a path, as open() would. */
int input_open(const Input *input);

/* The same with an error, which is ERROR_INPUT if the file has been removed. */
int input_open_or_explain(const Input *input, Error *err);

/* Below this, a copy is quicker than a mount. */
#define MIN_BOUND_INPUT_BYTES MIB(4)

/* Whether it can have a mount, which takes no memory, and has at least so many bytes. */
bool input_may_be_mounted(const Input *input, uint64_t min_bytes);

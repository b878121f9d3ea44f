/*
 * The calls on a session's files, which wait for no step. Paths are absolute. A refusal leaves its
 * errno as the error's `cause`.
 */
#pragma once

#include "session/registry.h"
#include "session/replacement.h"

/* A FieldReader. A relative path starts from the working directory. */
int calls_parse_path(const char *place, json_t *value, void *absolute, Error *err);

/* Any call, in a session that it resumes if need be. Free the reply in either case. */
int calls_make(const SessionRef *ref, const SessionCall *call, CallReply *reply, Error *err);

/* Up to CALL_CHUNK_BYTES, in place of what `out` held. */
int calls_read_chunk(const SessionRef *ref, const char *path, uint64_t offset, Buffer *out,
                     FileStamp *ret_stamp, Error *err);

/* Gives the next `bytes` of a file that is being written, or fails. They last until the next. */
typedef int (*ContentSource)(void *context, size_t bytes, Bytes *ret_content, Error *err);

/* Makes its folders too. If it does not fit, an old file stays as it was. */
int calls_write_file(const SessionRef *ref, const char *path, uint64_t bytes, ContentSource source,
                     void *context, Error *err);
int calls_write_bytes(const SessionRef *ref, const char *path, Bytes content, Error *err);

/* Makes all in turn, or none, in a file of one chunk. No other call writes meanwhile. */
int calls_replace_text(const SessionRef *ref, const char *path, const Replacement *replacements,
                       size_t count, uint64_t *ret_bytes, Error *err);

/* The working directory, as {"files": [...]}. */
int calls_list_workspace(const SessionRef *ref, json_t **ret_listing, Error *err);

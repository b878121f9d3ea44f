/* Between JSON values and bytes, lists and times; and the parsing of requests. On jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/strlist.h"

/* A string of any bytes at all: what is not UTF-8 becomes U+FFFD. */
json_t *json_from_bytes(Bytes bytes);
json_t *json_from_text(const char *text);
json_t *json_from_text_or_null(const char *text);
json_t *json_from_list(const StrList *list);

/* As RFC 3339 writes it, or null for 0. */
json_t *json_from_time(uint64_t unix_ms);

/* Missing, or null. */
bool json_is_absent(const json_t *value);

/* The string under `key`, or NULL. */
const char *json_text_at(const json_t *object, const char *key);

/* The bytes of a string, which may hold NUL. */
Bytes json_to_bytes(const json_t *string);

/* Compact text on one line, which the caller frees. Takes the reference. */
char *json_to_line(json_t *value);
void json_print_line(json_t *value);

/* In place of json_dumps(), whose string may be one that free() can't take: see base/spool.h. */
void json_append(Buffer *out, const json_t *value, size_t flags);

/* About how many values a text has. It stops counting where a request would be refused. */
size_t json_count_values(Bytes text);

/* Parses what a caller sent, which must be an object. Every failure is ERROR_INVALID. */
int json_parse_request(Bytes text, json_t **ret_object, Error *err);

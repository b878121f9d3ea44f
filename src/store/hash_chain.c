/*
 * With H(...) as the SHA-256 of its arguments, each as its size in decimal, a colon and its bytes,
 * or as "-" if it is NULL:
 *
 *   content_sha256 = H(code, setup, result)
 *   link = H(previous link, position, id, tenant, user, task_id, created_ms, finished_ms, outcome,
 *            facts, content_sha256)
 *
 * A link covers the content only through its digest, and so still holds once that has expired. It
 * covers the list of packages through the plain SHA-256 of that document, which is among the facts.
 */
#include "store/hash_chain.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "store/internal.h"
#include "store/runs.h"

#define HASHED_COLUMNS                                                                             \
    "id, tenant, user, task_id, created_ms, finished_ms, outcome, facts, code, setup, result"

enum {
    COLUMN_ID,
    COLUMN_CODE = 8,
    COLUMN_SETUP,
    COLUMN_RESULT,
    COLUMN_CONTENT_SHA256,
    COLUMN_POSITION,
    COLUMN_LINK,
};

enum { MAX_FAULTS = 20 };

typedef struct Link {
    int64_t position;
    Sha256 hash;
} Link;

typedef struct Chain {
    Link anchor;
    Link head;
    int64_t expired_position;
} Chain;

typedef struct NewLink {
    Link link; /* the previous one, and then its own */
    Sha256 content;
} NewLink;

static Bytes column_bytes(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return (Bytes){ text, (size_t)sqlite3_column_bytes(row, column) };
}

/* A text of the wrong length becomes "", which equals no hash. */
static Sha256 column_hash(sqlite3_stmt *row, int column)
{
    Bytes text = column_bytes(row, column);
    Sha256 hash = { "" };

    if (text.data && text.size == sizeof(hash.text) - 1)
        memcpy(hash.text, text.data, text.size);
    return hash;
}

static void add_argument(Sha256Stream *stream, Bytes bytes)
{
    char size[24] = "-";

    if (bytes.data)
        snprintf(size, sizeof(size), "%zu:", bytes.size);
    sha256_add(stream, bytes_of(size));
    if (bytes.data)
        sha256_add(stream, bytes);
}

static Sha256 hash_content(sqlite3_stmt *row)
{
    Sha256Stream stream;

    sha256_begin(&stream);
    for (int column = COLUMN_CODE; column <= COLUMN_RESULT; column++)
        add_argument(&stream, column_bytes(row, column));
    return sha256_end(&stream);
}

static Link next_link(const Link *previous, sqlite3_stmt *row, const Sha256 *content)
{
    AUTO_FREE char *position = alloc_printf("%" PRId64, previous->position + 1);
    Sha256Stream stream;

    sha256_begin(&stream);
    add_argument(&stream, bytes_of(previous->hash.text));
    add_argument(&stream, bytes_of(position));
    for (int column = COLUMN_ID; column < COLUMN_CODE; column++)
        add_argument(&stream, column_bytes(row, column));
    add_argument(&stream, bytes_of(content->text));
    return (Link){ previous->position + 1, sha256_end(&stream) };
}

static void read_chain(sqlite3_stmt *row, void *chain)
{
    *(Chain *)chain = (Chain){
        .anchor = { sqlite3_column_int64(row, 0), column_hash(row, 1) },
        .head = { sqlite3_column_int64(row, 2), column_hash(row, 3) },
        .expired_position = sqlite3_column_int64(row, 4),
    };
}

static int load_chain(const Store *store, Chain *ret_chain, Error *err)
{
    int rows = database_run(store->database,
                            "SELECT anchor_position, anchor_link, head_position, head_link, "
                            "expired_position FROM chain",
                            NULL, read_chain, ret_chain, err);

    if (rows < 0)
        return rows;
    return rows == 1 ? 0 : error_set(err, ERROR_MALFORMED, "the table \"chain\" is damaged");
}

static void hash_row(sqlite3_stmt *row, void *context)
{
    NewLink *next = context;

    next->content = hash_content(row);
    next->link = next_link(&next->link, row, &next->content);
}

int chain_add(const Store *store, const char *run_id, Error *err)
{
    Chain chain = { 0 };

    if (load_chain(store, &chain, err) < 0)
        return error_return(err);

    NewLink next = { .link = chain.head };
    if (database_run(store->database, "SELECT " HASHED_COLUMNS " FROM runs WHERE id = ?",
                     VALUES(TEXT(run_id)), hash_row, &next, err) < 0 ||
        database_change(store->database,
                        "UPDATE runs SET position = ?, link = ?, content_sha256 = ? WHERE id = ?",
                        VALUES(INTEGER(next.link.position), TEXT(next.link.hash.text),
                               TEXT(next.content.text), TEXT(run_id)),
                        err) < 0)
        return error_return(err);
    return database_change(store->database, "UPDATE chain SET head_position = ?, head_link = ?",
                           VALUES(INTEGER(next.link.position), TEXT(next.link.hash.text)), err);
}

typedef struct Walk {
    Audit *audit;
    Chain chain;
    Link last;
    const char *earlier_head;
    bool has_earlier_head;
} Walk;

static void add_fault(Audit *audit, char *fault)
{
    if (audit->fault_count++ < MAX_FAULTS)
        strlist_adopt(&audit->faults, fault);
    else
        free(fault);
}

static void advance_to(Walk *walk, Link link)
{
    walk->last = link;
    walk->has_earlier_head |=
        walk->earlier_head && strcasecmp(link.hash.text, walk->earlier_head) == 0;
}

/* It goes on from each link as it is stored, so that one fault does not hide those after it. */
static void check_row(sqlite3_stmt *row, void *context)
{
    Walk *walk = context;
    const char *id = (const char *)sqlite3_column_text(row, COLUMN_ID);
    Link stored = { sqlite3_column_int64(row, COLUMN_POSITION), column_hash(row, COLUMN_LINK) };
    Sha256 content = column_hash(row, COLUMN_CONTENT_SHA256);
    bool is_bare = !column_bytes(row, COLUMN_CODE).data && !column_bytes(row, COLUMN_SETUP).size &&
                   !column_bytes(row, COLUMN_RESULT).data;
    bool has_expired = is_bare && stored.position <= walk->chain.expired_position;

    if (stored.position > walk->last.position + 1)
        add_fault(walk->audit, alloc_printf("%" PRId64 " record(s) before run %s have been removed",
                                            stored.position - walk->last.position - 1, id));
    else if (stored.position <= walk->last.position ||
             strcmp(next_link(&walk->last, row, &content).hash.text, stored.hash.text) != 0)
        add_fault(walk->audit, alloc_printf("the record of run %s has been changed", id));
    if (!has_expired && strcmp(hash_content(row).text, content.text) != 0)
        add_fault(walk->audit, alloc_printf("the code or result of run %s has been changed", id));
    walk->audit->records++;
    walk->audit->expired += has_expired;
    advance_to(walk, stored);
}

static void add_unchained(sqlite3_stmt *row, void *audit)
{
    add_fault(audit, alloc_printf("the record of run %s is not in the chain",
                                  sqlite3_column_text(row, 0)));
}

static void check_inventory(sqlite3_stmt *row, void *audit)
{
    Bytes document = bytes_of(column_bytes(row, 2).data);
    const char *digest = bytes_of(column_bytes(row, 0).data).data;

    if (strcmp(sha256_of(document).text, column_hash(row, 1).text) != 0)
        add_fault(audit,
                  alloc_printf("the packages of the environment %.16s have been changed", digest));
}

static int walk_chain(const Store *store, Walk *walk, Error *err)
{
    if (load_chain(store, &walk->chain, err) < 0)
        return error_return(err);
    advance_to(walk, walk->chain.anchor);
    if (database_run(store->database,
                     "SELECT " HASHED_COLUMNS ", content_sha256, position, link FROM runs "
                     "WHERE position IS NOT NULL ORDER BY position",
                     NULL, check_row, walk, err) < 0 ||
        database_run(store->database,
                     "SELECT digest, hash, document FROM (SELECT DISTINCT "
                     "json_extract(facts, '$.environment.digest') AS digest, "
                     "json_extract(facts, '$." INVENTORY_FACT "') AS hash FROM runs "
                     "WHERE json_valid(facts)) "
                     "LEFT JOIN inventories USING (digest) WHERE hash IS NOT NULL",
                     NULL, check_inventory, walk->audit, err) < 0)
        return error_return(err);
    return database_run(store->database,
                        "SELECT id FROM runs WHERE position IS NULL AND outcome IS NOT NULL", NULL,
                        add_unchained, walk->audit, err);
}

int store_verify(Store *store, const char *earlier_head, Audit *audit, Error *err)
{
    Walk walk = { .audit = audit, .earlier_head = earlier_head };
    LOCK_GUARD(&store->mutex);

    /* One view of it all, which holds up no writer. */
    int status = database_run(store->database, "BEGIN", NULL, NULL, NULL, err);
    if (status >= 0)
        status = walk_chain(store, &walk, err);
    if (database_end(store->database, status, err) < 0)
        return error_wrap(err, "read the records");

    const Link *head = &walk.chain.head;
    audit->trimmed = (uint64_t)walk.chain.anchor.position;
    audit->head = walk.last.hash;
    if (head->position != walk.last.position || strcmp(head->hash.text, walk.last.hash.text) != 0)
        add_fault(audit,
                  alloc_printf("the chain ends at record %" PRId64 ", but its head is at %" PRId64
                               ": the newest have been removed or changed",
                               walk.last.position, head->position));
    if (walk.chain.expired_position > head->position)
        add_fault(audit, alloc_string("the chain says that records yet to be made have expired"));
    if (earlier_head && !walk.has_earlier_head)
        add_fault(audit,
                  alloc_printf(
                      "the head that you gave is not in the chain: it has been cut or rewritten%s",
                      audit->trimmed ? ", unless that record has expired since" : ""));
    return 0;
}

void audit_free(Audit *audit)
{
    strlist_free(&audit->faults);
}

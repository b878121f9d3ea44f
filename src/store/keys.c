#include "store/keys.h"

#include <ctype.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"

#define PREFIX "cloche_"
#define KEY_COLUMNS "id, tenant, run_only, created_ms, revoked_ms, sha256, is_operator"

static int check_tenant_name(const char *name, Error *err)
{
    size_t size = 0;

    while (isalnum((unsigned char)name[size]) || (size && name[size] && strchr("._-", name[size])))
        size++;
    if (size == 0 || size > MAX_TENANT_BYTES || name[size])
        return error_set(
            err, ERROR_INVALID,
            "a tenant's name has up to %d letters, digits, dots, dashes and underscores, "
            "and starts with a letter or a digit; \"%.100s\" won't do",
            MAX_TENANT_BYTES, name);
    return 0;
}

int store_check_tenant(const char *name, Error *err)
{
    Bytes uid = bytes_skip(bytes_of(name), strlen(LOCAL_USER_PREFIX));
    bool is_local_user = bytes_starts_with(bytes_of(name), LOCAL_USER_PREFIX) && uid.size > 0 &&
                         uid.size <= strlen("4294967295") &&
                         strspn(uid.data, "0123456789") == uid.size;

    if (!is_local_user)
        return check_tenant_name(name, err);

    unsigned long long number = strtoull(uid.data, NULL, 10);
    if (number == 0)
        return error_set(err, ERROR_INVALID, "root is the tenant default, not %s", name);
    if (number >= (uid_t)-1)
        return error_set(err, ERROR_INVALID, "no user is %s: the id is too large", name);
    if (uid.data[0] == '0')
        return error_set(err, ERROR_INVALID, "no user is %s: write " LOCAL_USER_PREFIX "%llu", name,
                         number);
    return 0;
}

static void read_key(sqlite3_stmt *row, void *context)
{
    Key *key = context;

    id_parse((const char *)sqlite3_column_text(row, 0), &key->id);
    snprintf(key->tenant, sizeof(key->tenant), "%s", sqlite3_column_text(row, 1));
    key->run_only = sqlite3_column_int(row, 2);
    key->created_ms = (uint64_t)sqlite3_column_int64(row, 3);
    key->revoked_ms = (uint64_t)sqlite3_column_int64(row, 4);
    snprintf(key->hash.text, sizeof(key->hash.text), "%s", sqlite3_column_text(row, 5));
    key->is_operator = sqlite3_column_int(row, 6);
}

/* The secret has 128 random bits, so a slow hash would add nothing. */
int store_create_key(Store *store, const char *tenant, const Key *rights, Key *ret_key,
                     char **ret_secret, Error *err)
{
    Id id = id_new();
    AUTO_FREE char *secret = alloc_printf(PREFIX "%s_%s", id.text, id_new().text);
    Sha256 hash = sha256_of(bytes_of(secret));
    LOCK_GUARD(&store->mutex);

    if (store_check_tenant(tenant, err) < 0)
        return error_return(err);
    if (database_run(store->database,
                     "INSERT INTO keys VALUES (?, ?, ?, ?, ?, NULL, ?) RETURNING " KEY_COLUMNS,
                     VALUES(TEXT(id.text), TEXT(tenant), TEXT(hash.text), INTEGER(rights->run_only),
                            INTEGER(clock_unix_ms()), INTEGER(rights->is_operator)),
                     read_key, ret_key, err) < 0 ||
        database_flush(store->database, err) < 0)
        return error_wrap(err, "store the key");
    *ret_secret = TAKE_PTR(secret);
    return 0;
}

static void add_key(sqlite3_stmt *row, void *context)
{
    Keys *keys = context;

    read_key(row, ARRAY_PUSH(keys->items, keys->count));
}

int store_list_keys(Store *store, Keys *keys, Error *err)
{
    LOCK_GUARD(&store->mutex);

    if (database_run(store->database, "SELECT " KEY_COLUMNS " FROM keys ORDER BY created_ms", NULL,
                     add_key, keys, err) < 0)
        return error_wrap(err, "list the keys");
    return 0;
}

static char *id_within(const char *text)
{
    Bytes rest = bytes_of(text);

    rest = bytes_skip(rest, bytes_starts_with(rest, PREFIX) ? strlen(PREFIX) : 0);
    return bytes_to_string(bytes_split(&rest, '_'));
}

int store_revoke_key(Store *store, const char *text, Key *ret_key, Error *err)
{
    AUTO_FREE char *id = id_within(text);
    LOCK_GUARD(&store->mutex);

    int rows = database_run(store->database,
                            "UPDATE keys SET revoked_ms = coalesce(revoked_ms, ?) WHERE id = ? "
                            "RETURNING " KEY_COLUMNS,
                            VALUES(INTEGER(clock_unix_ms()), TEXT(id)), read_key, ret_key, err);
    if (rows < 0 || database_flush(store->database, err) < 0)
        return error_wrap(err, "revoke the key");
    return rows ? 0
                : error_set(err, ERROR_NOT_FOUND,
                            "there is no key with this id (see cloche keys list)");
}

int store_needs_keys(Store *store, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int rows = database_run(store->database, "SELECT 1 FROM keys LIMIT 1", NULL, NULL, NULL, err);

    return rows < 0 ? error_wrap(err, "look for keys") : rows;
}

uint64_t store_count_tenants(Store *store, const StrList *others)
{
    AUTO_FREE char *names = strlist_join(others, ",");
    LOCK_GUARD(&store->mutex);
    int64_t count = 0;

    database_run(store->database,
                 "SELECT count(DISTINCT tenant) FROM (SELECT tenant FROM keys "
                 "WHERE revoked_ms IS NULL AND NOT (is_operator AND run_only) UNION ALL "
                 "SELECT tenant FROM storage WHERE ?1 = '' AND NOT EXISTS (SELECT 1 FROM keys)) "
                 "WHERE NOT instr(',' || ?1 || ',', ',' || tenant || ',')",
                 VALUES(TEXT(names)), database_read_integer, &count, &(Error){ 0 });
    return (uint64_t)count + others->count;
}

/* The id is public, so only the comparison of the hashes has to take constant time. */
int store_authenticate(Store *store, const char *secret, Key *ret_key, Error *err)
{
    AUTO_FREE char *id = id_within(secret);
    Sha256 hash = sha256_of(bytes_of(secret));
    LOCK_GUARD(&store->mutex);
    Key found = { 0 };

    if (database_run(store->database, "SELECT " KEY_COLUMNS " FROM keys WHERE id = ?",
                     VALUES(TEXT(id)), read_key, &found, err) < 0)
        return error_wrap(err, "look the key up");
    if (!memeql_sec(hash.text, found.hash.text, sizeof(hash.text)) || found.revoked_ms)
        return error_set(err, ERROR_UNAUTHENTICATED, "the API key is wrong or has been revoked");
    *ret_key = found;
    return 0;
}

void keys_free(Keys *keys)
{
    free(keys->items);
}

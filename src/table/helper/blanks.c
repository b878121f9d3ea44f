#include "table/helper/blanks.h"

#include <inttypes.h>
#include <string.h>

#include "table/sql.h"

static bool is_numeric(const Column *column)
{
    return column->type == COLUMN_INTEGER || column->type == COLUMN_DECIMAL;
}

static Witness first_gap(const Column *column, const char *culprit)
{
    if (culprit && *culprit && !is_numeric(column))
        return strcmp(column->words.text, culprit) == 0 ? column->words : (Witness){ 0 };
    if (culprit ? !*culprit : column->blanks.count > 0)
        return column->blanks;
    return column_strays(column);
}

static bool find_among(const Schema *schema, const char *culprit, bool numeric, Buffer *where)
{
    for (size_t i = 0; i < schema->relation_count; i++) {
        const Relation *relation = &schema->relations[i];

        for (size_t j = 0; j < relation->table->width; j++) {
            const Column *column = &relation->table->columns[j];
            Witness gap = first_gap(column, culprit);

            if (!relation->columns[j].by_statement || is_numeric(column) != numeric || !gap.count)
                continue;
            buffer_printf(where, "%s has %s%s%s in the column %s on line %" PRIu64,
                          relation->book->path, *gap.text ? "\"" : "a blank", gap.text,
                          *gap.text ? "\"" : "", column->name, gap.line);
            if (gap.count > 1)
                buffer_printf(where, " and %" PRIu64 " more", gap.count - 1);
            return true;
        }
    }
    return false;
}

bool blanks_find(const Schema *schema, const char *culprit, Buffer *where)
{
    return find_among(schema, culprit, true, where) ||
           (culprit && find_among(schema, culprit, false, where));
}

static int rewrite(Schema *schema, bool poisoned, Error *err)
{
    for (size_t i = 0; i < schema->relation_count; i++) {
        const Relation *relation = &schema->relations[i];

        for (size_t j = 0; j < relation->table->width; j++) {
            const Column *column = &relation->table->columns[j];
            const char *name = schema_column_name(relation, column);

            if (relation->columns[j].by_statement && is_numeric(column) &&
                first_gap(column, NULL).count &&
                schema_execute(schema, err,
                               "UPDATE %s.\"%w\" SET \"%w\" = %Q || substr(\"%w\", %d) "
                               "WHERE typeof(\"%w\") = 'text'",
                               side_names[relation->book->side], relation->name, name,
                               poisoned ? SCHEMA_POISON : "", name,
                               poisoned ? 1 : (int)sizeof(SCHEMA_POISON), name) < 0)
                return error_return(err);
        }
    }
    return 0;
}

/* Of its numbers, in whatever order the rows come. */
static int fingerprint(Schema *schema, sqlite3_stmt *statement, uint64_t *ret_print, Error *err)
{
    int code;

    for (*ret_print = 0; (code = sqlite3_step(statement)) == SQLITE_ROW;) {
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            int type = sqlite3_column_type(statement, i);
            double real = type == SQLITE_INTEGER || type == SQLITE_FLOAT
                              ? sqlite3_column_double(statement, i)
                              : 0;
            uint64_t bits;

            memcpy(&bits, &real, sizeof(bits));
            *ret_print += (bits ^ bits >> 31) * UINT64_C(0x9E3779B97F4A7C15);
        }
    }

    int status = code == SQLITE_DONE ? 0 : schema_failure(schema, err);
    sqlite3_reset(statement);
    return status;
}

/* What a text function makes of a cell has lost the column's collation, and shows the poison. */
static bool may_see_poison(const char *sql)
{
    static const char *const copiers[] = { "trim", "ltrim", "rtrim", "coalesce", "ifnull", "text" };

    for (size_t i = 0; i < ARRAY_SIZE(copiers); i++)
        if (strstr(sql, "''") && sql_mentions(sql, copiers[i]))
            return true;
    return sql_mentions(sql, "length");
}

int blanks_are_computed_with(Schema *schema, const char *sql, sqlite3_stmt *statement,
                             bool *ret_they_are, Error *err)
{
    AUTO(buffer_free) Buffer where = { 0 };
    AUTO(sql_lineage_free) SqlLineage lineage = sql_trace(sql);
    bool adds_up =
        sql_mentions(sql, "sum") || sql_mentions(sql, "avg") || sql_mentions(sql, "total");
    uint64_t prints[2];

    *ret_they_are = false;
    if (!adds_up || may_see_poison(sql) ||
        !(lineage.floating || strpbrk(sql, "*/+-") || sql_mentions(sql, "cast")) ||
        !blanks_find(schema, NULL, &where))
        return 0;

    sqlite3_reset(statement);
    if (fingerprint(schema, statement, &prints[0], err) < 0 || rewrite(schema, true, err) < 0)
        return error_return(err);

    int status = fingerprint(schema, statement, &prints[1], err);
    *ret_they_are = status == 0 && prints[0] != prints[1];
    return rewrite(schema, false, err) < 0 ? error_return(err) : status;
}

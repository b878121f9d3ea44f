#include "check/helper/sql/ambiguity_check.h"

#include "base/alloc.h"
#include "check/helper/sql/blanks.h"
#include "check/helper/sql/compare.h"
#include "model/sql_query.h"

enum {
    MAX_DOUBTS = 64,
    MAX_COMBINED = 3, /* of more, each is tried alone, and then all together */
};

/* A bit for each of the doubts. */
typedef uint64_t DoubtSet;

typedef struct Doubt {
    TableFile *table_file;
    Choice choice;
} Doubt;

/* One side of one query. */
typedef struct Subject {
    const Query *query;
    const char *sql;
    Checks *verdict;
    DoubtSet doubts;
    char *questions[MAX_DOUBTS];
    uint64_t fingerprint;
} Subject;

typedef struct Inquiry {
    Schema *schema;
    bool is_after_run;
    Doubt doubts[MAX_DOUBTS];
    size_t doubt_count;
    Subject *subjects;
    size_t subject_count;
    DoubtSet *readings;
    size_t reading_count;
} Inquiry;

static void inquiry_free(Inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->subject_count; i++)
        for (size_t j = 0; j < MAX_DOUBTS; j++)
            free(inquiry->subjects[i].questions[j]);
    free(inquiry->subjects);
    free(inquiry->readings);
}

static char *question_of(const TableFile *table_file, const SheetTable *page, const Column *column,
                         const Decision *doubt)
{
    AUTO_FREE char *text = table_file_describe(page, column, doubt);

    return alloc_printf("In %s, %s", table_file->path, text);
}

static void ask(const Subject *subject, const char *question)
{
    if (subject->verdict->count == 0)
        checks_add(subject->verdict, subject->query->name, LAYER_DATA, BLAME_INPUT,
                   "Its result depends on how a file is read. %s.", question);
}

static bool matters(const Subject *subject, const Decision *decision, const Column *column)
{
    if (decision->label && sql_quotes(subject->sql, decision->label))
        return false;
    return decision->choice && (!(decision->choice & (CHOICE_WORDS | CHOICE_TEXT_ORDER)) ||
                                (column && dialect_computes_with(subject->sql, column->name)));
}

static void add_doubts(Inquiry *inquiry, Subject *subject, const Relation *relation,
                       const Column *column)
{
    const Decisions *decisions = column ? &column->decisions : &relation->table->decisions;

    for (const Decision *d = decisions->items; d && d < decisions->items + decisions->count; d++) {
        size_t index = 0;

        if (!matters(subject, d, column))
            continue;
        while (index < inquiry->doubt_count &&
               (inquiry->doubts[index].table_file != relation->table_file ||
                inquiry->doubts[index].choice != d->choice))
            index++;

        AUTO_FREE char *question = question_of(relation->table_file, relation->page, column, d);
        if (index == MAX_DOUBTS) {
            ask(subject, question);
        } else if (!subject->questions[index]) {
            inquiry->doubts[index] = (Doubt){ relation->table_file, d->choice };
            inquiry->doubt_count += index == inquiry->doubt_count;
            subject->doubts |= UINT64_C(1) << index;
            subject->questions[index] = TAKE_PTR(question);
        }
    }
}

/* False if the query can't run on the present reading, which then can't be the one it means. */
static bool take_fingerprint(Schema *schema, const Subject *subject, uint64_t *ret_hash)
{
    AUTO(statement_free) sqlite3_stmt *statement = NULL;
    Error err;

    return schema_prepare(schema, subject->sql, &statement, &err) == 0 &&
           schema_start(schema, subject->query, &err) == 0 &&
           compare_fingerprint(schema, statement, ret_hash, &err) == 0;
}

static void add_reading(Inquiry *inquiry, DoubtSet flipped)
{
    for (size_t i = 0; i < inquiry->reading_count; i++)
        if (inquiry->readings[i] == flipped)
            return;
    *ARRAY_PUSH(inquiry->readings, inquiry->reading_count) = flipped;
}

/* A query that names what the usual reading lacks may mean the other. */
static void ask_about_names(Schema *schema, const Subject *subject)
{
    for (TableFile *table_file = schema->table_files->items;
         table_file && table_file < schema->table_files->items + schema->table_files->count;
         table_file++) {
        const SheetTable *page = table_file->side == SIDE_INPUT ? table_file->pages.main : NULL;

        for (size_t i = 0; page && i < page->table.decisions.count; i++) {
            const Decision *doubt = &page->table.decisions.items[i];
            sqlite3_stmt *statement = NULL;

            if (!(doubt->choice & (CHOICE_HEADER | CHOICE_DELIMITER)) ||
                !sql_mentions(subject->sql, table_file->table_name))
                continue;

            AUTO_FREE char *question = question_of(table_file, page, NULL, doubt);
            if (schema_flip(schema, table_file, doubt->choice) &&
                schema_prepare(schema, subject->sql, &statement, &(Error){ 0 }) == 0)
                ask(subject, question);
            sqlite3_finalize(statement);
            schema_flip(schema, table_file, CHOICE_NONE);
        }
    }
}

static void add_subject(Inquiry *inquiry, const Query *query, const char *sql, Checks *verdict)
{
    Schema *schema = inquiry->schema;
    AUTO(statement_free) sqlite3_stmt *statement = NULL;
    Subject *subject = ARRAY_PUSH(inquiry->subjects, inquiry->subject_count);

    *subject = (Subject){ query, sql, .verdict = verdict };
    if (schema_prepare(schema, sql, &statement, &(Error){ 0 }) < 0) {
        ask_about_names(schema, subject);
        return;
    }
    if (inquiry->is_after_run && !schema->reads_output)
        return;
    for (const Relation *r = schema->relations; r && r < schema->relations + schema->relation_count;
         r++) {
        if (!r->usage.by_statement || r->table_file->side != SIDE_INPUT)
            continue;
        add_doubts(inquiry, subject, r, NULL);
        for (size_t i = 0; i < r->table->width; i++)
            if (r->columns[i].by_statement)
                add_doubts(inquiry, subject, r, &r->table->columns[i]);
    }
    if (subject->doubts && !take_fingerprint(schema, subject, &subject->fingerprint))
        subject->doubts = 0;

    DoubtSet all = subject->doubts;
    for (DoubtSet rest = all; rest; rest &= rest - 1)
        add_reading(inquiry, rest & -rest);
    for (DoubtSet some = all; some; some = (some - 1) & all) {
        add_reading(inquiry, some);
        if (__builtin_popcountll(all) > MAX_COMBINED)
            break;
    }
}

static bool use_reading(Inquiry *inquiry, DoubtSet flipped)
{
    bool is_usable = true;

    for (size_t i = 0; i < inquiry->doubt_count; i++) {
        Choices choices = CHOICE_NONE;

        for (size_t j = 0; j < inquiry->doubt_count; j++)
            if (flipped >> j & 1 && inquiry->doubts[j].table_file == inquiry->doubts[i].table_file)
                choices |= inquiry->doubts[j].choice;
        is_usable &= schema_flip(inquiry->schema, inquiry->doubts[i].table_file, choices);
    }
    return is_usable;
}

/* An operator takes a word for 0. A sum may then be the same, though it has met no number. */
static bool differs(const Inquiry *inquiry, const Subject *subject, Choice first)
{
    AUTO(buffer_free) Buffer where = { 0 };
    uint64_t fingerprint;

    if (!take_fingerprint(inquiry->schema, subject, &fingerprint))
        return false;
    if (first == CHOICE_WORDS && !subject->query->skip_blanks)
        blanks_locate_summed(inquiry->schema, subject->sql, &where, &(Error){ 0 });
    return fingerprint != subject->fingerprint || where.size;
}

void doubts_check(Schema *schema, bool is_after_run, Checks *verdicts)
{
    AUTO(inquiry_free) Inquiry inquiry = { .schema = schema, .is_after_run = is_after_run };
    const Expect *expect = schema->expect;

    for (size_t i = 0; i < expect->query_count; i++) {
        add_subject(&inquiry, &expect->queries[i], expect->queries[i].expected, &verdicts[i]);
        add_subject(&inquiry, &expect->queries[i], expect->queries[i].actual, &verdicts[i]);
    }
    for (size_t i = 0; i < inquiry.reading_count; i++) {
        DoubtSet flipped = inquiry.readings[i];
        int first = __builtin_ctzll(flipped);

        for (const Subject *s = inquiry.subjects; s < inquiry.subjects + inquiry.subject_count; s++)
            if (!s->verdict->count && (s->doubts & flipped) == flipped &&
                (!use_reading(&inquiry, flipped) ||
                 differs(&inquiry, s, inquiry.doubts[first].choice)))
                ask(s, s->questions[first]);
    }
    use_reading(&inquiry, 0);
}

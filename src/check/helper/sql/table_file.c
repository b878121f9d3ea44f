#include "check/helper/sql/table_file.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "check/helper/reader/file_format.h"
#include "check/helper/report.h"

const char *const side_names[] = { "input", "output" };

FailureSource table_file_blame(const TableFile *table_file)
{
    return table_file->side == SIDE_INPUT ? BLAME_INPUT : BLAME_ARTIFACT;
}

char *table_file_check_name(const TableFile *table_file)
{
    return alloc_printf("table in %s", table_file->path);
}

void table_file_announce(const TableFile *table_file, const char *verb)
{
    AUTO_FREE char *check_name = table_file_check_name(table_file);
    AUTO_FREE char *doing = alloc_printf("%s %s", verb, table_file->path);

    report_doing(check_name, table_file_blame(table_file), doing);
}

bool table_file_rewind(TableFile *table_file, Choices flipped)
{
    if (!table_file->source || flipped == table_file->pages.flipped)
        return false;
    if (table_file->pages.flipped)
        pages_free(&table_file->pages);
    else
        table_file->usual = table_file->pages;
    table_file->pages = table_file->usual;
    source_choose_delimiter(table_file->source, flipped & CHOICE_DELIMITER);
    if (flipped) {
        table_file_announce(table_file, "Reading");
        pages_read(table_file, flipped);
    }
    return true;
}

static int open_source(TableFile *table_file, const SourceTools *tools, Error *err)
{
    const char *type = table_file->entry->type;
    const char *extension = type && !strchr(type, '/') ? type : path_extension(table_file->name);
    AUTO_FREE char *stem = bytes_to_string(
        bytes_head(bytes_of(table_file->name), strlen(table_file->name) - strlen(".gz")));
    bool is_gzip = strcasecmp(extension, "gz") == 0;

    table_file->fd = open(table_file->path, O_RDONLY | O_CLOEXEC);
    if (table_file->fd < 0)
        return error_errno(err, "read it");

    SourceFile file = {
        .extent = { table_file->fd, 0, lseek(table_file->fd, 0, SEEK_END) },
        .path = table_file->path,
        .extension = extension,
        .inner_extension = is_gzip ? path_extension(stem) : extension,
        .reading = &table_file->entry->reading,
        .tools = tools,
    };
    if (source_open(&file, &table_file->source, err) == 0)
        return 0;
    source_free(TAKE_PTR(table_file->source));
    return error_return(err);
}

static Habits habits_of_inputs(const TableFiles *table_files)
{
    Habits habits = { 0 };

    for (const TableFile *table_file = table_files->items;
         table_file && table_file < table_files->items + table_files->count; table_file++) {
        uint64_t pivot_year = table_file->entry->reading.pivot_year;

        habits.pivot_year = pivot_year ? pivot_year : habits.pivot_year;
        for (size_t i = 0; i < table_file->pages.count; i++)
            for (size_t j = 0; j < table_file->pages.items[i].table.width; j++)
                column_bequeath_habits(&table_file->pages.items[i].table.columns[j],
                                       table_file->source->delimiter, &habits);
    }
    return habits;
}

static void find_rival(const TableFiles *table_files, TableFile *table_file)
{
    for (const TableFile *other = table_files->items;
         table_file->yields_name && other < table_files->items + table_files->count; other++)
        if (other != table_file && other->side == table_file->side && other->table_name &&
            strcasecmp(other->table_name, table_file->table_name) == 0 &&
            (other->pages.main || !other->yields_name))
            table_file->rival = other->path;
}

void table_files_read(TableFiles *table_files, Side side, const StrList *names,
                      const Expect *expect, const SourceTools *tools)
{
    static const FileExpect nothing;
    const FileExpects *listed = side == SIDE_INPUT ? &expect->inputs : &expect->artifacts;
    Habits inputs = habits_of_inputs(table_files);
    Error err;

    for (size_t i = 0; i < names->count; i++) {
        const FileExpect *entry = expect_find(listed, names->items[i]);
        TableFile *table_file = ARRAY_PUSH(table_files->items, table_files->count);

        *table_file = (TableFile){
            .side = side,
            .name = names->items[i],
            .path = alloc_printf("%s/%s", side_names[side], names->items[i]),
            .table_name = expect_table_name(listed, names->items[i]),
            .expect = expect,
            .entry = entry ? entry : &nothing,
            .is_listed = entry != NULL,
            .yields_name = expect_yields_name(listed, names->items[i]),
            .inputs = inputs,
        };
        table_file_announce(table_file, "Reading");
        if (open_source(table_file, tools, &err) == 0)
            pages_read(table_file, CHOICE_NONE);
        else
            table_file->pages.problem = alloc_string(err.message);
    }
    for (size_t i = table_files->count - names->count; i < table_files->count; i++)
        find_rival(table_files, &table_files->items[i]);
}

void table_files_free(TableFiles *table_files)
{
    for (TableFile *table_file = table_files->items;
         table_file && table_file < table_files->items + table_files->count; table_file++) {
        table_file_rewind(table_file, CHOICE_NONE);
        pages_free(&table_file->pages);
        free(table_file->path);
        free(table_file->table_name);
        source_free(table_file->source);
        fd_close(&table_file->fd);
    }
    free(table_files->items);
}

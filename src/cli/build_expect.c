#include "cli/build_expect.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"

static json_t *reading_to_json(const ReadingFlags *flags)
{
    const char *texts[][2] = {
        { "sheet", flags->sheet },           { "encoding", flags->encoding },
        { "delimiter", flags->delimiter },   { "decimal_mark", flags->decimal_mark },
        { "date_order", flags->date_order },
    };
    const char *values[][3] = {
        { "keep_lines", "[%s]", flags->keep_lines },
        { "skip_lines", "[%s]", flags->skip_lines },
        { "row_names", "%s", flags->row_names },
    };
    json_t *entry = json_object();

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (texts[i][1])
            json_object_set_new(entry, texts[i][0], json_from_text(texts[i][1]));

    /* What is no JSON stays a string, which is then refused by its setting's name. */
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        AUTO_FREE char *text = values[i][2] ? alloc_printf(values[i][1], values[i][2]) : NULL;
        json_t *value = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
        if (text)
            json_object_set_new(entry, values[i][0], value ? value : json_from_text(text));
    }
    if (flags->text_columns.count)
        json_object_set_new(entry, "text_columns", json_from_list(&flags->text_columns));
    if (flags->na_values.count)
        json_object_set_new(entry, "na_values", json_from_list(&flags->na_values));
    if (flags->pivot_year)
        json_object_set_new(entry, "pivot_year", json_integer((json_int_t)flags->pivot_year));
    if (flags->header_line != LIMIT_UNSET)
        json_object_set_new(entry, "header_line", json_integer((json_int_t)flags->header_line));
    if (flags->keep_totals)
        json_object_set_new(entry, "keep_totals", json_true());
    if (flags->pad_rows)
        json_object_set_new(entry, "pad_rows", json_true());
    return entry;
}

static int read_expect_file(const char *path, json_t **ret_object, Error *err)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (file_read(AT_FDCWD, path, MAX_REQUEST_BYTES, &text) < 0)
        return error_errno(err, "read %s", path);
    return json_parse_request(buffer_bytes(&text), ret_object, err) < 0
               ? error_wrap(err, "%s", path)
               : 0;
}

static json_t *entry_for(json_t *expect, const char *name)
{
    if (!json_object_get(expect, "inputs"))
        json_object_set_new(expect, "inputs", json_array());

    json_t *entries = json_object_get(expect, "inputs");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        if (bytes_equal(bytes_of(json_text_at(entry, "name")), name))
            return entry;
    }
    json_array_append_new(entries, json_pack("{so}", "name", json_from_text(name)));
    return json_array_get(entries, json_array_size(entries) - 1);
}

/* The flags are checked by themselves, so that a message names the flag and not an entry. */
static int check_flags(json_t *flags, Error *err)
{
    static const Field fields[] = { READ_SETTINGS_FIELDS(0), { 0 } };
    AUTO(read_settings_free) ReadSettings reading = { 0 };

    return field_object("", flags, fields, &reading, err);
}

int build_expect(const Settings *settings, bool as_tables, RunRequest *request, Error *err)
{
    json_auto_t *flags = reading_to_json(&settings->reading);
    json_auto_t *expect = settings->expect_file ? NULL : json_object();

    if (check_flags(flags, err) < 0 ||
        (settings->expect_file && read_expect_file(settings->expect_file, &expect, err) < 0))
        return error_return(err);
    if (json_object_size(flags) && request->input_count == 0)
        return error_set(err, ERROR_INVALID, "flags that say how a table is read need its --input");

    for (size_t i = 0; i < request->input_count; i++) {
        const char *name = request->inputs[i].name;
        AUTO_FREE char *table = expect_table_name(&(FileExpects){ 0 }, name);

        if (as_tables && expect_yields_name(&(FileExpects){ 0 }, name))
            json_object_set_new(entry_for(expect, name), "table",
                                json_from_text(table ? table : path_base(name)));
        if ((as_tables || table) && json_object_size(flags))
            json_object_update(entry_for(expect, name), flags);
    }
    if (json_object_size(expect) == 0)
        return 0;
    if (request->expect.json)
        return error_set(err, ERROR_INVALID,
                         "give expect either in --request or with --expect, not both");
    return expect_read("expect", expect, &request->expect, err);
}

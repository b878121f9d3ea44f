#include "base/field.h"

#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

int field_refuse(const char *place, const char *wanted, Error *err)
{
    return error_set(err, ERROR_INVALID, "%.200s must be %s", place, wanted);
}

static char *place_within(const char *place, const char *key)
{
    return alloc_printf("%s%s%.100s", place, *place ? "." : "", key);
}

int field_object(const char *place, json_t *value, const Field *fields, void *target, Error *err)
{
    const char *key;
    json_t *member;

    if (!json_is_object(value))
        return field_refuse(place, "an object", err);

    json_object_foreach (value, key, member) {
        AUTO_FREE char *inner = place_within(place, key);
        const Field *field = fields;

        while (field->name && strcmp(field->name, key) != 0)
            field++;
        if (!field->name)
            return error_set(err, ERROR_INVALID, "%s is not a field of %s", inner,
                             *place ? place : "this request");
        if (!json_is_null(member) &&
            field->read(inner, member, (char *)target + field->offset, err) < 0)
            return error_return(err);
    }
    for (const Field *field = fields; field->name; field++) {
        member = json_object_get(value, field->name);
        if (field->required && json_is_absent(member))
            return error_set(err, ERROR_INVALID, "%s%s%s is required", place, *place ? "." : "",
                             field->name);
    }
    return 0;
}

int field_each(const char *place, json_t *value, FieldReader read, void *target, Error *err)
{
    if (!json_is_array(value))
        return field_refuse(place, "an array", err);

    for (size_t i = 0; i < json_array_size(value); i++) {
        AUTO_FREE char *inner = alloc_printf("%s[%zu]", place, i);
        if (read(inner, json_array_get(value, i), target, err) < 0)
            return error_return(err);
    }
    return 0;
}

int field_text(const char *place, json_t *value, void *string, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);
    if (strlen(json_string_value(value)) != json_string_length(value))
        return error_set(err, ERROR_INVALID, "%.200s must not contain a NUL character", place);
    *(char **)string = alloc_string(json_string_value(value));
    return 0;
}

int field_buffer(const char *place, json_t *value, void *buffer, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);
    buffer_append(buffer, json_to_bytes(value));
    return 0;
}

static int add_to_list(const char *place, json_t *value, void *strlist, Error *err)
{
    char *text = NULL;

    if (field_text(place, value, &text, err) < 0)
        return error_return(err);
    strlist_adopt(strlist, text);
    return 0;
}

int field_list(const char *place, json_t *value, void *strlist, Error *err)
{
    if (!json_is_array(value))
        return field_refuse(place, "an array of strings", err);
    return field_each(place, value, add_to_list, strlist, err);
}

int field_switch(const char *place, json_t *value, void *boolean, Error *err)
{
    *(bool *)boolean = json_is_true(value);
    return json_is_boolean(value) ? 0 : field_refuse(place, "true or false", err);
}

/* Some encoders write 1e9, or 30000.0. */
int field_count(const char *place, json_t *value, void *uint64, Error *err)
{
    double number = json_number_value(value);

    if (!json_is_number(value) || number < 0 || number > 0x1p63 ||
        number != (double)(uint64_t)number)
        return field_refuse(place, "a whole number, not negative", err);
    *(uint64_t *)uint64 = (uint64_t)number;
    return 0;
}

char *field_list_choices(const char *const *names)
{
    Buffer choices = { 0 };

    for (int i = 0; names[i]; i++)
        buffer_printf(&choices, "%s%s", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
    return buffer_take(&choices);
}

int field_choose(const char *place, const char *const *names, const char *text, Error *err)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], text) == 0)
            return i;

    AUTO_FREE char *choices = field_list_choices(names);
    return error_set(err, ERROR_INVALID, "%s must be %s, not \"%.64s\"", place, choices, text);
}

int field_choice(const char *place, json_t *value, const char *const *names, Error *err)
{
    AUTO_FREE char *text = NULL;

    if (field_text(place, value, &text, err) < 0)
        return error_return(err);
    return field_choose(place, names, text, err);
}

int field_enum(const char *place, json_t *value, const char *const *names, void *target, Error *err)
{
    int choice = field_choice(place, value, names, err);

    if (choice >= 0)
        *(int *)target = choice;
    return choice;
}

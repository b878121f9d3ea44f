#include "model/json_schema.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <unistr.h>

#include "base/alloc.h"
#include "base/field.h"
#include "model/pattern.h"

enum {
    MAX_DEPTH = 256,
    BYTES_PER_STEP = 16,
    FAILURE_STEPS = 8,
};

typedef struct Validation {
    json_t *root;
    uint64_t steps_left;
    unsigned depth;
    bool has_given_up; /* which no `not` or `anyOf` may turn into a pass */
    Buffer place;
    Error *err;
} Validation;

/* One keyword of a schema, held against one value. */
typedef struct Assertion {
    Validation *validation;
    json_t *schema;
    const char *keyword;
    json_t *argument;
    json_t *value;
} Assertion;

typedef enum Shape {
    SHAPE_ANY,
    SHAPE_NUMBER,
    SHAPE_BOUND, /* in draft 4, a switch */
    SHAPE_LIST,
    SHAPE_NAMES,
    SHAPE_TYPES,
    SHAPE_PATTERN,
    SHAPE_REFERENCE,
    SHAPE_SCHEMA,
    SHAPE_SCHEMAS,
    SHAPE_SCHEMA_OR_SCHEMAS,
    SHAPE_NAMED_SCHEMAS,
    SHAPE_PATTERN_SCHEMAS,
    SHAPE_DEPENDENCIES,
    SHAPE_UNSUPPORTED,
} Shape;

typedef struct Keyword {
    const char *name;
    Shape shape;
    const char *type;                 /* of the values that it applies to, or NULL for all */
    bool (*holds)(const Assertion *); /* NULL if it is another's to look at */
} Keyword;

#define TYPE_NAMES WORDS("null", "boolean", "object", "array", "number", "string", "integer")

static bool fits(Validation *validation, json_t *schema, json_t *value);

static bool give_up(Validation *validation)
{
    if (!validation->has_given_up)
        error_format(validation->err, ERROR_INVALID, 0,
                     "%.300s is too costly to check against its schema", validation->place.data);
    validation->has_given_up = true;
    return false;
}

static bool spend(Validation *validation, uint64_t steps)
{
    if (validation->has_given_up || steps > validation->steps_left)
        return give_up(validation);
    validation->steps_left -= steps;
    return true;
}

static bool fail(Validation *validation, const char *problem, const char *detail)
{
    if (spend(validation, FAILURE_STEPS))
        error_format(validation->err, ERROR_INVALID, 0, "%.300s %s%s%.300s", validation->place.data,
                     problem, *detail ? " " : "", detail);
    return false;
}

/* With the keyword's argument as the detail. */
static bool violate(const Assertion *a, const char *problem)
{
    AUTO(buffer_free) Buffer text = { 0 };

    json_append(&text, a->argument, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return spend(a->validation, text.size) && fail(a->validation, problem, text.data);
}

static bool is_whole(const json_t *value)
{
    return json_is_integer(value) ||
           (json_is_real(value) && floor(json_real_value(value)) == json_real_value(value));
}

static bool has_type(const json_t *value, const char *name)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",  [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "number", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",  [JSON_NULL] = "null",
    };

    return strcmp(name, "integer") == 0 ? is_whole(value)
                                        : strcmp(name, names[json_typeof(value)]) == 0;
}

/* Wide enough for any integer and any real. */
static long double number_of(const json_t *value)
{
    return json_is_integer(value) ? (long double)json_integer_value(value) : json_real_value(value);
}

/* A copy in which 1.0 is 1. */
static json_t *normalized(json_t *value)
{
    json_t *copy = json_is_array(value)    ? json_array()
                   : json_is_object(value) ? json_object()
                                           : NULL;
    const char *key;
    json_t *member;

    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(copy, normalized(json_array_get(value, i)));
    json_object_foreach (value, key, member)
        json_object_set_new_nocheck(copy, key, normalized(member));
    if (is_whole(value) && fabsl(number_of(value)) <= INT64_MAX)
        return json_integer((json_int_t)number_of(value));
    return copy ? copy : json_incref(value);
}

/* The same text for all values that are equal. */
static char *canonical_text(Validation *validation, json_t *value)
{
    json_auto_t *copy = normalized(value);
    Buffer text = { 0 };

    json_append(&text, copy, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    spend(validation, text.size);
    return buffer_take(&text);
}

static bool are_equal(Validation *validation, json_t *a, json_t *b)
{
    if (!spend(validation, 1 + json_string_length(a) / BYTES_PER_STEP))
        return false;
    if (json_is_string(a) || json_is_string(b))
        return json_equal(a, b);

    AUTO_FREE char *first = canonical_text(validation, a);
    AUTO_FREE char *second = canonical_text(validation, b);
    return strcmp(first, second) == 0;
}

static bool matches(Validation *validation, Bytes pattern, Bytes text)
{
    int found = pattern_search(pattern, text, &validation->steps_left);

    return found < 0 ? give_up(validation) : found;
}

/* A JSON pointer in a URI's fragment. */
static json_t *resolve(json_t *root, const json_t *reference)
{
    Bytes rest = json_to_bytes(reference);
    AUTO(buffer_free) Buffer name = { 0 };
    json_t *found = root;

    if (!bytes_equal(rest, "#") && !bytes_starts_with(rest, "#/"))
        return NULL;
    for (const char *c = rest.data + 1; found && *c == '/';) {
        for (name.size = 0, c++; *c && *c != '/'; c++) {
            char byte = *c;

            if (byte == '~' && (c[1] == '0' || c[1] == '1'))
                byte = *++c == '0' ? '~' : '/';
            else if (byte == '%' && strspn(c + 1, "0123456789abcdefABCDEF") >= 2)
                byte = (char)strtol((char[]){ c[1], c[2], '\0' }, NULL, 16), c += 2;
            buffer_append(&name, (Bytes){ &byte, 1 });
        }
        Bytes step = buffer_bytes(&name);
        found = json_is_array(found) ? json_array_get(found, strtoull(step.data, NULL, 10))
                                     : json_object_get(found, step.size ? step.data : "");
    }
    return json_is_object(found) || json_is_boolean(found) ? found : NULL;
}

/* `key` is NULL for an item. */
static bool part_fits(Validation *validation, json_t *schema, json_t *part, const char *key,
                      size_t index)
{
    Buffer *place = &validation->place;
    size_t size = place->size;

    if (key)
        buffer_printf(place, ".%.100s", key);
    else
        buffer_printf(place, "[%zu]", index);

    bool is_valid = fits(validation, schema, part);
    place->data[place->size = size] = '\0';
    return is_valid;
}

static json_t *sibling(const Assertion *a, const char *keyword)
{
    json_t *argument = json_object_get(a->schema, keyword);

    return json_is_null(argument) ? NULL : argument;
}

/* OpenAPI 3.0 has `nullable` in place of a second type. */
static bool holds_type(const Assertion *a)
{
    bool is_valid =
        (json_is_null(a->value) && json_is_true(sibling(a, "nullable"))) ||
        (json_is_string(a->argument) && has_type(a->value, json_string_value(a->argument)));

    for (size_t i = 0; i < json_array_size(a->argument); i++)
        is_valid |= has_type(a->value, json_string_value(json_array_get(a->argument, i)));
    return is_valid || violate(a, "must be of type");
}

static bool holds_const(const Assertion *a)
{
    return are_equal(a->validation, a->argument, a->value) || violate(a, "must be");
}

static bool holds_enum(const Assertion *a)
{
    for (size_t i = 0; i < json_array_size(a->argument); i++)
        if (are_equal(a->validation, json_array_get(a->argument, i), a->value))
            return true;
    return violate(a, "must be one of");
}

static bool holds_bound(const Assertion *a)
{
    bool is_lower = strstr(a->keyword, "inimum") != NULL;
    bool is_strict = *a->keyword == 'e' ||
                     json_is_true(sibling(a, is_lower ? "exclusiveMinimum" : "exclusiveMaximum"));
    long double margin = (number_of(a->value) - number_of(a->argument)) * (is_lower ? 1 : -1);

    if (json_is_boolean(a->argument) || margin > 0 || (margin == 0 && !is_strict))
        return true;
    if (is_lower)
        return violate(a, is_strict ? "must be more than" : "must be at least");
    return violate(a, is_strict ? "must be less than" : "must be at most");
}

/* In binary, 0.07 is not quite seven times 0.01. */
static bool holds_multiple(const Assertion *a)
{
    long double value = number_of(a->value);
    long double step = number_of(a->argument);
    long double slack =
        is_whole(a->argument) ? 0 : fminl(fabsl(value) * 4 * DBL_EPSILON, step / 100);

    return fabsl(remainderl(value, step)) <= slack || violate(a, "must be a multiple of");
}

static bool holds_size(const Assertion *a)
{
    Bytes text = json_to_bytes(a->value);
    size_t size = json_array_size(a->value) + json_object_size(a->value) +
                  u8_mbsnlen((const uint8_t *)text.data, text.size);

    if (!spend(a->validation, text.size / BYTES_PER_STEP))
        return false;
    if (bytes_starts_with(bytes_of(a->keyword), "min"))
        return size >= number_of(a->argument) || violate(a, "must have a length of at least");
    return size <= number_of(a->argument) || violate(a, "must have a length of at most");
}

static bool holds_pattern(const Assertion *a)
{
    return matches(a->validation, json_to_bytes(a->argument), json_to_bytes(a->value)) ||
           violate(a, "must match");
}

/* A list of schemas is for the first items, and one schema for those that no list has. */
static bool holds_items(const Assertion *a)
{
    bool is_additional = *a->keyword == 'a';
    const json_t *first = sibling(a, is_additional ? "items" : "prefixItems");
    bool is_list = json_is_array(a->argument);

    if (is_additional && !json_is_array(first))
        return true;
    for (size_t i = is_list ? 0 : json_array_size(first); i < json_array_size(a->value); i++) {
        json_t *schema = is_list ? json_array_get(a->argument, i) : a->argument;
        if (!schema)
            break;
        if (!part_fits(a->validation, schema, json_array_get(a->value, i), NULL, i))
            return false;
    }
    return true;
}

static bool holds_contains(const Assertion *a)
{
    const json_t *least = sibling(a, "minContains");
    const json_t *most = sibling(a, "maxContains");
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(a->value); i++)
        count += fits(a->validation, a->argument, json_array_get(a->value, i));
    if (most && count > number_of(most))
        return violate(a, "has too many items that fit");
    return count >= (least ? number_of(least) : 1) || violate(a, "has too few items that fit");
}

static bool holds_unique(const Assertion *a)
{
    json_auto_t *seen = json_object();

    for (size_t i = 0; json_is_true(a->argument) && i < json_array_size(a->value); i++) {
        AUTO_FREE char *text = canonical_text(a->validation, json_array_get(a->value, i));
        if (a->validation->has_given_up || json_object_get(seen, text))
            return fail(a->validation, "repeats the item", text);
        json_object_set_new_nocheck(seen, text, json_true());
    }
    return true;
}

static bool has_members(const Assertion *a, const json_t *names)
{
    for (size_t i = 0; spend(a->validation, 1) && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!json_object_get(a->value, name))
            return fail(a->validation, "needs", name);
    }
    return true;
}

static bool holds_required(const Assertion *a)
{
    return has_members(a, a->argument);
}

static bool holds_dependencies(const Assertion *a)
{
    const char *name;
    json_t *then;

    json_object_foreach (a->argument, name, then)
        if (!spend(a->validation, 1) ||
            (json_object_get(a->value, name) &&
             !(json_is_array(then) ? has_members(a, then) : fits(a->validation, then, a->value))))
            return false;
    return true;
}

static bool member_fits(const Assertion *a, const char *name, json_t *member)
{
    json_t *own = json_object_get(sibling(a, "properties"), name);
    json_t *additional = own ? NULL : sibling(a, "additionalProperties");
    const char *pattern;
    json_t *schema;

    json_object_foreach (sibling(a, "patternProperties"), pattern, schema) {
        if (!matches(a->validation, bytes_of(pattern), bytes_of(name)))
            continue;
        if (!part_fits(a->validation, schema, member, name, 0))
            return false;
        additional = NULL;
    }
    schema = own ? own : additional;
    return !schema || part_fits(a->validation, schema, member, name, 0);
}

/* The first of its three keywords that a schema has does the work of all. */
static bool holds_properties(const Assertion *a)
{
    const char *const *keyword = WORDS("properties", "patternProperties", "additionalProperties");
    const char *name;
    json_t *member;

    while (!sibling(a, *keyword))
        keyword++;
    if (strcmp(*keyword, a->keyword) != 0)
        return true;
    json_object_foreach (a->value, name, member)
        if (!spend(a->validation, 1 + strlen(name) / BYTES_PER_STEP) ||
            !member_fits(a, name, member))
            return false;
    return true;
}

static bool holds_names(const Assertion *a)
{
    const char *name;
    json_t *member;

    json_object_foreach (a->value, name, member) {
        json_auto_t *text = json_string_nocheck(name);
        if (!spend(a->validation, strlen(name) / BYTES_PER_STEP) ||
            !fits(a->validation, a->argument, text))
            return fail(a->validation, "can't have a property named", name);
    }
    return true;
}

static bool holds_all(const Assertion *a)
{
    for (size_t i = 0; i < json_array_size(a->argument); i++)
        if (!fits(a->validation, json_array_get(a->argument, i), a->value))
            return false;
    return true;
}

static bool holds_choice(const Assertion *a)
{
    size_t enough = strcmp(a->keyword, "oneOf") == 0 ? 2 : 1;
    AUTO_FREE char *first_problem = NULL;
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(a->argument) && count < enough; i++) {
        if (fits(a->validation, json_array_get(a->argument, i), a->value))
            count++;
        else if (!first_problem)
            first_problem = alloc_string(a->validation->err->message);
    }
    if (count > 1)
        return fail(a->validation, "fits several forms of a oneOf", "");
    return count || fail(a->validation, "fits none of its forms; for the first,",
                         bytes_of(first_problem).data);
}

static bool holds_not(const Assertion *a)
{
    return !fits(a->validation, a->argument, a->value) || violate(a, "must not fit");
}

static bool holds_if(const Assertion *a)
{
    json_t *branch = sibling(a, fits(a->validation, a->argument, a->value) ? "then" : "else");

    return !branch || fits(a->validation, branch, a->value);
}

static bool holds_reference(const Assertion *a)
{
    return spend(a->validation, json_string_length(a->argument)) &&
           fits(a->validation, resolve(a->validation->root, a->argument), a->value);
}

/* Any other is a note. */
static const Keyword keywords[] = {
    { "type", SHAPE_TYPES, NULL, holds_type },
    { "properties", SHAPE_NAMED_SCHEMAS, "object", holds_properties },
    { "required", SHAPE_NAMES, "object", holds_required },
    { "additionalProperties", SHAPE_SCHEMA, "object", holds_properties },
    { "patternProperties", SHAPE_PATTERN_SCHEMAS, "object", holds_properties },
    { "propertyNames", SHAPE_SCHEMA, "object", holds_names },
    { "minProperties", SHAPE_NUMBER, "object", holds_size },
    { "maxProperties", SHAPE_NUMBER, "object", holds_size },
    { "dependencies", SHAPE_DEPENDENCIES, "object", holds_dependencies },
    { "dependentRequired", SHAPE_DEPENDENCIES, "object", holds_dependencies },
    { "dependentSchemas", SHAPE_DEPENDENCIES, "object", holds_dependencies },
    { "items", SHAPE_SCHEMA_OR_SCHEMAS, "array", holds_items },
    { "prefixItems", SHAPE_SCHEMAS, "array", holds_items },
    { "additionalItems", SHAPE_SCHEMA, "array", holds_items },
    { "minItems", SHAPE_NUMBER, "array", holds_size },
    { "maxItems", SHAPE_NUMBER, "array", holds_size },
    { "uniqueItems", SHAPE_ANY, "array", holds_unique },
    { "contains", SHAPE_SCHEMA, "array", holds_contains },
    { "minContains", SHAPE_NUMBER, NULL, NULL },
    { "maxContains", SHAPE_NUMBER, NULL, NULL },
    { "minLength", SHAPE_NUMBER, "string", holds_size },
    { "maxLength", SHAPE_NUMBER, "string", holds_size },
    { "pattern", SHAPE_PATTERN, "string", holds_pattern },
    { "minimum", SHAPE_NUMBER, "number", holds_bound },
    { "maximum", SHAPE_NUMBER, "number", holds_bound },
    { "exclusiveMinimum", SHAPE_BOUND, "number", holds_bound },
    { "exclusiveMaximum", SHAPE_BOUND, "number", holds_bound },
    { "multipleOf", SHAPE_NUMBER, "number", holds_multiple },
    { "const", SHAPE_ANY, NULL, holds_const },
    { "enum", SHAPE_LIST, NULL, holds_enum },
    { "allOf", SHAPE_SCHEMAS, NULL, holds_all },
    { "anyOf", SHAPE_SCHEMAS, NULL, holds_choice },
    { "oneOf", SHAPE_SCHEMAS, NULL, holds_choice },
    { "not", SHAPE_SCHEMA, NULL, holds_not },
    { "if", SHAPE_SCHEMA, NULL, holds_if },
    { "then", SHAPE_SCHEMA, NULL, NULL },
    { "else", SHAPE_SCHEMA, NULL, NULL },
    { "$ref", SHAPE_REFERENCE, NULL, holds_reference },
    { "$dynamicRef", SHAPE_UNSUPPORTED, NULL, NULL },
    { "$recursiveRef", SHAPE_UNSUPPORTED, NULL, NULL },
    { "unevaluatedItems", SHAPE_UNSUPPORTED, NULL, NULL },
    { "unevaluatedProperties", SHAPE_UNSUPPORTED, NULL, NULL },
};

/* Generators write null for what they leave out. */
static const Keyword *find_keyword(const char *name, const json_t *argument)
{
    for (const Keyword *keyword = keywords; keyword < keywords + ARRAY_SIZE(keywords); keyword++)
        if (strcmp(keyword->name, name) == 0)
            return json_is_null(argument) && keyword->holds != holds_const ? NULL : keyword;
    return NULL;
}

static bool fits(Validation *validation, json_t *schema, json_t *value)
{
    Assertion a = { validation, schema, .value = value };
    bool is_valid = true;

    if (validation->depth == MAX_DEPTH || !spend(validation, 1 + json_object_size(schema)))
        return give_up(validation);
    if (json_is_false(schema))
        return fail(validation, "is not allowed", "");

    validation->depth++;
    json_object_foreach (schema, a.keyword, a.argument) {
        const Keyword *keyword = find_keyword(a.keyword, a.argument);
        if (keyword && keyword->holds && (!keyword->type || has_type(value, keyword->type)) &&
            !(is_valid = keyword->holds(&a)))
            break;
    }
    validation->depth--;
    return is_valid && !validation->has_given_up;
}

int json_schema_validate(const char *place, json_t *schema, json_t *value, uint64_t *steps_left,
                         Error *err)
{
    Validation validation = { schema, *steps_left, .err = err };

    buffer_append(&validation.place, bytes_of(place));

    bool is_valid = fits(&validation, schema, value);
    buffer_free(&validation.place);
    *steps_left = validation.steps_left;
    return is_valid ? 0 : error_return(err);
}

/* The check of a schema itself. */
typedef struct Survey {
    json_t *root;
    json_t *references; /* those that have been followed */
    unsigned depth;
    unsigned inner_ids; /* around this place. Each gives a reference another meaning. */
} Survey;

static int check_schema(const char *place, json_t *schema, void *context, Error *err);

static int check_name(const char *place, json_t *name, void *unused, Error *err)
{
    (void)unused;
    return json_is_string(name) ? 0 : field_refuse(place, "a string", err);
}

static int check_type(const char *place, json_t *name, void *unused, Error *err)
{
    (void)unused;
    return field_choice(place, name, TYPE_NAMES, err) < 0 ? error_return(err) : 0;
}

static int check_members(const char *place, json_t *object, Shape shape, Survey *survey, Error *err)
{
    const char *name;
    json_t *member;

    if (!json_is_object(object))
        return field_refuse(place, "an object", err);
    json_object_foreach (object, name, member) {
        AUTO_FREE char *inner = alloc_printf("%.500s.%.100s", place, name);

        if (shape == SHAPE_PATTERN_SCHEMAS && !pattern_is_valid(bytes_of(name)))
            return field_refuse(inner, "named by a regular expression", err);
        if ((shape == SHAPE_DEPENDENCIES && json_is_array(member)
                 ? field_each(inner, member, check_name, NULL, err)
                 : check_schema(inner, member, survey, err)) < 0)
            return error_return(err);
    }
    return 0;
}

static int check_reference(const char *place, const json_t *reference, Survey *survey, Error *err)
{
    json_t *target = json_is_string(reference) ? resolve(survey->root, reference) : NULL;

    if (!target || survey->inner_ids)
        return field_refuse(place, "a pointer from this schema's root, such as #/$defs/name", err);
    if (json_object_get(survey->references, json_string_value(reference)))
        return 0;
    json_object_set_new(survey->references, json_string_value(reference), json_true());
    return check_schema(place, target, survey, err);
}

static int check_argument(const char *place, json_t *value, Shape shape, Survey *survey, Error *err)
{
    switch (shape) {
    case SHAPE_ANY:
        return 0;
    case SHAPE_NUMBER:
    case SHAPE_BOUND:
        return json_is_number(value) || (shape == SHAPE_BOUND && json_is_boolean(value))
                   ? 0
                   : field_refuse(place, "a number", err);
    case SHAPE_LIST:
        return json_is_array(value) ? 0 : field_refuse(place, "a list", err);
    case SHAPE_NAMES:
        return field_each(place, value, check_name, NULL, err);
    case SHAPE_TYPES:
        return json_is_array(value) ? field_each(place, value, check_type, NULL, err)
                                    : check_type(place, value, NULL, err);
    case SHAPE_PATTERN:
        return json_is_string(value) && pattern_is_valid(json_to_bytes(value))
                   ? 0
                   : field_refuse(place, "a regular expression", err);
    case SHAPE_REFERENCE:
        return check_reference(place, value, survey, err);
    case SHAPE_SCHEMA:
    case SHAPE_SCHEMAS:
    case SHAPE_SCHEMA_OR_SCHEMAS:
        return shape == SHAPE_SCHEMAS || (shape != SHAPE_SCHEMA && json_is_array(value))
                   ? field_each(place, value, check_schema, survey, err)
                   : check_schema(place, value, survey, err);
    case SHAPE_UNSUPPORTED:
        return error_set(err, ERROR_INVALID, "%s is not supported", place);
    default:
        return check_members(place, value, shape, survey, err);
    }
}

static int check_schema(const char *place, json_t *schema, void *context, Error *err)
{
    Survey survey = *(Survey *)context;
    const char *name;
    json_t *argument;

    if (!json_is_object(schema) && !json_is_boolean(schema))
        return field_refuse(place, "a JSON Schema", err);
    if (++survey.depth > MAX_DEPTH)
        return error_set(err, ERROR_INVALID, "%s is nested too deeply", place);
    survey.inner_ids += schema != survey.root && json_text_at(schema, "$id");

    json_object_foreach (schema, name, argument) {
        const Keyword *keyword = find_keyword(name, argument);
        AUTO_FREE char *inner = keyword ? alloc_printf("%.500s.%s", place, name) : NULL;

        if (keyword && check_argument(inner, argument, keyword->shape, &survey, err) < 0)
            return error_return(err);
    }
    return 0;
}

int json_schema_check(const char *place, json_t *schema, Error *err)
{
    json_auto_t *references = json_object();

    return check_schema(place, schema, &(Survey){ schema, .references = references }, err);
}

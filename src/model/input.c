#include "model/input.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "model/limits.h"

bool input_is_file(const Input *input)
{
    return input->kind == INPUT_STORED || input->kind == INPUT_HOST_FILE;
}

static void free_source(Input *input)
{
    if (input->kind == INPUT_INLINE)
        free(input->memory.allocation);
    if (input_is_file(input))
        free(input->file.path);
    if (input->kind == INPUT_URL) {
        free(input->download.url);
        free(input->download.copy_path);
    }
}

void input_set_content(Input *input, Buffer *content)
{
    free_source(input);
    input->kind = INPUT_INLINE;
    input->bytes = content->size;
    input->memory.content = buffer_bytes(content);
    input->memory.allocation = content->data;
    *content = (Buffer){ 0 };
}

void input_set_file(Input *input, InputKind kind, char *path)
{
    free_source(input);
    input->kind = kind;
    input->file.path = path;
    input->file.is_link_free = input->file.is_copied = false;
}

Input input_copy(const Input *input)
{
    Input copy = *input;

    copy.name = alloc_string(input->name);
    copy.alias = alloc_optional(input->alias);
    copy.pin = NULL;
    if (input->kind == INPUT_INLINE)
        copy.memory.allocation = NULL;
    if (input_is_file(input))
        copy.file.path = alloc_optional(input->file.path);
    if (input->kind == INPUT_URL) {
        copy.download.url = alloc_string(input->download.url);
        copy.download.copy_path = alloc_optional(input->download.copy_path);
    }
    return copy;
}

void input_free(Input *input)
{
    free_source(input);
    free(input->name);
    free(input->alias);
    if (input->pin)
        unlink(input->pin);
    free(input->pin);
}

void inputs_free(Input *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        input_free(&inputs[i]);
    free(inputs);
}

/* With the slash lowest, a name sorts right before those that use it as a folder. */
static int compare_inputs(const void *a, const void *b)
{
    const unsigned char *x = (const unsigned char *)((const Input *)a)->name;
    const unsigned char *y = (const unsigned char *)((const Input *)b)->name;

    while (*x && *x == *y) {
        x++;
        y++;
    }
    return (*x == '/' ? 1 : *x) - (*y == '/' ? 1 : *y);
}

void inputs_sort(Input *inputs, size_t count)
{
    if (count > 1)
        qsort(inputs, count, sizeof(Input), compare_inputs);
}

const Input *inputs_find(const Input *inputs, size_t count, const char *name)
{
    Input wanted = { .name = (char *)name };

    return count ? bsearch(&wanted, inputs, count, sizeof(Input), compare_inputs) : NULL;
}

static bool is_web_url(const char *text)
{
    Bytes url = bytes_of(text);

    return (bytes_starts_with_any_case(url, "http://") ||
            bytes_starts_with_any_case(url, "https://")) &&
           url.size <= MAX_URL_BYTES && utf8_is_printable(url);
}

int inputs_check(const Input *inputs, size_t count, Error *err)
{
    if (count > MAX_INPUTS)
        return error_set(err, ERROR_INVALID, "there are more than %d inputs", MAX_INPUTS);
    for (size_t i = 0; i < count; i++) {
        const char *problem = path_name_problem(inputs[i].name);
        if (problem)
            return error_set(err, ERROR_INVALID, "the input name \"%.200s\" %s", inputs[i].name,
                             problem);
        if (inputs[i].kind == INPUT_URL && !is_web_url(inputs[i].download.url))
            return error_set(
                err, ERROR_INVALID,
                "the url of the input \"%.200s\" must be http or https, and at most %d bytes",
                inputs[i].name, MAX_URL_BYTES);
    }

    for (size_t i = 1; i < count; i++) {
        const char *name = inputs[i - 1].name;
        if (strcmp(inputs[i].name, name) == 0)
            return error_set(err, ERROR_INVALID, "the input name \"%.200s\" is given twice", name);
        if (path_is_within(inputs[i].name, name))
            return error_set(err, ERROR_INVALID,
                             "the input name \"%.200s\" is both a file and a folder", name);
    }
    return 0;
}

const char *input_path(const Input *input)
{
    if (input->kind == INPUT_URL)
        return input->download.copy_path;
    return input_is_file(input) ? input->file.path : NULL;
}

int input_open(const Input *input)
{
    return input_is_file(input) && input->file.is_link_free
               ? file_open_plain(input_path(input))
               : open(input_path(input), O_RDONLY | O_CLOEXEC);
}

int input_open_or_explain(const Input *input, Error *err)
{
    int fd = input_open(input);

    if (fd >= 0)
        return fd;
    return errno == ENOENT ? error_set(err, ERROR_INPUT,
                                       "find the input %s, which has been removed", input->name)
                           : error_errno(err, "read the input %s", input->name);
}

bool input_may_be_mounted(const Input *input, uint64_t min_bytes)
{
    return input_is_file(input) && !input->file.is_copied && input->bytes >= min_bytes;
}

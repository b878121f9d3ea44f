#include "cluster/worker/job_inputs.h"

static int fetch_parcel(const Larder *larder, size_t index, const Parcel *parcel,
                        Cached **ret_cached, Error *err)
{
    const Workshop *workshop = larder->workshop;
    AUTO(letter_free) Letter letter = letter_new(LETTER_WANT);
    AUTO_CLOSE int fd = -1;
    Id file;

    wire_value(&letter.wire, index, WIRE_LARGE);
    cache_make_room(workshop->cache, parcel->bytes);
    if (workshop->sink.create(workshop->sink.context, &file, &fd, err) < 0)
        return error_return(err);
    if (letter_send(larder->line, &letter, err) < 0 ||
        transfer_receive(larder->line, parcel, fd, err) < 0) {
        workshop->sink.discard(workshop->sink.context, &file);
        return error_return(err);
    }
    *ret_cached = cache_add(workshop->cache, larder->spec->tenant, parcel, &file);
    return 0;
}

static int stock_input(const Larder *larder, size_t index, Portion *portion, Error *err)
{
    const Workshop *workshop = larder->workshop;
    const FileSink *sink = &workshop->sink;
    Input *input = &larder->spec->inputs[index];
    Parcel parcel = { input->bytes, input->sha256 };

    if (input->kind == INPUT_URL &&
        (input->download.is_wanted_back || spec_is_step(larder->spec))) {
        if (sink->create(sink->context, &input->file_id, NULL, err) < 0)
            return error_return(err);
        input->download.copy_path = sink->path(sink->context, &input->file_id);
    }
    if (input->kind != INPUT_STORED)
        return 0;

    portion->cached = cache_find(workshop->cache, larder->spec->tenant, &parcel);
    if (!portion->cached && fetch_parcel(larder, index, &parcel, &portion->cached, err) < 0)
        return err->kind == ERROR_FAILED
                   ? error_wrap(err, "bring the input %s to the worker", input->name)
                   : error_return(err);
    input->file.path = cache_path(workshop->cache, portion->cached);
    return 0;
}

int larder_stock(Larder *larder, Error *err)
{
    for (size_t i = 0; i < larder->spec->input_count; i++)
        if (stock_input(larder, i, ARRAY_PUSH(larder->portions, larder->count), err) < 0)
            return error_return(err);
    return 0;
}

/* Once to list it in the letter, and once more, with no letter, to send it. */
static int return_copy(const Larder *larder, size_t index, Letter *letter, Error *err)
{
    const Input *input = &larder->spec->inputs[index];
    Parcel *parcel = &larder->portions[index].fetched;
    AUTO_CLOSE int fd = -1;

    if (input->kind != INPUT_URL || !input->download.is_wanted_back)
        return 0;
    if ((fd = input_open(input)) < 0)
        return error_errno(err, "read what was fetched");
    if (!letter)
        return transfer_send(larder->line, parcel, fd, bytes_of(""), CANCEL_NEVER, err);
    if (parcel_of_file(fd, parcel) < 0)
        return error_errno(err, "read what was fetched");
    carry_parcel(&letter->wire, parcel, WIRE_LARGE);
    return 0;
}

int larder_report(const Larder *larder, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_STAGED);

    for (size_t i = 0; i < larder->count; i++)
        if (return_copy(larder, i, &letter, err) < 0)
            return error_return(err);
    letter_post(larder->line, &letter);
    for (size_t i = 0; i < larder->count; i++)
        if (return_copy(larder, i, NULL, err) < 0)
            return error_return(err);
    return 0;
}

void larder_free(Larder *larder)
{
    for (size_t i = 0; i < larder->count; i++) {
        const Portion *portion = &larder->portions[i];
        const Id *fetched = &larder->spec->inputs[i].file_id;

        if (portion->cached)
            cache_unpin(larder->workshop->cache, portion->cached);
        if (*fetched->text)
            larder->workshop->sink.discard(larder->workshop->sink.context, fetched);
    }
    free(larder->portions);
    *larder = (Larder){ 0 };
}

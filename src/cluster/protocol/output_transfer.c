#include "cluster/protocol/output_transfer.h"

#include <string.h>

#include "artifact/displays.h"
#include "base/file.h"

enum {
    MAX_HOLDINGS = 1 << 20,
    SECOND_NS = 1000000000,
};

static void carry_file(Wire *wire, StoredFile *file, uint64_t max_bytes)
{
    Parcel parcel = { file->bytes, file->sha256 };

    wire_text(wire, &file->name);
    carry_parcel(wire, &parcel, max_bytes);
    if (!wire->is_reading)
        return;
    file->media_type = alloc_string("");
    file->bytes = parcel.bytes;
    file->sha256 = parcel.sha256;
}

static void carry_holding(Wire *wire, Holding *holding)
{
    wire_text(wire, &holding->path);
    WIRE_NUMBER(wire, holding->bytes, INT64_MAX);
    WIRE_NUMBER(wire, holding->changed.tv_sec, UINT64_MAX);
    WIRE_NUMBER(wire, holding->changed.tv_nsec, SECOND_NS);
    if (wire_value(wire, holding->artifact.name != NULL, 1))
        carry_file(wire, &holding->artifact, WIRE_LARGE);
}

static void carry_holdings(Wire *wire, Holdings *holdings)
{
    for (size_t i = 0; wire_next(wire, i, holdings->count, MAX_HOLDINGS); i++)
        carry_holding(wire, WIRE_ITEM(wire, holdings->items, holdings->count, i));
    if (wire->is_reading)
        holdings_close(holdings);
}

void carry_gleaning(Wire *wire, Gleaning *gleaning)
{
    wire_list(wire, &gleaning->policy.allowed_kinds);
    wire_list(wire, &gleaning->policy.forbidden_types);
    carry_holdings(wire, &gleaning->before);
}

/* Checks read the stored file. If the caller has deleted that, it must come again. */
void gleaning_write(Wire *wire, const Collection *collection)
{
    Gleaning gleaning = { .policy = *collection->policy };
    Holdings *before = &gleaning.before;

    for (size_t i = 0; collection->before && i < collection->before->count; i++) {
        Holding *held = ARRAY_PUSH(before->items, before->count);

        *held = collection->before->items[i];
        if (held->artifact.name && collection->spec->is_checked &&
            !file_sink_has(collection->sink, &held->artifact.id))
            held->artifact.name = NULL;
    }
    carry_gleaning(wire, &gleaning);
    free(before->items);
}

void gleaning_free(Gleaning *gleaning)
{
    strlist_free(&gleaning->policy.allowed_kinds);
    strlist_free(&gleaning->policy.forbidden_types);
    holdings_free(&gleaning->before);
}

static void carry_files(Wire *wire, StoredFiles *files, size_t most, const Limits *limits)
{
    uint64_t room = limits->sandbox.disk_bytes;

    for (size_t i = 0; wire_next(wire, i, files->count, most); i++) {
        StoredFile *file = WIRE_ITEM(wire, files->items, files->count, i);
        carry_file(wire, file, room < limits->artifact_bytes ? room : limits->artifact_bytes);
        room -= file->bytes;
    }
}

/* A reader's reasons are the harvest's own. */
static void carry_rejections(Wire *wire, Harvest *harvest)
{
    for (size_t i = 0; wire_next(wire, i, harvest->rejected_count, MAX_LISTED_REJECTIONS); i++) {
        RejectedFile *file = WIRE_ITEM(wire, harvest->rejected, harvest->rejected_count, i);
        char *reason = (char *)file->rejection.reason;

        wire_label(wire, &file->name);
        WIRE_NUMBER(wire, file->rejection.code, REJECT_COUNT - 1);
        wire_require(wire, file->rejection.code != REJECT_NOTHING);
        wire_label(wire, &reason);
        if (wire->is_reading) {
            strlist_adopt(&harvest->reasons, reason);
            file->rejection.reason = reason;
        }
    }
    WIRE_NUMBER(wire, harvest->rejected_total, WIRE_LARGE);
    wire_require(wire, harvest->rejected_total >= harvest->rejected_count &&
                           (harvest->rejected_count || !harvest->rejected_total));
}

static void carry_texts(Wire *wire, Harvest *harvest, uint64_t room)
{
    WIRE_FLAG(wire, harvest->has_value);
    wire_buffer(wire, &harvest->value, room);
    wire_buffer(wire, &harvest->traceback, room -= harvest->value.size);
    room -= harvest->traceback.size;

    for (size_t i = 0; wire_next(wire, i, harvest->text_count, MAX_TEXTS); i++) {
        TextDisplay *display = WIRE_ITEM(wire, harvest->texts, harvest->text_count, i);
        char *media_type = (char *)display->media_type;

        wire_label(wire, &media_type);
        wire_buffer(wire, &display->text, room);
        WIRE_NUMBER(wire, display->images_before, WIRE_LARGE);
        room -= display->text.size;
        if (wire->is_reading) {
            strlist_adopt(&harvest->reasons, media_type);
            display->media_type = media_type;
        }
    }
    WIRE_NUMBER(wire, harvest->value_display, WIRE_LARGE);
}

void carry_harvest(Wire *wire, Harvest *harvest, const Limits *limits)
{
    carry_files(wire, &harvest->artifacts, limits->artifacts, limits);
    carry_files(wire, &harvest->displays, MAX_DISPLAYS, limits);
    carry_rejections(wire, harvest);
    wire_labels(wire, &harvest->strays, MAX_STRAYS);
    carry_texts(wire, harvest, limits->sandbox.output_bytes);
    carry_holdings(wire, &harvest->holdings);
}

static int send_files(Line *line, const FileSink *sink, const StoredFiles *files, Error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const StoredFile *file = &files->items[i];
        AUTO_CLOSE int fd = file_sink_open(sink, &file->id);

        if (fd < 0)
            return error_errno(err, "open the stored file");
        if (transfer_send(line, &(Parcel){ file->bytes, file->sha256 }, fd, bytes_of(""),
                          CANCEL_NEVER, err) < 0)
            return error_return(err);
    }
    return 0;
}

int delivery_send(Line *line, const FileSink *sink, Harvest *harvest, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_HARVEST);
    Limits none = limits_unset();

    carry_harvest(&letter.wire, harvest, &none);
    if (letter_send(line, &letter, err) < 0 || send_files(line, sink, &harvest->artifacts, err) < 0)
        return error_return(err);
    return send_files(line, sink, &harvest->displays, err);
}

static int take_files(Line *line, const char *temp_folder, const StoredFiles *listed,
                      bool are_displays, const Collection *collection, Harvest *harvest, Error *err)
{
    for (size_t i = 0; i < listed->count; i++) {
        const StoredFile *file = &listed->items[i];
        AUTO_CLOSE int fd = file_create_nameless(temp_folder);

        if (fd < 0)
            return error_errno(err, "make a file in the state folder");
        if (transfer_receive(line, &(Parcel){ file->bytes, file->sha256 }, fd, err) < 0 ||
            collect_copy(fd, file->name, are_displays, collection, harvest, err) < 0)
            return error_wrap(err, "take a file from the worker");
    }
    return 0;
}

static bool is_same(const StoredFile *a, const StoredFile *b)
{
    return a->name && strcmp(a->name, b->name) == 0 && strcmp(a->sha256.text, b->sha256.text) == 0;
}

/* It is one that has just been taken, or the one that was there before, or it was rejected here. */
static void identify(Holding *holding, const StoredFiles *taken, const Holdings *before)
{
    AUTO(stored_file_free) StoredFile claimed = holding->artifact;
    const Holding *old = holdings_find(before, holding->path);
    const StoredFile *found = old && is_same(&old->artifact, &claimed) ? &old->artifact : NULL;

    for (size_t i = 0; i < taken->count; i++)
        found = is_same(&taken->items[i], &claimed) ? &taken->items[i] : found;
    holding->artifact = (StoredFile){ 0 };
    if (found)
        holding_set_artifact(holding, found);
}

/* What only a step may have. */
static void check_step(Wire *wire, const Collection *collection, Harvest *harvest)
{
    wire_require(wire, collection->before ||
                           !(harvest->holdings.count || harvest->text_count || harvest->has_value));
    for (size_t i = 0; i < harvest->text_count; i++) {
        TextDisplay *display = &harvest->texts[i];
        display->media_type =
            displays_accept(collection->policy, display->media_type, buffer_bytes(&display->text));
        wire_require(wire, display->media_type != NULL);
    }
}

int delivery_receive(Line *line, Letter *letter, const char *temp_folder,
                     const Collection *collection, Harvest *harvest, Error *err)
{
    carry_harvest(&letter->wire, harvest, &collection->spec->limits);
    check_step(&letter->wire, collection, harvest);

    AUTO(stored_files_free) StoredFiles artifacts = harvest->artifacts;
    AUTO(stored_files_free) StoredFiles displays = harvest->displays;
    harvest->artifacts = harvest->displays = (StoredFiles){ 0 };
    if (letter_check(letter, LETTER_HARVEST, err) < 0 ||
        take_files(line, temp_folder, &artifacts, false, collection, harvest, err) < 0 ||
        take_files(line, temp_folder, &displays, true, collection, harvest, err) < 0)
        return error_return(err);

    for (size_t i = 0; i < harvest->holdings.count; i++)
        if (harvest->holdings.items[i].artifact.name)
            identify(&harvest->holdings.items[i], &harvest->artifacts, collection->before);
    if (harvest->value_display > harvest->displays.count + harvest->text_count)
        harvest->value_display = 0;
    return 0;
}

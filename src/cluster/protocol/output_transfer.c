#include "cluster/protocol/output_transfer.h"

#include <string.h>
#include <sys/param.h>

#include "artifact/displays.h"
#include "base/file.h"

enum {
    MAX_SNAPSHOT_FILES = 1 << 20,
    SECOND_NS = 1000000000,
};

static void codec_file(Codec *codec, StoredFile *file, uint64_t max_bytes)
{
    BlobRef blob = { file->bytes, file->sha256 };

    codec_text(codec, &file->name);
    codec_blob(codec, &blob, max_bytes);
    if (!codec->is_reading)
        return;
    file->media_type = alloc_string("");
    file->bytes = blob.bytes;
    file->sha256 = blob.sha256;
}

static void codec_file_entry(Codec *codec, FileEntry *entry)
{
    codec_text(codec, &entry->path);
    CODEC_NUMBER(codec, entry->bytes, INT64_MAX);
    CODEC_NUMBER(codec, entry->changed.tv_sec, UINT64_MAX);
    CODEC_NUMBER(codec, entry->changed.tv_nsec, SECOND_NS);
    CODEC_NUMBER(codec, entry->version, UINT64_MAX);
    CODEC_FLAG(codec, entry->has_failed_scan);
    if (codec_value(codec, entry->artifact.name != NULL, 1))
        codec_file(codec, &entry->artifact, CODEC_LARGE);
}

static void codec_snapshot(Codec *codec, WorkspaceSnapshot *snapshot)
{
    for (size_t i = 0; codec_next(codec, i, snapshot->count, MAX_SNAPSHOT_FILES); i++)
        codec_file_entry(codec, CODEC_ITEM(codec, snapshot->items, snapshot->count, i));
    if (codec->is_reading)
        snapshot_close(snapshot);
}

void codec_collect_request(Codec *codec, CollectRequest *request)
{
    codec_list(codec, &request->policy.allowed_kinds);
    codec_list(codec, &request->policy.forbidden_types);
    codec_snapshot(codec, &request->before);
}

/* Checks read the stored file. If the caller has deleted that, it must come again. */
void collect_request_write(Codec *codec, const Collection *collection)
{
    CollectRequest request = { .policy = *collection->policy };
    WorkspaceSnapshot *before = &request.before;

    for (size_t i = 0; collection->before && i < collection->before->count; i++) {
        FileEntry *entry = ARRAY_PUSH(before->items, before->count);

        *entry = collection->before->items[i];
        if (entry->artifact.name && collection->spec->is_checked &&
            !file_sink_has(collection->sink, &entry->artifact.id))
            entry->artifact.name = NULL;
    }
    codec_collect_request(codec, &request);
    free(before->items);
}

void collect_request_free(CollectRequest *request)
{
    strlist_free(&request->policy.allowed_kinds);
    strlist_free(&request->policy.forbidden_types);
    snapshot_free(&request->before);
}

static void codec_files(Codec *codec, StoredFiles *files, size_t most, const Limits *limits)
{
    uint64_t room = limits->sandbox.disk_bytes;

    for (size_t i = 0; codec_next(codec, i, files->count, most); i++) {
        StoredFile *file = CODEC_ITEM(codec, files->items, files->count, i);
        codec_file(codec, file, MIN(room, limits->artifact_bytes));
        room -= file->bytes;
    }
}

/* A reader's reasons belong to `outputs`. */
static void codec_rejections(Codec *codec, Outputs *outputs)
{
    for (size_t i = 0; codec_next(codec, i, outputs->rejected_count, MAX_LISTED_REJECTIONS); i++) {
        RejectedFile *file = CODEC_ITEM(codec, outputs->rejected, outputs->rejected_count, i);
        char *reason = (char *)file->rejection.reason;

        codec_label(codec, &file->name);
        CODEC_NUMBER(codec, file->rejection.code, REJECT_COUNT - 1);
        codec_require(codec, file->rejection.code != REJECT_NOTHING);
        codec_label(codec, &reason);
        if (codec->is_reading) {
            strlist_adopt(&outputs->reasons, reason);
            file->rejection.reason = reason;
        }
    }
    CODEC_NUMBER(codec, outputs->rejected_total, CODEC_LARGE);
    codec_require(codec, outputs->rejected_total >= outputs->rejected_count &&
                             (outputs->rejected_count || !outputs->rejected_total));
}

/* A reader's belongs to `outputs`, until check_claims() puts the constant in its place. */
static void codec_media_type(Codec *codec, Outputs *outputs, const char **media_type)
{
    char *label = (char *)*media_type;

    codec_label(codec, &label);
    if (codec->is_reading) {
        strlist_adopt(&outputs->reasons, label);
        *media_type = label;
    }
}

static void codec_further_forms(Codec *codec, Outputs *outputs, uint64_t room)
{
    for (size_t i = 0; codec_next(codec, i, outputs->form_count, MAX_FURTHER_FORMS); i++) {
        FurtherForm *form = CODEC_ITEM(codec, outputs->forms, outputs->form_count, i);

        codec_media_type(codec, outputs, &form->media_type);
        codec_buffer(codec, &form->text, room);
        CODEC_NUMBER(codec, form->display, CODEC_LARGE);
        room -= form->text.size;
    }
    CODEC_NUMBER(codec, outputs->images_found, CODEC_LARGE);
}

static void codec_texts(Codec *codec, Outputs *outputs, uint64_t room)
{
    CODEC_FLAG(codec, outputs->has_value);
    codec_buffer(codec, &outputs->value, room);
    codec_buffer(codec, &outputs->traceback, room -= outputs->value.size);
    codec_buffer(codec, &outputs->error_message, room -= outputs->traceback.size);
    room -= outputs->error_message.size;

    for (size_t i = 0; codec_next(codec, i, outputs->text_count, MAX_TEXTS); i++) {
        TextDisplay *display = CODEC_ITEM(codec, outputs->texts, outputs->text_count, i);

        codec_media_type(codec, outputs, &display->media_type);
        codec_buffer(codec, &display->text, room);
        CODEC_NUMBER(codec, display->images_before, CODEC_LARGE);
        room -= display->text.size;
    }
    CODEC_NUMBER(codec, outputs->value_display, CODEC_LARGE);
    codec_further_forms(codec, outputs, room);
}

void codec_outputs(Codec *codec, Outputs *outputs, const Limits *limits)
{
    codec_files(codec, &outputs->artifacts, limits->artifacts, limits);
    codec_files(codec, &outputs->displays, MAX_DISPLAYS, limits);
    codec_rejections(codec, outputs);
    codec_labels(codec, &outputs->uncollected, MAX_UNCOLLECTED);
    codec_labels(codec, &outputs->removed_inputs, MAX_INPUTS);
    codec_texts(codec, outputs, limits->sandbox.output_bytes);
    codec_snapshot(codec, &outputs->snapshot);
}

static int send_files(Channel *channel, const FileSink *sink, const StoredFiles *files, Error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const StoredFile *file = &files->items[i];
        AUTO_CLOSE int fd = file_sink_open(sink, &file->id);

        if (fd < 0)
            return error_errno(err, "open the stored file");
        if (blob_send(channel, &(BlobRef){ file->bytes, file->sha256 }, fd, bytes_of(""),
                      CANCEL_NEVER, err) < 0)
            return error_return(err);
    }
    return 0;
}

int outputs_send(Channel *channel, const FileSink *sink, Outputs *outputs, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_OUTPUTS);
    Limits none = limits_unset();

    codec_outputs(&rpc.codec, outputs, &none);
    if (rpc_send(channel, &rpc, err) < 0 || send_files(channel, sink, &outputs->artifacts, err) < 0)
        return error_return(err);
    return send_files(channel, sink, &outputs->displays, err);
}

static int receive_files(Channel *channel, const char *temp_folder, const StoredFiles *listed,
                         bool are_displays, const Collection *collection, Outputs *outputs,
                         Error *err)
{
    for (size_t i = 0; i < listed->count; i++) {
        const StoredFile *file = &listed->items[i];
        AUTO_CLOSE int fd = file_create_nameless(temp_folder);

        if (fd < 0)
            return error_errno(err, "make a file in the state folder");
        if (blob_receive(channel, &(BlobRef){ file->bytes, file->sha256 }, fd, err) < 0 ||
            collect_copy(fd, file->name, are_displays, collection, outputs, err) < 0)
            return error_wrap(err, "take a file from the worker");
    }
    return 0;
}

static bool is_same(const StoredFile *a, const StoredFile *b)
{
    return a->name && strcmp(a->name, b->name) == 0 && strcmp(a->sha256.text, b->sha256.text) == 0;
}

/* Its artifact has just been received, or was there before, or was rejected here. */
static void identify(FileEntry *entry, const StoredFiles *taken, const WorkspaceSnapshot *before)
{
    AUTO(stored_file_free) StoredFile claimed = entry->artifact;
    const FileEntry *old = snapshot_find(before, entry->path);
    const StoredFile *found = old && is_same(&old->artifact, &claimed) ? &old->artifact : NULL;

    for (size_t i = 0; i < taken->count; i++)
        found = is_same(&taken->items[i], &claimed) ? &taken->items[i] : found;
    entry->artifact = (StoredFile){ 0 };
    if (found)
        file_entry_set_artifact(entry, found);
}

/* Only a step may have a snapshot or a value, and only one with a scope further forms. */
static void check_claims(Codec *codec, const Collection *collection, Outputs *outputs)
{
    codec_require(codec, collection->before || !(outputs->snapshot.count || outputs->has_value));
    for (size_t i = 0; i < outputs->text_count; i++) {
        TextDisplay *display = &outputs->texts[i];
        display->media_type = displays_accept(collection->policy, display->media_type,
                                              buffer_bytes(&display->text), false);
        codec_require(codec, display->media_type != NULL);
    }
    for (size_t i = 0; i < outputs->form_count; i++) {
        FurtherForm *form = &outputs->forms[i];
        form->media_type =
            displays_accept(collection->policy, form->media_type, buffer_bytes(&form->text), true);
        codec_require(codec, form->media_type && collection->spec->scope.name);
    }
}

int outputs_receive(Channel *channel, RpcMessage *rpc, const char *temp_folder,
                    const Collection *collection, Outputs *outputs, Error *err)
{
    codec_outputs(&rpc->codec, outputs, &collection->spec->limits);
    check_claims(&rpc->codec, collection, outputs);

    AUTO(stored_files_free) StoredFiles artifacts = outputs->artifacts;
    AUTO(stored_files_free) StoredFiles displays = outputs->displays;
    outputs->artifacts = outputs->displays = (StoredFiles){ 0 };
    if (rpc_check(rpc, RPC_OUTPUTS, err) < 0 ||
        receive_files(channel, temp_folder, &artifacts, false, collection, outputs, err) < 0 ||
        receive_files(channel, temp_folder, &displays, true, collection, outputs, err) < 0)
        return error_return(err);

    for (size_t i = 0; i < outputs->snapshot.count; i++)
        if (outputs->snapshot.items[i].artifact.name)
            identify(&outputs->snapshot.items[i], &outputs->artifacts, collection->before);
    if (outputs->value_display > outputs->displays.count + outputs->text_count)
        outputs->value_display = 0;
    return 0;
}

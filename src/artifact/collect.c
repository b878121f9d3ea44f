#include "artifact/collect.h"

#include <fcntl.h>
#include <string.h>

#include "artifact/scan.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/layout.h"

enum { CHUNK_BYTES = 65536 };

typedef enum Zone {
    ZONE_OUTPUT,
    ZONE_FLAT,        /* the working directory, when it is collected too */
    ZONE_UNCOLLECTED, /* the working directory, when it is not */
    ZONE_DISPLAYS,
} Zone;

typedef struct Walk {
    const Collection *collection;
    Outputs *outputs;
    Zone zone;
    uid_t run_uid;
    FileVersions *versions;
    uint64_t total_bytes;
    bool was_reported;    /* an earlier step's result has the current file */
    bool has_failed_scan; /* the current file */
    bool *has_copy;       /* for each input, if the run edits them and the walk is in output/ */
} Walk;

typedef struct Entry {
    int folder_fd;
    const char *base; /* if NULL, folder_fd is the file itself */
    const char *name; /* as the caller will see it */
    struct stat st;
} Entry;

static int walk_folder(Walk *walk, int folder_fd, const char *prefix, Error *err);

static int reject(Walk *walk, const char *name, Rejection rejection)
{
    if (walk->zone != ZONE_UNCOLLECTED && !walk->was_reported)
        outputs_reject(walk->outputs, name, rejection);
    return 0;
}

/* The program may have taken its own rights away, and those are all that a plain user has. */
static int open_entry(const Entry *entry, Error *err)
{
    mode_t needed = S_ISDIR(entry->st.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

    if (entry->base && (entry->st.st_mode & needed) != needed &&
        fchmodat(entry->folder_fd, entry->base, needed, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(err, "make %s readable", entry->name);

    int fd = entry->base ? openat(entry->folder_fd, entry->base,
                                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                         : fcntl(entry->folder_fd, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? error_errno(err, "open %s", entry->name) : fd;
}

/* Scans, hashes and copies in one pass, and stops at a rejection. */
static int copy_scanned(const ScanPolicy *policy, int from_fd, int to_fd, StoredFile *file,
                        Scan *scan)
{
    char chunk[CHUNK_BYTES];
    Sha256Stream hash;
    ssize_t got = read(from_fd, chunk, sizeof(chunk));

    if (got < 0)
        return -1;
    scan_begin(scan, policy, file->name, (Bytes){ chunk, (size_t)got });
    sha256_begin(&hash);
    for (uint64_t left = file->bytes; left && got > 0 && scan->rejection.code == REJECT_NOTHING;) {
        Bytes bytes = bytes_head((Bytes){ chunk, (size_t)got }, left);
        left -= bytes.size;
        scan_add(scan, bytes);
        sha256_add(&hash, bytes);
        got = file_write_fd(to_fd, bytes) < 0 ? -1 : read(from_fd, chunk, sizeof(chunk));
    }
    file->sha256 = sha256_end(&hash);
    return got < 0 ? -1 : 0;
}

static bool collide(const char *name, const char *other)
{
    return other && (path_is_within(other, name) || path_is_within(name, other));
}

static bool is_taken_by_new(const Outputs *outputs, const char *name)
{
    for (size_t i = 0; i < outputs->artifacts.count; i++)
        if (collide(name, outputs->artifacts.items[i].name))
            return true;
    return false;
}

static bool is_taken(const Outputs *outputs, const char *name)
{
    for (size_t i = 0; i < outputs->snapshot.count; i++)
        if (collide(name, outputs->snapshot.items[i].artifact.name))
            return true;
    return is_taken_by_new(outputs, name);
}

/* A file in the working directory gives way to one of the same name in output/. */
static char *unique_name(const Walk *walk, const char *name)
{
    if (walk->zone == ZONE_DISPLAYS)
        return alloc_printf("figure-%zu.%s", walk->outputs->artifacts.count + 1,
                            strcmp(path_extension(name), "jpg") == 0 ? "jpg" : "png");

    char *unique = alloc_string(name);
    for (int tries = 1; walk->zone == ZONE_FLAT && is_taken(walk->outputs, unique); tries++) {
        free(unique);
        unique = tries == 1 ? alloc_printf("workspace/%s", name)
                            : alloc_printf("workspace-%d/%s", tries, name);
    }
    return unique;
}

static int store_file(Walk *walk, const Entry *entry, Error *err)
{
    AUTO(stored_file_free)
    StoredFile file = { .name = unique_name(walk, entry->name),
                        .bytes = (uint64_t)entry->st.st_size };
    const FileSink *sink = walk->collection->sink;
    StoredFiles *artifacts = &walk->outputs->artifacts;
    ScanPolicy policy = *walk->collection->policy;
    AUTO_CLOSE int to_fd = -1;
    Scan scan;

    policy.accepts_source = walk->collection->spec->accepts_source;

    AUTO_CLOSE int from_fd = open_entry(entry, err);
    if (from_fd < 0 || sink->create(sink->context, &file.id, &to_fd, err) < 0)
        return error_return(err);

    int status = copy_scanned(&policy, from_fd, to_fd, &file, &scan) < 0
                     ? error_errno(err, "copy %s to the state folder", entry->name)
                     : 0;
    walk->has_failed_scan = status == 0 && scan.rejection.code != REJECT_NOTHING;
    if (status < 0 || walk->has_failed_scan) {
        sink->discard(sink->context, &file.id);
        return status < 0 ? status : reject(walk, entry->name, scan.rejection);
    }

    file.media_type = alloc_string(scan.media_type);
    *ARRAY_PUSH(artifacts->items, artifacts->count) = file;
    file = (StoredFile){ 0 };
    return 0;
}

static int take_file(Walk *walk, const Entry *entry, Error *err)
{
    const Collection *collection = walk->collection;
    const Limits *limits = &collection->spec->limits;
    uint64_t bytes = (uint64_t)entry->st.st_size;

    if (walk->zone == ZONE_UNCOLLECTED) {
        if (!walk->was_reported && walk->outputs->uncollected.count < MAX_UNCOLLECTED)
            strlist_add(&walk->outputs->uncollected, entry->name);
        return 0;
    }
    if (bytes > limits->artifact_bytes)
        return reject(walk, entry->name, (Rejection){ REJECT_TOO_LARGE, "over artifact_bytes" });
    if (walk->outputs->artifacts.count >=
        (walk->zone == ZONE_DISPLAYS ? MAX_DISPLAYS : limits->artifacts))
        return reject(walk, entry->name,
                      (Rejection){ REJECT_TOO_MANY, "past the artifacts limit" });

    /* Holes and hard links are free in the sandbox. A file that is then rejected was read too. */
    if (bytes > limits->sandbox.disk_bytes - walk->total_bytes)
        return reject(walk, entry->name,
                      (Rejection){ REJECT_TOO_LARGE, "with the others, over disk_bytes" });
    if (collection->reservation &&
        !collection->sink->reserve(collection->sink->context, collection->reservation, bytes))
        return reject(walk, entry->name,
                      (Rejection){ REJECT_TOO_LARGE, "over the tenant's storage quota" });
    walk->total_bytes += bytes;
    return store_file(walk, entry, err);
}

/* Whether what an earlier step made of the file stands, provided that its content is the same. */
static bool may_keep(const Walk *walk, const FileEntry *before, const FileEntry *now)
{
    const Collection *collection = walk->collection;
    const StoredFile *artifact = &before->artifact;

    if (before->bytes != now->bytes ||
        now->bytes > collection->spec->limits.sandbox.disk_bytes - walk->total_bytes)
        return false;
    if (!artifact->name)
        return before->has_failed_scan && !collection->spec->accepts_source;

    /* A new file in output/ may have taken its name. */
    if (walk->zone == ZONE_FLAT && is_taken_by_new(walk->outputs, artifact->name))
        return false;

    /* Checks read the stored file, which the caller may have deleted. */
    return !collection->spec->is_checked || file_sink_has(collection->sink, &artifact->id);
}

static bool has_hash(const Entry *entry, Sha256 wanted)
{
    AUTO_CLOSE int fd = open_entry(entry, &(Error){ 0 });
    Sha256 hash;

    return fd >= 0 && sha256_of_file(fd, &hash) == 0 && strcmp(hash.text, wanted.text) == 0;
}

static bool has_same_content(const Entry *entry, const FileEntry *before, const FileEntry *now)
{
    return (now->version && now->version == before->version) ||
           (before->artifact.name && has_hash(entry, before->artifact.sha256));
}

static int take_unless_input(Walk *walk, const Entry *entry, Error *err)
{
    const ExecSpec *spec = walk->collection->spec;
    const Input *input =
        walk->has_copy ? inputs_find(spec->inputs, spec->input_count, entry->name) : NULL;

    if (!input)
        return take_file(walk, entry, err);
    walk->has_copy[input - spec->inputs] = true;
    if (input->bytes == (uint64_t)entry->st.st_size &&
        has_hash(entry,
                 input->kind == INPUT_INLINE ? sha256_of(input->memory.content) : input->sha256))
        return 0;
    return take_file(walk, entry, err);
}

/* Returns what the last step left at this place, if anything. */
static const FileEntry *add_to_snapshot(Walk *walk, const Entry *entry)
{
    AUTO_FREE char *path =
        alloc_printf("%s%s", walk->zone == ZONE_OUTPUT ? "output/" : "", entry->name);
    const FileEntry *before = snapshot_find(walk->collection->before, path);
    const FileEntry *now = snapshot_add(&walk->outputs->snapshot, path, &entry->st);

    walk->was_reported = before && !before->artifact.name && before->bytes == now->bytes &&
                         before->changed.tv_sec == now->changed.tv_sec &&
                         before->changed.tv_nsec == now->changed.tv_nsec;
    return before;
}

static int take_if_changed(Walk *walk, const Entry *entry, const FileEntry *before, FileEntry *now,
                           Error *err)
{
    const StoredFiles *artifacts = &walk->outputs->artifacts;
    size_t count = artifacts->count;

    if (before && may_keep(walk, before, now) && has_same_content(entry, before, now)) {
        now->has_failed_scan = before->has_failed_scan;
        if (before->artifact.name)
            file_entry_set_artifact(now, &before->artifact);
        walk->total_bytes += now->bytes;
        return 0;
    }

    walk->has_failed_scan = false;
    if (take_file(walk, entry, err) < 0)
        return error_return(err);
    now->has_failed_scan = walk->has_failed_scan;
    if (artifacts->count > count)
        file_entry_set_artifact(now, &artifacts->items[count]);
    return 0;
}

static int take_step_file(Walk *walk, const Entry *entry, const FileEntry *before, Error *err)
{
    FileEntry *now = &walk->outputs->snapshot.items[walk->outputs->snapshot.count - 1];

    if (walk->zone == ZONE_UNCOLLECTED)
        return take_file(walk, entry, err);
    if (before && file_versions_is_current(walk->versions, before->version, &entry->st)) {
        now->version = before->version;
        return take_if_changed(walk, entry, before, now, err);
    }

    /* It is opened only this once, or it would lose its version. */
    AUTO_CLOSE int fd = open_entry(entry, err);
    if (fd < 0)
        return take_if_changed(walk, entry, before, now, err);
    now->version = file_versions_get(walk->versions, fd, &entry->st);
    return take_if_changed(walk, &(Entry){ fd, NULL, entry->name, entry->st }, before, now, err);
}

static bool was_given(const Walk *walk, const Entry *entry)
{
    if (!walk->run_uid)
        return layout_is_placeholder(&entry->st);

    /* A folder that the run can add to is sticky. */
    return entry->st.st_uid != walk->run_uid && !(entry->st.st_mode & S_ISVTX);
}

static bool is_of_packages(const Walk *walk, const Entry *entry)
{
    return strcmp(entry->base, "__pycache__") == 0 ||
           (walk->zone != ZONE_OUTPUT && strcmp(entry->name, "node_modules") == 0 &&
            spec_may_add_packages(walk->collection->spec));
}

static int take_entry(Walk *walk, Entry *entry, Error *err)
{
    if (fstatat(entry->folder_fd, entry->base, &entry->st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "look at %s", entry->name);

    mode_t mode = entry->st.st_mode;
    if (was_given(walk, entry) || (S_ISDIR(mode) && is_of_packages(walk, entry)))
        return 0;

    const char *problem = path_name_problem(entry->name);
    const FileEntry *before = NULL;
    if (walk->collection->before && (!S_ISDIR(mode) || problem))
        before = add_to_snapshot(walk, entry);
    if (S_ISLNK(mode))
        return reject(walk, entry->name, (Rejection){ REJECT_LINK, "a symbolic link" });
    if (!S_ISREG(mode) && !S_ISDIR(mode))
        return reject(walk, entry->name, (Rejection){ REJECT_NOT_REGULAR, "a pipe or a socket" });

    /* This also bounds the depth of the walk. */
    if (problem)
        return reject(walk, entry->name, (Rejection){ REJECT_BAD_NAME, problem });
    if (S_ISREG(mode))
        return walk->collection->before ? take_step_file(walk, entry, before, err)
                                        : take_unless_input(walk, entry, err);

    if (walk->zone == ZONE_DISPLAYS)
        return 0;

    AUTO_FREE char *prefix = alloc_printf("%s/", entry->name);
    AUTO_CLOSE int fd = open_entry(entry, err);
    return fd < 0 ? fd : walk_folder(walk, fd, prefix, err);
}

static int walk_folder(Walk *walk, int folder_fd, const char *prefix, Error *err)
{
    AUTO(strlist_free) StrList bases = { 0 };

    if (file_list(folder_fd, ".", &bases) < 0)
        return error_errno(err, "list a folder of the run");

    for (size_t i = 0; i < bases.count && (walk->collection->before ||
                                           walk->outputs->uncollected.count < MAX_UNCOLLECTED);
         i++) {
        AUTO_FREE char *name = alloc_printf("%s%s", prefix, bases.items[i]);
        Entry entry = { .folder_fd = folder_fd, .base = bases.items[i], .name = name };

        if (walk->zone != ZONE_OUTPUT && strcmp(name, "output") == 0)
            continue;
        if (take_entry(walk, &entry, err) < 0)
            return error_return(err);
    }
    return 0;
}

/* The program may have removed output/, or put something else in its place. */
static int walk_output(Walk *walk, int workspace_fd, Error *err)
{
    Entry entry = { .folder_fd = workspace_fd, .base = "output", .name = "output" };

    if (fstatat(workspace_fd, entry.base, &entry.st, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(entry.st.st_mode))
        return take_entry(walk, &entry, err);

    AUTO_CLOSE int fd = open_entry(&entry, err);
    return fd < 0 ? fd : walk_folder(walk, fd, "", err);
}

int collect_artifacts(int workspace_fd, uid_t run_uid, FileVersions *versions,
                      const Collection *collection, Outputs *outputs, Error *err)
{
    const ExecSpec *spec = collection->spec;
    size_t copies = spec->edits_inputs ? spec->input_count : 0;
    AUTO_FREE bool *has_copy = copies ? alloc_zeroed(copies * sizeof(bool)) : NULL;
    Walk walk = { collection, outputs, ZONE_OUTPUT, run_uid, versions, .has_copy = has_copy };

    if (!run_uid)
        fchmod(workspace_fd, S_IRWXU);
    if (walk_output(&walk, workspace_fd, err) < 0)
        return error_wrap(err, "collect artifacts");
    for (size_t i = 0; i < copies; i++)
        if (!has_copy[i])
            strlist_add(&outputs->removed_inputs, spec->inputs[i].name);

    walk.has_copy = NULL;
    walk.zone = spec->layout == LAYOUT_FLAT ? ZONE_FLAT : ZONE_UNCOLLECTED;
    if (walk_folder(&walk, workspace_fd, "", err) < 0)
        return error_wrap(err, "collect artifacts");
    snapshot_close(&outputs->snapshot);
    return 0;
}

/* Takes one file, or all in a folder, after those displays that there are. */
static int take_displays(const Entry *entry, const Collection *collection, Outputs *outputs,
                         Error *err)
{
    ScanPolicy strict = { .forbidden_types = collection->policy->forbidden_types };
    AUTO(outputs_free) Outputs found = { .artifacts = outputs->displays };
    Collection own = { collection->sink, &strict, collection->spec, collection->reservation, NULL };
    Walk walk = { &own, &found, .zone = ZONE_DISPLAYS };

    int status =
        entry->name ? take_file(&walk, entry, err) : walk_folder(&walk, entry->folder_fd, "", err);

    outputs->displays = found.artifacts;
    found.artifacts = (StoredFiles){ 0 };
    return status < 0 ? error_wrap(err, "collect displays") : 0;
}

int collect_displays(int displays_fd, const Collection *collection, Outputs *outputs, Error *err)
{
    fchmod(displays_fd, S_IRWXU);
    return take_displays(&(Entry){ .folder_fd = displays_fd }, collection, outputs, err);
}

int collect_copy(int fd, const char *name, bool is_display, const Collection *collection,
                 Outputs *outputs, Error *err)
{
    Walk walk = { collection, outputs, .zone = ZONE_OUTPUT };
    Entry entry = { .folder_fd = fd, .name = name };
    const char *problem =
        is_taken_by_new(outputs, name) && !is_display ? "is given twice" : path_name_problem(name);

    if (problem)
        return reject(&walk, name, (Rejection){ REJECT_BAD_NAME, problem });
    if (lseek(fd, 0, SEEK_SET) < 0 || fchmod(fd, S_IRUSR) < 0 || fstat(fd, &entry.st) < 0)
        return error_errno(err, "look at the copy of %s", name);
    return is_display ? take_displays(&entry, collection, outputs, err)
                      : take_file(&walk, &entry, err);
}

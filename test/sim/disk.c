/* One disk that all ranks share. What has not been synced may be lost with the power: a file's
 * bytes, and the last changes to a directory, each of which is whole. There are no symbolic links.
 */
#include "ftmr/base/hash.h"
#include "sim.h"

enum { MOST_DESCRIPTORS = 4 * MOST_RANKS + 768, NAME_BYTES = 128 };

typedef struct node node;

typedef struct entry {
    struct entry *next;
    node *target; /* NULL once it has been removed. */
    char name[NAME_BYTES];
} entry;

/* How to undo a change to a directory. A rename changes two entries. */
typedef struct change {
    struct change *earlier;
    entry *entries[2];
    node *former[2];
} change;

typedef struct {
    char *at;
    size_t size, capacity;
} contents;

struct node {
    node *next;
    uint64_t number, modified;
    bool is_directory, is_scratch, is_dirty;
    contents now, synced;
    entry *entries;
    change *unsynced;
};

typedef struct {
    const process *owner; /* NULL if it is free. */
    node *file;
    enum { UNLOCKED, SHARED, EXCLUSIVE } lock;
} descriptor;

static struct {
    node *nodes, *root, *work, *scratch;
    uint64_t numbered, clock;
    descriptor descriptors[MOST_DESCRIPTORS];
    int error;
    uint64_t failing_calls;
} disk;

/* ---- Nodes and names */

static void touch(node *file)
{
    file->modified = disk.clock = ftmr_max(disk.clock + 1, (uint64_t)(now() * 1e9));
    file->is_dirty = true;
}

static node *new_node(bool is_directory)
{
    node *made = sim_allocate(sizeof *made);
    *made = (node){.next = disk.nodes, .number = ++disk.numbered, .is_directory = is_directory};
    touch(made);
    return disk.nodes = made;
}

static void resize(contents *bytes, size_t size)
{
    if (size > bytes->capacity || !bytes->at) {
        char *grown = sim_allocate(bytes->capacity = 2 * size);
        if (bytes->at)
            memcpy(grown, bytes->at, bytes->size);
        free(bytes->at);
        bytes->at = grown;
    }
    if (size > bytes->size)
        memset(bytes->at + bytes->size, 0, size - bytes->size);
    bytes->size = size;
}

static void copy_contents(contents *to, const contents *from)
{
    resize(to, from->size);
    if (from->size)
        memcpy(to->at, from->at, from->size);
}

static entry *entry_for(node *directory, const char *name, size_t size)
{
    entry **link = &directory->entries;
    assert(size < NAME_BYTES);
    while (*link && (strncmp((*link)->name, name, size) != 0 || (*link)->name[size]))
        link = &(*link)->next;
    if (!*link)
        memcpy((*link = sim_allocate(sizeof **link))->name, name, size);
    return *link;
}

typedef struct {
    node *directory;
    entry *name;  /* NULL if the way there is missing, and for the root or the working directory. */
    node *target; /* NULL if there is none. */
} place;

static place look_up(const char *path)
{
    place found = {NULL, NULL, *path == '/' ? disk.root : disk.work};
    errno = ENOENT;
    for (size_t size; path += strspn(path, "/"), (size = strcspn(path, "/")); path += size) {
        if (!found.target || !found.target->is_directory)
            return (place){0};
        if (size == 1 && *path == '.')
            continue;
        found.directory = found.target;
        found.name = entry_for(found.directory, path, size);
        found.target = found.name->target;
    }
    return found;
}

static change *set_target(place at, node *target)
{
    assert(at.directory && at.name);
    change *made = sim_allocate(sizeof *made);
    *made = (change){at.directory->unsynced, {at.name}, {at.name->target}};
    at.name->target = target;
    return at.directory->unsynced = made;
}

static bool is_empty(const node *directory)
{
    for (const entry *each = directory->entries; each; each = each->next)
        if (each->target)
            return false;
    return true;
}

static node *create(const char *path, bool is_directory)
{
    place at = look_up(path);
    at.name->target = new_node(is_directory);
    at.name->target->is_dirty = false;
    return at.name->target;
}

void put_file(const char *path, const char *bytes, size_t size)
{
    copy_contents(&create(path, false)->now, &(contents){(char *)bytes, size, size});
}

void format_disk(void)
{
    memset(&disk, 0, sizeof disk);
    disk.work = disk.root = new_node(true);
    create("/proc", true);
    create("/proc/self", true);
    create("/proc/self/maps", false);
    put_file("/proc/self/cmdline", "model", 6);
    disk.scratch = create("/tmp", true);
    disk.work = create("/work", true);
}

/* ---- Faults */

/* So many of the next calls fail. A full disk fails only those that take room. */
void fail_disk(int error, uint64_t calls)
{
    disk.error = error;
    disk.failing_calls = calls;
}

static bool fails(bool takes_room, double cost)
{
    spend(world.disk_seconds * cost * (double)(1 + below(8)) / 4);
    if (!disk.failing_calls || (disk.error == ENOSPC && !takes_room))
        return false;
    disk.failing_calls--;
    note_struck(disk.error == ENOSPC ? FULL_DISK : FAILING_DISK);
    errno = disk.error;
    return true;
}

static void flip_in(contents *bytes)
{
    char *byte = &bytes->at[below(bytes->size)];
    *byte = (char)(*byte ^ 1 << below(8));
}

void flip_in_scratch(void)
{
    for (descriptor *open = disk.descriptors; open < disk.descriptors + MOST_DESCRIPTORS; open++)
        if (open->owner && open->file->is_scratch && open->file->now.size && one_in(2)) {
            flip_in(&open->file->now);
            note_struck(FLIP_IN_SCRATCH);
        }
}

static void flip_below(const node *directory) /* NOLINT(misc-no-recursion) */
{
    for (const entry *each = directory ? directory->entries : NULL; each; each = each->next) {
        flip_below(each->target);
        if (each->target && each->target->now.size && one_in(4)) {
            trace("a bit flips in %s", each->name);
            flip_in(&each->target->now);
            note_struck(FLIP_IN_CHECKPOINT);
        }
    }
}

void flip_in_checkpoint(void) { flip_below(look_up("/work/.ftmr").target); }

void lose_power(void)
{
    for (node *each = disk.nodes; each; each = each->next) {
        uint64_t odds = 1 + below(6);
        for (change *last = each->unsynced; last && (odds == 1 || !one_in(odds));
             last = last->earlier)
            for (int i = 2; i--;)
                if (last->entries[i])
                    last->entries[i]->target = last->former[i];
        each->unsynced = NULL;
        if (each->is_dirty && each->now.size) {
            size_t size = each->now.size;
            resize(&each->now, below(size + 1));
            if (one_in(2))
                copy_contents(&each->now, &each->synced);
            if (one_in(2)) /* Its size was saved, and its bytes were not. */
                resize(&each->now, size);
            copy_contents(&each->synced, &each->now);
        }
        each->is_dirty = false;
    }
}

uint64_t digest_output(const char *path)
{
    node *directory = look_up(path).target;
    uint64_t digest = 1;
    if (directory && !entry_for(directory, "_SUCCESS", 8)->target)
        fail("%s is there without its _SUCCESS file", path);
    for (const entry *part = directory ? directory->entries : NULL; part; part = part->next)
        if (part->target && strcmp(part->name, "_SUCCESS") != 0)
            digest += ftmr_fingerprint(ftmr_fingerprint_text(0, part->name), part->target->now.at,
                                       part->target->now.size);
    return directory ? digest : 0;
}

/* ---- The platform's open files */

static int open_node(node *file)
{
    int number = 0;
    while (disk.descriptors[number].owner)
        if (++number == MOST_DESCRIPTORS)
            fail("the ranks have left too many files open");
    disk.descriptors[number] = (descriptor){self(), file, UNLOCKED};
    return number;
}

static descriptor *opened(int file)
{
    if (file < 0 || disk.descriptors[file].owner != self())
        fail("rank %d uses a file that it does not have open", self()->rank);
    return &disk.descriptors[file];
}

static void close_descriptor(descriptor *open)
{
    if (open->file->is_scratch) {
        free(open->file->now.at);
        open->file->now = (contents){0};
    }
    open->owner = NULL;
}

void close_files_of(const process *owner)
{
    for (descriptor *open = disk.descriptors; open < disk.descriptors + MOST_DESCRIPTORS; open++) {
        if (open->owner == owner && owner->has_exited)
            fail("rank %d has left a file open", owner->rank);
        if (open->owner == owner)
            close_descriptor(open);
    }
}

int ftmr_open_file(const char *path, int flags, mode_t mode)
{
    (void)mode;
    if (fails(flags & O_CREAT, 1))
        return -1;
    place at = look_up(path);
    if (!at.target && at.name && flags & O_CREAT)
        set_target(at, at.target = new_node(false));
    if (at.target && flags & O_TRUNC) {
        at.target->now.size = 0;
        touch(at.target);
    }
    return at.target ? open_node(at.target) : -1;
}

int ftmr_open_unnamed(char *pattern) /* NOLINT(readability-non-const-parameter) */
{
    (void)pattern;
    if (fails(true, 0))
        return -1;
    node *file = new_node(false);
    file->is_scratch = true;
    return open_node(file);
}

FILE *ftmr_open_stream(const char *path)
{
    (void)path;
    return fopen("/dev/null", "w");
}

/* Now and then it does less than was asked, or nothing. */
static bool is_interrupted(size_t *size)
{
    *size = *size > 1 && one_in(16) ? 1 + below(*size) : *size;
    errno = EINTR;
    return one_in(64);
}

ssize_t ftmr_read_some(int file, void *data, size_t size, uint64_t offset)
{
    const node *from = opened(file)->file;
    if (fails(false, from->is_scratch ? 0 : 1) || is_interrupted(&size))
        return -1;
    size = offset < from->now.size ? ftmr_min(size, from->now.size - offset) : 0;
    if (size)
        memcpy(data, from->now.at + offset, size);
    return (ssize_t)size;
}

ssize_t ftmr_write_some(int file, const void *data, size_t size, uint64_t offset)
{
    node *to = opened(file)->file;
    if (fails(true, to->is_scratch ? 0 : 1) || is_interrupted(&size))
        return -1;
    resize(&to->now, ftmr_max(to->now.size, offset + size));
    memcpy(to->now.at + offset, data, size);
    touch(to);
    mix_into_digest(size);
    return (ssize_t)size;
}

bool ftmr_sync_file(int file)
{
    node *synced = opened(file)->file;
    if (fails(true, 10))
        return false;
    copy_contents(&synced->synced, &synced->now);
    synced->unsynced = NULL;
    synced->is_dirty = false;
    return true;
}

bool ftmr_close_file(int file)
{
    close_descriptor(opened(file));
    return true;
}

bool ftmr_lock_file(int file, bool exclusive)
{
    descriptor *own = opened(file);
    errno = EWOULDBLOCK;
    for (descriptor *other = disk.descriptors; other < disk.descriptors + MOST_DESCRIPTORS; other++)
        if (other != own && other->owner && other->file == own->file && other->lock &&
            (exclusive || other->lock == EXCLUSIVE))
            return false;
    own->lock = exclusive ? EXCLUSIVE : SHARED;
    return true;
}

void ftmr_advise_cache(int file, bool will_read) { (void)opened(file), (void)will_read; }

static bool describe_node(const node *file, ftmr_file_info *info)
{
    if (file)
        *info = (ftmr_file_info){.is_file = !file->is_directory,
                                 .is_directory = file->is_directory,
                                 .size = file->now.size,
                                 .device = file == disk.scratch && world.has_local_disk,
                                 .inode = file->number,
                                 .modified = file->modified,
                                 .changed_nanoseconds = file->modified};
    return file;
}

bool ftmr_stat_file(int file, ftmr_file_info *info)
{
    return !fails(false, 0) && describe_node(opened(file)->file, info);
}

/* ---- The platform's paths */

bool ftmr_stat_path(const char *path, ftmr_file_info *info)
{
    return !fails(false, 1) && describe_node(look_up(path).target, info);
}

bool ftmr_stat_link(const char *path, ftmr_file_info *info) { return ftmr_stat_path(path, info); }

bool ftmr_real_path(const char *path, char *resolved)
{
    bool is_here = !strcmp(path, ".");
    snprintf(resolved, FTMR_PATH_BYTES, "%s%s",
             *path == '/' ? ""
             : is_here    ? "/work"
                          : "/work/",
             is_here ? "" : path);
    return !fails(false, 1) && look_up(path).target;
}

bool ftmr_may_access(const char *path, bool to_write)
{
    (void)to_write;
    return look_up(path).target;
}

bool ftmr_is_on_disk(const char *path) { return look_up(path).target; }

bool ftmr_rename(const char *from, const char *to)
{
    if (fails(true, 2))
        return false;
    place source = look_up(from), goal = look_up(to);
    if (!source.target || !goal.name)
        return false;
    errno = ENOTEMPTY;
    if (goal.target && !is_empty(goal.target))
        return false;
    change *made = set_target(goal, source.target);
    made->entries[1] = source.name;
    made->former[1] = source.target;
    source.name->target = NULL;
    if (source.directory != goal.directory) /* So that it stays whole. */
        source.directory->unsynced = goal.directory->unsynced = NULL;
    return true;
}

/* For a new name. */
static bool is_free(place at)
{
    errno = at.target ? EEXIST : ENOENT;
    return at.name && !at.target;
}

bool ftmr_link_file(const char *from, const char *to)
{
    if (fails(true, 2))
        return false;
    node *file = look_up(from).target;
    return file && is_free(look_up(to)) && set_target(look_up(to), file);
}

bool ftmr_make_directory(const char *path, mode_t mode)
{
    (void)mode;
    return !fails(true, 2) && is_free(look_up(path)) && set_target(look_up(path), new_node(true));
}

static bool remove_node(const char *path, bool is_directory)
{
    if (fails(false, 2))
        return false;
    place at = look_up(path);
    errno = !at.target ? ENOENT : is_directory ? ENOTEMPTY : EISDIR;
    return at.target && at.target->is_directory == is_directory && is_empty(at.target) &&
           set_target(at, NULL);
}

bool ftmr_remove_file(const char *path) { return remove_node(path, false); }
bool ftmr_remove_directory(const char *path) { return remove_node(path, true); }

bool ftmr_read_directory(const char *path, void (*add)(void *context, const char *name),
                         void *context)
{
    const node *directory = fails(false, 2) ? NULL : look_up(path).target;
    for (const entry *each = directory ? directory->entries : NULL; each; each = each->next)
        if (each->target)
            add(context, each->name);
    return directory;
}

#include "runtime/exe_link.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/mappings.h"
#include "runtime/own_memory.h"
#include "util/maps.h"

#define DESCRIPTORS "/proc/thread-self/fd/"

static struct {
    uintptr_t code_start;
    const void *contents; /* for when the path no longer leads to it */
    struct stat status;
    char path[PATH_MAX];
} program;

static void print_descriptor(char *path, int file)
{
    memcpy(path, DESCRIPTORS, sizeof DESCRIPTORS);
    reading_print_number(path + strlen(DESCRIPTORS), (unsigned)file);
}

static bool read_link(int folder, const char *path, char target[PATH_MAX])
{
    long length = system_call(SYS_readlinkat, (unsigned)folder, (uintptr_t)path, (uintptr_t)target,
                              PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool exe_link_path_of(int file, char path[PATH_MAX])
{
    char link[sizeof DESCRIPTORS + 16];
    print_descriptor(link, file);
    bool is_found = read_link(AT_FDCWD, link, path);
    char *deleted = maps_deleted_suffix(path);
    if (deleted)
        *deleted = '\0';
    return is_found;
}

void exe_link_begin(int file, uintptr_t code_start)
{
    exe_link_path_of(file, program.path);
    program.code_start = code_start;
    system_call(SYS_fstat, (unsigned)file, (uintptr_t)&program.status, 0, 0);
    size_t size = (size_t)program.status.st_size;
    long contents = arch_system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE,
                                     OWN_CALL_MARK | (unsigned)file, 0);
    if (contents < 0)
        return;
    program.contents = (const void *)contents;
    own_memory_add(program.contents, size);
}

/* ---- Which program a link stands for ---- */

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), wanted = strlen(ending);
    return length >= wanted && strcmp(text + length - wanted, ending) == 0;
}

static bool is_named(const char *path, const char *name)
{
    return reading_path_length(path) >= 0 && strcmp(exec_short_name(path), name) == 0;
}

static bool is_runtime(char *target)
{
    char *deleted = maps_deleted_suffix(target);
    if (deleted)
        *deleted = '\0';
    return ends_with(target, "/" RUNTIME_FILE) || strcmp(target, "/memfd:" RUNTIME_COPY) == 0;
}

struct search {
    uintptr_t code_start;
    char *path;
};

static bool note_code_start(char *line, void *context)
{
    enum { FIELDS_AFTER_NAME = 24 };
    const char *field = NULL;
    for (const char *bracket = line; (bracket = strchr(bracket, ')')); bracket++)
        field = bracket;
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    struct search *search = context;
    for (search->code_start = 0; field && *++field >= '0' && *field <= '9';)
        search->code_start = search->code_start * 10 + (unsigned)(*field - '0');
    return true;
}

static bool note_path(char *line, void *context)
{
    struct search *search = context;
    struct maps_entry entry;
    if (!maps_parse(line, &entry) || entry.end <= search->code_start)
        return true;
    if (entry.start <= search->code_start && entry.inode && strlen(entry.path) < PATH_MAX)
        memcpy(search->path, entry.path, strlen(entry.path) + 1);
    return false;
}

/* The link may be any process's. The runtime in it has told the kernel where its program's code is.
 * Gives whether that program is this one. */
static bool find_target(int folder, const char *path, char found[PATH_MAX])
{
    char beside[PATH_MAX + sizeof "stat"];
    struct search search = {0, found};
    size_t stem = strlen(path) - strlen("exe");
    *found = '\0';
    memcpy(beside, path, strlen(path) + 1);
    memcpy(beside + stem, "stat", sizeof "stat");
    reading_each_line(folder, beside, note_code_start, &search);
    memcpy(beside + stem, "maps", sizeof "maps");
    reading_each_line(folder, beside, note_path, &search);
    if (*found && !ends_with(found, "/" RUNTIME_FILE))
        return search.code_start == program.code_start;
    memcpy(found, program.path, sizeof program.path);
    return true;
}

static bool is_link_to_runtime(int folder, const char *path)
{
    char target[PATH_MAX];
    return !process.has_own_exe_link && is_named(path, "exe") && read_link(folder, path, target) &&
           is_runtime(target);
}

static bool leads_to_program(const char *path)
{
    struct stat status = {0};
    return system_call(SYS_newfstatat, (unsigned)AT_FDCWD, (uintptr_t)path, (uintptr_t)&status,
                       0) == 0 &&
           status.st_dev == program.status.st_dev && status.st_ino == program.status.st_ino;
}

int exe_link_resolve(int folder, const char *path, char found[PATH_MAX])
{
    *found = '\0';
    if (!is_link_to_runtime(folder, path) || !find_target(folder, path, found) ||
        leads_to_program(found) || !program.contents)
        return -1;
    int copy =
        exec_make_file(exec_short_name(found), program.contents, (size_t)program.status.st_size);
    if (copy >= 0)
        print_descriptor(found, copy);
    return copy;
}

/* The runtime is meant only where it is named, as by a Papillon that runs under this one. */
int exe_link_resolve_for_exec(int folder, const char *path, char found[PATH_MAX])
{
    static const char own_link[] = "/proc/self/exe";
    struct stat named = {0}, runtime = {0};
    int copy = exe_link_resolve(folder, path, found);
    if (process.has_own_exe_link || *found ||
        system_call(SYS_newfstatat, (unsigned)folder, (uintptr_t)path, (uintptr_t)&named,
                    AT_EMPTY_PATH) != 0 ||
        system_call(SYS_newfstatat, (unsigned)AT_FDCWD, (uintptr_t)own_link, (uintptr_t)&runtime,
                    0) != 0 ||
        named.st_dev != runtime.st_dev || named.st_ino != runtime.st_ino ||
        ends_with(path, RUNTIME_FILE))
        return copy;
    return exe_link_resolve(AT_FDCWD, own_link, found);
}

/* ---- The calls ---- */

/* The same on every processor. */
enum { OPENAT2 = 437, FACCESSAT2 = 439 };

static const struct path_call {
    uint32_t number;
    bool has_folder;
    bool reads_link, opens;
    bool points_at_flags; /* as struct open_how, which may also forbid such links */
    int flags_at;         /* 0 if it has none */
    unsigned leaves_link;
} path_calls[] = {
#ifdef SYS_open
    {SYS_open, .opens = true, .flags_at = 1, .leaves_link = O_NOFOLLOW},
    {SYS_stat, .has_folder = false},
    {SYS_access, .has_folder = false},
    {SYS_readlink, .reads_link = true},
#endif
    {SYS_openat, true, .opens = true, .flags_at = 2, .leaves_link = O_NOFOLLOW},
    {SYS_newfstatat, true, .flags_at = 3, .leaves_link = AT_SYMLINK_NOFOLLOW},
    {SYS_statx, true, .flags_at = 2, .leaves_link = AT_SYMLINK_NOFOLLOW},
    {SYS_faccessat, .has_folder = true},
    {FACCESSAT2, true, .flags_at = 3, .leaves_link = AT_SYMLINK_NOFOLLOW},
    {OPENAT2, true, .points_at_flags = true, .flags_at = 2, .leaves_link = O_NOFOLLOW},
    {SYS_readlinkat, true, .reads_link = true},
};

static const struct path_call *path_call_of(const struct system_call *call)
{
    for (const struct path_call *each = path_calls; each < path_calls + COUNT_OF(path_calls);
         each++)
        if (each->number == (uint32_t)call->number)
            return each;
    return NULL;
}

static int folder_of(const struct path_call *form, const struct system_call *call)
{
    return form->has_folder ? (int)call->arguments[0] : AT_FDCWD;
}

/* The kernel tests the buffer, by writing as much of the runtime's path. */
static struct call_outcome give_target(struct engine *engine, const struct system_call *call)
{
    const struct path_call *form = path_call_of(call);
    const uint64_t *given = call->arguments + form->has_folder;
    char target[PATH_MAX], *buffer = (char *)given[1];
    find_target(folder_of(form, call), (const char *)given[0], target);
    struct system_call trial = *call;
    size_t length = strlen(target), room = (unsigned)given[2];
    if ((int)room > 0)
        trial.arguments[form->has_folder + 2] = 1;
    long result = system_forward(&trial);
    length = length < room ? length : room;
    for (size_t i = 0; result > 0 && i < length; i++)
        buffer[i] = target[i];
    return system_calls_done(engine, result > 0 ? (long)length : result);
}

/* What it opens must get the lowest free number. */
static int move_aside(int copy, char path[PATH_MAX])
{
    long moved = system_call(SYS_fcntl, (unsigned)copy, F_DUPFD_CLOEXEC, (unsigned)copy + 1, 0);
    if (moved < 0)
        return copy;
    system_call(SYS_close, (unsigned)copy, 0, 0, 0);
    print_descriptor(path, (int)moved);
    return (int)moved;
}

static struct call_outcome follow_to_program(struct engine *engine, const struct system_call *call)
{
    const struct path_call *form = path_call_of(call);
    char target[PATH_MAX];
    int copy = exe_link_resolve(folder_of(form, call),
                                (const char *)call->arguments[form->has_folder], target);
    if (copy >= 0)
        copy = move_aside(copy, target);
    struct system_call changed = *call;
    if (*target)
        changed.arguments[form->has_folder] = (uintptr_t)target;
    long result = system_forward(&changed);
    if (copy >= 0)
        system_call(SYS_close, (unsigned)copy, 0, 0, 0);
    return system_calls_done(engine, result);
}

static struct call_outcome open_memory(struct engine *engine, const struct system_call *call)
{
    mappings_distrust_all(engine);
    return system_calls_forward(engine, call);
}

call_handler *exe_link_handler(const struct system_call *call)
{
    const struct path_call *form = path_call_of(call);
    if (!form)
        return NULL;
    const char *path = (const char *)call->arguments[form->has_folder];
    unsigned flags = form->flags_at ? (unsigned)call->arguments[form->flags_at] : 0;
    if (form->points_at_flags) {
        const uint64_t *how = (const uint64_t *)call->arguments[form->flags_at];
        flags = reading_can_read(how, 3 * sizeof *how) && !how[2] ? (unsigned)how[0] : O_NOFOLLOW;
    }
    if (form->opens && (flags & O_ACCMODE) != O_RDONLY && is_named(path, "mem") &&
        strncmp(path, "/proc/", strlen("/proc/")) == 0)
        return open_memory;
    if ((flags & form->leaves_link) || !is_link_to_runtime(folder_of(form, call), path))
        return NULL;
    return form->reads_link ? give_target : follow_to_program;
}

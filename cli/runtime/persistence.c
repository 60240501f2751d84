#include "runtime/persistence.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "engine/translate/persist.h"
#include "runtime/image.h"
#include "runtime/process.h"

enum { MOST_CANDIDATES = 32, BUILD_ID_BYTES = 64, BUFFER_BYTES = 16 << 10 };

/* Code that has the same bytes wherever this is the same. It has no padding. */
struct identity {
    uint64_t device, inode, offset, size;
    struct timespec changed;
};

/* The start of the file. */
struct header {
    char build_id[BUILD_ID_BYTES];
    bool is_timed;
    struct saved_module {
        struct identity identity; /* all zeros if there is none */
        size_t offset;
        struct persisted contents;
    } modules[MODULE_ARENAS];
};

struct mapped_code {
    struct module_code code;
    struct identity identity;
    _Atomic bool has_changed;
};

/* The first two modules that run are chosen. Until the second does, there is only one thread. */
static struct {
    bool is_choosing;
    bool is_wanted; /* the file was not yet sealed */
    unsigned candidate_count, chosen_count;
    const struct mapped_code *chosen[MODULE_ARENAS];
    const struct header *received;
    size_t received_size;
    struct mapped_code candidates[MOST_CANDIDATES];
} persistence;

static void get_build_id(char build_id[BUILD_ID_BYTES])
{
    size_t size = (uintptr_t)image_note_end - (uintptr_t)image_note;
    memset(build_id, 0, BUILD_ID_BYTES);
    memcpy(build_id, image_note, size < BUILD_ID_BYTES ? size : BUILD_ID_BYTES);
}

/* ---- The file ---- */

static bool is_held_file(const struct stat *status)
{
    const struct held_file *held = &process.traits.translations;
    return status->st_dev == held->device && status->st_ino == held->inode;
}

static void close_file(int file)
{
    system_call(SYS_close, (unsigned)file, 0, 0, 0);
}

/* Negative if it cannot. In another PID namespace the path may lead to anything. */
static int open_file(unsigned access, struct stat *status)
{
    const struct held_file *held = &process.traits.translations;
    char path[48] = "/proc/";
    char *end = reading_print_number(path + strlen(path), (unsigned)held->pid);
    memcpy(end, "/fd/", sizeof "/fd/");
    reading_print_number(end + strlen(end), (unsigned)held->descriptor);
    if (!held->pid ||
        system_call(SYS_newfstatat, (unsigned)AT_FDCWD, (uintptr_t)path, (uintptr_t)status, 0) ||
        !is_held_file(status))
        return -1;
    int file = (int)system_call(SYS_openat, (unsigned)AT_FDCWD, (uintptr_t)path,
                                access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0);
    if (file < 0 ||
        (!system_call(SYS_fstat, (unsigned)file, (uintptr_t)status, 0, 0) && is_held_file(status)))
        return file;
    close_file(file);
    return -1;
}

static bool is_sealed(int file)
{
    long seals = system_call(SYS_fcntl, (unsigned)file, F_GET_SEALS, 0, 0);
    return seals > 0 && (seals & F_SEAL_WRITE);
}

/* ---- Receiving ---- */

static void drop_received(void)
{
    if (persistence.received)
        host_unmap((void *)persistence.received, persistence.received_size);
    persistence.received = NULL;
}

/* Its size is final only once it is sealed. */
static void map_received(int file)
{
    char build_id[BUILD_ID_BYTES];
    get_build_id(build_id);
    long size = system_call(SYS_lseek, (unsigned)file, 0, SEEK_END, 0);
    persistence.received_size = (size_t)size;
    persistence.received = size > 0 ? host_map(0, (size_t)size, PROT_NONE) : NULL;
    if (persistence.received &&
        (arch_system_call(SYS_mmap, (uintptr_t)persistence.received, (size_t)size, PROT_READ,
                          MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, OWN_CALL_MARK | (unsigned)file,
                          0) < 0 ||
         memcmp(persistence.received->build_id, build_id, sizeof build_id) != 0))
        drop_received();
}

void persistence_receive(void)
{
    struct stat status = {0};
    int file = persistence.is_choosing ? open_file(O_RDONLY, &status) : -1;
    if (file < 0)
        return;
    persistence.is_wanted = !is_sealed(file);
    if (!persistence.is_wanted)
        map_received(file);
    close_file(file);
}

/* ---- Choosing the modules ---- */

void persistence_begin(void)
{
    persistence.is_choosing = true;
}

void persistence_note_code(uintptr_t start, size_t size, const struct stat *file, uint64_t offset)
{
    if (!persistence.is_choosing || persistence.candidate_count == MOST_CANDIDATES)
        return;
    persistence.candidates[persistence.candidate_count++] =
        (struct mapped_code){.code = {start, start + size},
                             .identity = {file->st_dev, file->st_ino, offset, size, file->st_ctim}};
}

void persistence_note_change(uintptr_t start, uintptr_t end)
{
    for (unsigned i = 0; i < persistence.candidate_count; i++) {
        struct mapped_code *mapped = &persistence.candidates[i];
        if (start < mapped->code.end && end > mapped->code.start)
            mapped->has_changed = true;
    }
}

static bool holds(const struct mapped_code *mapped, uintptr_t pc)
{
    return !mapped->has_changed && pc >= mapped->code.start && pc < mapped->code.end;
}

static bool choose(struct engine *engine, uintptr_t pc)
{
    const struct mapped_code *mapped = persistence.candidates;
    const struct mapped_code *const end = mapped + persistence.candidate_count;
    const unsigned number = persistence.chosen_count;
    while (mapped < end && !holds(mapped, pc))
        mapped++;
    if (mapped == end || !persist_reserve(&engine->translator, number, mapped->code))
        return false;
    persistence.chosen[persistence.chosen_count++] = mapped;
    const struct header *header = persistence.received;
    const struct saved_module *saved = header ? &header->modules[number] : NULL;
    if (saved && header->is_timed == engine->translator.instrumentation.is_timed &&
        memcmp(&saved->identity, &mapped->identity, sizeof saved->identity) == 0)
        persist_load(&engine->translator, number, &saved->contents,
                     (const char *)header + saved->offset);
    return true;
}

void persistence_prepare(struct engine *engine)
{
    uintptr_t pc = engine->cpu->next_pc;
    if (!persistence.is_choosing || (persistence.chosen_count && holds(persistence.chosen[0], pc)))
        return;
    if (!choose(engine, pc) || persistence.chosen_count == MODULE_ARENAS) {
        persistence.is_choosing = false;
        drop_received();
    }
}

/* ---- Publishing ---- */

struct output {
    struct persist_output base;
    int file;
    bool has_failed;
    size_t written, buffered;
    char buffer[BUFFER_BYTES];
};

static void write_at(struct output *output, const void *bytes, size_t size, size_t offset)
{
    output->has_failed |= size && !exec_store_at(output->file, bytes, size, offset);
}

static void write_now(struct output *output, const void *bytes, size_t size)
{
    write_at(output, bytes, size, output->written);
    output->written += size;
}

static void drain(struct output *output)
{
    write_now(output, output->buffer, output->buffered);
    output->buffered = 0;
}

static void write_soon(struct persist_output *base, const void *bytes, size_t size)
{
    struct output *output = (struct output *)base;
    if (size > BUFFER_BYTES - output->buffered)
        drain(output);
    if (size > BUFFER_BYTES) {
        write_now(output, bytes, size);
    } else {
        memcpy(output->buffer + output->buffered, bytes, size);
        output->buffered += size;
    }
}

/* A write past the limit would raise a signal. */
static bool may_write_files(void)
{
    struct rlimit limit = {0};
    system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (uintptr_t)&limit);
    return limit.rlim_cur == RLIM_INFINITY;
}

/* False unless the file is whole, and has the dynamic linker at least. */
static bool write_file(const struct engine *engine, int file)
{
    struct header header = {.is_timed = engine->translator.instrumentation.is_timed};
    struct output output = {.base.write = write_soon, .file = file, .written = sizeof header};
    for (unsigned number = 0; number < persistence.chosen_count; number++) {
        struct saved_module *saved = &header.modules[number];
        saved->offset = output.written = (output.written + sizeof(void *) - 1) & -sizeof(void *);
        if (!persistence.chosen[number]->has_changed &&
            persist_save(&engine->translator, number, &output.base, &saved->contents))
            saved->identity = persistence.chosen[number]->identity;
        drain(&output);
    }
    get_build_id(header.build_id);
    write_at(&output, &header, sizeof header, 0);
    return !output.has_failed && header.modules[0].identity.size;
}

/* The command's own child has nobody left to help. */
void persistence_publish(const struct engine *engine)
{
    struct stat status = {0};
    if (!persistence.is_wanted || !engine->translator.cache.modules[0].end ||
        system_call(SYS_getppid, 0, 0, 0, 0) == process.traits.translations.pid ||
        !may_write_files())
        return;
    int file = open_file(O_RDWR, &status);
    if (file < 0)
        return;
    if (system_call(SYS_flock, (unsigned)file, LOCK_EX | LOCK_NB, 0, 0) == 0 && !is_sealed(file) &&
        write_file(engine, file))
        system_call(SYS_fcntl, (unsigned)file, F_ADD_SEALS,
                    F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW, 0);
    close_file(file);
}

#include "runtime/mappings.h"

#include <fcntl.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "engine/reading.h"
#include "engine/system.h"
#include "runtime/libc.h"
#include "runtime/machine.h"
#include "runtime/own_memory.h"
#include "runtime/persistence.h"
#include "runtime/ranges.h"
#include "runtime/sampling.h"
#include "runtime/stale_code.h"
#include "runtime/threads.h"
#include "util/maps.h"

/* It may lack some code, but has nothing that is not code. */
static struct ranges code;

static _Atomic bool trusts_nothing;

static _Atomic bool has_keys; /* some memory has been under a protection key */

static uintptr_t page_end(uintptr_t start, size_t size)
{
    return (start + size + SMALLEST_PAGE - 1) & -(uintptr_t)SMALLEST_PAGE;
}

enum code_kind mappings_kind(uint64_t protection, bool is_private_file)
{
    if (!(protection & PROT_EXEC))
        return CODE_NONE;
    if (!(protection & (PROT_READ | PROT_WRITE)))
        return CODE_UNREADABLE;
    return is_private_file && !(protection & PROT_WRITE) ? CODE_FIXED : CODE_CHANGING;
}

/* True if there was code. */
static bool record(struct range range)
{
    system_lock(&code.lock);
    bool had_code = ranges_remove(&code, range.start, range.end);
    persistence_note_change(range.start, range.end);
    if (range.kind != CODE_NONE && range.start < range.end)
        ranges_add(&code, range);
    system_unlock(&code.lock);
    return had_code;
}

void mappings_add(uintptr_t start, size_t size, enum code_kind kind)
{
    record((struct range){start, page_end(start, size), (int)kind});
}

void mappings_hold(void)
{
    system_lock(&code.lock);
}

void mappings_release(void)
{
    system_unlock(&code.lock);
}

/* ---- Finding code ---- */

static bool note_mapping(char *line, void *address)
{
    struct maps_entry entry;
    uintptr_t pc = *(const uintptr_t *)address;
    if (!maps_parse(line, &entry) || entry.end <= pc)
        return true;
    bool is_file = (entry.inode && !maps_deleted_suffix(strchr(line, ' '))) ||
                   strcmp(entry.path, "[vdso]") == 0;
    uint64_t protection =
        (entry.is_readable ? PROT_READ : 0) | (entry.is_writable ? PROT_WRITE : 0) | PROT_EXEC;
    if (entry.start > pc || !entry.is_executable)
        return false;
    /* What is known stays as it is, though the kernel may have joined this to it. */
    struct range found = {entry.start, entry.end,
                          (int)mappings_kind(protection, is_file && !entry.is_shared)};
    if (found.kind != CODE_UNREADABLE && arch_has_protection_key(pc)) {
        found.kind = CODE_WITH_KEY;
        has_keys = true;
    }
    for (const struct range *known;
         (known = ranges_from(&code, found.start)) && known->start < found.end;) {
        if (known->start > pc)
            found.end = known->start;
        else
            found.start = known->end;
    }
    ranges_add(&code, found);
    return false;
}

static const struct range *known_range(uintptr_t pc)
{
    const struct range *range = ranges_from(&code, pc);
    return range && range->start <= pc ? range : NULL;
}

void mappings_add_listed(char *line)
{
    struct maps_entry entry;
    if (maps_parse(line, &entry) && !known_range(entry.start))
        note_mapping(line, &entry.start);
}

void mappings_forget(void)
{
    system_lock(&code.lock);
    ranges_clear(&code);
    system_unlock(&code.lock);
}

static bool can_read(const struct range *range)
{
    return range->kind == CODE_FIXED || range->kind == CODE_CHANGING;
}

const char *host_find_code(uintptr_t pc, struct code_range *range)
{
    system_lock(&code.lock);
    bool is_sure = known_range(pc) || pc < SMALLEST_PAGE ||
                   reading_each_line(AT_FDCWD, "/proc/thread-self/maps", note_mapping, &pc);
    const struct range *found = known_range(pc), *next = found ? known_range(found->end) : NULL;
    int kind = found ? found->kind : CODE_NONE;
    *range = (struct code_range){0};
    if (found)
        *range = (struct code_range){.start = found->start,
                                     .end = found->end,
                                     .limit = next && can_read(next) ? next->end : found->end,
                                     .may_change = kind != CODE_FIXED || trusts_nothing};
    system_unlock(&code.lock);
    if (!is_sure)
        return "it jumped to memory that the engine does not know, and /proc could not be read";
    if (kind == CODE_UNREADABLE)
        return "the program runs code that cannot be read";
    const void *page = (const void *)(pc & -(uintptr_t)SMALLEST_PAGE);
    return kind == CODE_WITH_KEY && !system_can_read(page) ? HOST_KEY_FORBIDS_READING : NULL;
}

bool host_has_unseen_threads(void)
{
    return false;
}

bool host_is_debugged(void)
{
    return thread_of(machine_cpu()->engine)->task.has_debugger;
}

/* ---- Changes ---- */

struct change {
    struct range range;
    bool may_be_rewritten; /* and not only taken away, which leaves no other code to run */
    bool has_interrupted;
};

static void note_change(struct engine *engine, void *context)
{
    struct change *change = context;
    const struct range *range = &change->range;
    if (!translator_note_memory_change(&engine->translator, range->start,
                                       range->end - range->start))
        return;
    translator_interrupt(&engine->translator);
    change->has_interrupted = true;
    if (change->may_be_rewritten)
        stale_code_expect_to_leave(engine);
}

/* Gives up the lock of the threads. */
static void announce(struct engine *engine, struct change change)
{
    threads_visit(engine, note_change, &change);
    threads_unlock();
    if (change.has_interrupted && change.may_be_rewritten)
        stale_code_await_others(engine);
}

/* After the call, but before its thread goes on. A thread that maps code at these addresses
 * meanwhile waits here until every engine has heard. */
static void change_pages(struct engine *engine, uintptr_t start, size_t size, enum code_kind kind,
                         bool may_be_rewritten)
{
    struct range range = {start, page_end(start, size), (int)kind};
    page_sizes_note_change(size);
    system_lock(&code.lock);
    const struct range *next = ranges_from(&code, start);
    bool matters = kind != CODE_NONE || (next && next->start < range.end);
    system_unlock(&code.lock);
    if (!matters)
        return;
    threads_lock(engine);
    if (record(range))
        announce(engine, (struct change){.range = range, .may_be_rewritten = may_be_rewritten});
    else
        threads_unlock();
}

static void replace(struct engine *engine, uintptr_t start, size_t size, enum code_kind kind)
{
    change_pages(engine, start, size, kind, kind != CODE_NONE);
}

void mappings_distrust_all(struct engine *engine)
{
    if (atomic_exchange(&trusts_nothing, true))
        return;
    threads_lock(engine);
    announce(engine, (struct change){.range = {0, INTPTR_MAX, 0}, .may_be_rewritten = true});
}

/* A file with no name, such as a memfd, is there to be written in some other way, and so is one
 * that is open for writing. A private mapping shows such writes. */
static bool is_private_file(const struct system_call *call, struct stat *status)
{
    uint64_t flags = call->arguments[3];
    return (flags & (MAP_TYPE | MAP_ANONYMOUS)) == MAP_PRIVATE &&
           system_call(SYS_fstat, call->arguments[4], (uintptr_t)status, 0, 0) == 0 &&
           status->st_nlink > 0 && S_ISREG(status->st_mode) &&
           (system_call(SYS_fcntl, call->arguments[4], F_GETFL, 0, 0) & O_ACCMODE) == O_RDONLY;
}

struct call_outcome mappings_map(struct engine *engine, const struct system_call *call)
{
    uint64_t protection = call->arguments[2];
    if ((call->arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED &&
        own_memory_is_in_the_way(call))
        return (struct call_outcome){.obstacle = "it maps memory where the engine has its own"};
    struct stat status = {0};
    enum code_kind kind =
        mappings_kind(protection, (protection & PROT_EXEC) && is_private_file(call, &status));
    long result = system_forward(call);
    if (result >= 0 && (protection & PROT_EXEC) && !(call->arguments[3] & MAP_ANONYMOUS))
        sampling_note_mapping();
    if (result >= 0)
        replace(engine, (uintptr_t)result, call->arguments[1], kind);
    if (result >= 0 && kind == CODE_FIXED)
        persistence_note_code((uintptr_t)result, call->arguments[1], &status, call->arguments[5]);
    return system_calls_done(engine, result);
}

static enum code_kind kind_at(uintptr_t address)
{
    system_lock(&code.lock);
    const struct range *range = known_range(address);
    int kind = range ? range->kind : CODE_NONE;
    system_unlock(&code.lock);
    return (enum code_kind)kind;
}

struct call_outcome mappings_remap(struct engine *engine, const struct system_call *call)
{
    enum code_kind kind = kind_at(call->arguments[0]);
    libc_note_change(call->arguments[0], call->arguments[1]);
    long result = system_forward(call);
    if (result >= 0) {
        replace(engine, call->arguments[0], call->arguments[1], CODE_NONE);
        replace(engine, (uintptr_t)result, call->arguments[2], kind);
    }
    return system_calls_done(engine, result);
}

/* A call that names no key leaves each page with the one that it has. Its code is then forgotten,
 * and found again through /proc, which lists the pages of each key apart. */
static enum code_kind kind_after_protection(const struct system_call *call)
{
    int key = (uint32_t)call->number == SYS_pkey_mprotect ? (int)call->arguments[3] : -1;
    enum code_kind kind = mappings_kind(call->arguments[2], false);
    if (key > 0)
        has_keys = true;
    if (kind == CODE_NONE || (key < 0 && has_keys))
        return CODE_NONE;
    return key > 0 ? CODE_WITH_KEY : kind;
}

/* A change of protection that fails may have been made in part. */
struct call_outcome mappings_change(struct engine *engine, const struct system_call *call)
{
    if ((uint32_t)call->number == SYS_munmap)
        placement_note_hole(call->arguments[0], call->arguments[1]);
    libc_note_change(call->arguments[0], call->arguments[1]);
    long result = own_memory_forward_around(call);
    bool is_protected = result == 0 && (uint32_t)call->number != SYS_munmap;
    if (result != -EINVAL)
        change_pages(engine, call->arguments[0], call->arguments[1],
                     is_protected ? kind_after_protection(call) : CODE_NONE,
                     (uint32_t)call->number != SYS_munmap);
    return system_calls_done(engine, result);
}

struct call_outcome mappings_advise(struct engine *engine, const struct system_call *call)
{
    return system_calls_done(engine, own_memory_forward_around(call));
}

/* Neither call tells a size, and what is forgotten needlessly will be found again. */
struct call_outcome mappings_attach(struct engine *engine, const struct system_call *call)
{
    long result = system_forward(call);
    struct shmid_ds status = {0};
    if (result >= 0 && (uint32_t)call->number == SYS_shmat &&
        system_call(SYS_shmctl, call->arguments[0], IPC_STAT, (uintptr_t)&status, 0) == 0) {
        replace(engine, (uintptr_t)result, status.shm_segsz,
                call->arguments[2] & SHM_EXEC ? CODE_CHANGING : CODE_NONE);
    } else if (result == 0) {
        uintptr_t start = call->arguments[0];
        system_lock(&code.lock);
        const struct range *range = known_range(start);
        size_t size = range ? range->end - start : 0;
        system_unlock(&code.lock);
        replace(engine, start, size, CODE_NONE);
    }
    return system_calls_done(engine, result);
}

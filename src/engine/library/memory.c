#include "engine/library/memory.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/file.h"
#include "base/own_io.h"
#include "engine/library/modules.h"
#include "engine/placement.h"
#include "engine/system.h"
#include "util/maps.h"

/* Not /proc/self, which is empty once the main thread has exited. */
#define MAPS "/proc/thread-self/maps"

static const char unreadable[] = "the engine cannot read " MAPS;

struct scan {
    uintptr_t wanted;
    uintptr_t file_start; /* the latest mapping of a file's beginning */
    struct code_range found;
    bool is_readable;
};

/* Only for a module that the thread is in, which no other may unload meanwhile. */
static void identify(struct code_range *range, uintptr_t file_start)
{
    if (range->may_change || modules_is_permanent(range->start))
        return;
    range->is_loose = !modules_fingerprint(file_start, &range->fingerprint);
    range->lacks_fingerprint = !range->fingerprint.address;
}

/* Such a file is there to be written through another mapping. */
static bool is_memory(const char *path)
{
    return strncmp(path, "/memfd:", strlen("/memfd:")) == 0 ||
           strncmp(path, "/dev/", strlen("/dev/")) == 0;
}

static bool may_change(const struct maps_entry *entry)
{
    const char *path = entry->path;
    bool is_file = strchr(path, '/') && !is_memory(path);
    return entry->is_writable || entry->is_shared || !(is_file || strstr(path, "[vdso]"));
}

static bool note_mapping(char *line, void *context)
{
    struct scan *scan = context;
    struct maps_entry entry;
    if (!maps_parse(line, &entry))
        return true;
    if (entry.start > scan->wanted) {
        if (entry.start == scan->found.end && entry.is_readable && entry.is_executable)
            scan->found.limit = entry.end;
        return false;
    }
    if (entry.offset == 0)
        scan->file_start = entry.start;
    if (entry.end <= scan->wanted || !entry.is_executable)
        return true;
    scan->is_readable = entry.is_readable;
    scan->found = (struct code_range){.start = entry.start,
                                      .end = entry.end,
                                      .limit = entry.end,
                                      .may_change = may_change(&entry)};
    return true;
}

const char *memory_unavailable(void)
{
    return access(MAPS, R_OK) == 0 ? NULL : unreadable;
}

/* Returns errno, or 0. */
static int read_lines(const char *path, bool (*note)(char *line, void *context), void *context)
{
    int saved_errno = errno;
    char buffer[4096];
    int error = file_each_line(path, buffer, sizeof buffer, note, context) ? 0 : errno;
    errno = saved_errno;
    return error;
}

static const char *read_maps(bool (*note)(char *line, void *context), void *context)
{
    int error = read_lines(MAPS, note, context);
    if (error == EMFILE || error == ENFILE)
        return "the engine found no free descriptor with which to read " MAPS;
    return error ? unreadable : NULL;
}

struct visit {
    void (*note)(uintptr_t start, uintptr_t end, void *context);
    void *context;
};

static bool visit_data(char *line, void *context)
{
    const struct visit *visit = context;
    struct maps_entry entry;
    if (maps_parse(line, &entry) && entry.is_readable && !entry.is_executable)
        visit->note(entry.start, entry.end, visit->context);
    return true;
}

const char *memory_each_data_mapping(void (*note)(uintptr_t start, uintptr_t end, void *context),
                                     void *context)
{
    return read_maps(visit_data, &(struct visit){note, context});
}

const char *host_find_code(uintptr_t pc, struct code_range *range)
{
    struct scan scan = {.wanted = pc};
    const char *failure = read_maps(note_mapping, &scan);
    if (failure)
        return failure;
    *range = scan.found;
    if (!scan.found.end)
        return NULL;
    if (!scan.is_readable)
        return "the program runs code that cannot be read";
    bool has_key = arch_has_protection_key(pc);
    if (has_key && !system_can_read((const void *)(pc & -(uintptr_t)SMALLEST_PAGE)))
        return HOST_KEY_FORBIDS_READING;
    range->may_change |= has_key;
    if (range->limit > range->end && arch_has_protection_key(range->end))
        range->limit = range->end;
    identify(range, scan.file_start);
    return NULL;
}

static bool note_tracer(char *line, void *is_debugged)
{
    static const char name[] = "TracerPid:\t";
    if (strncmp(line, name, strlen(name)) == 0)
        *(bool *)is_debugged = line[strlen(name)] != '0';
    return true;
}

bool host_is_debugged(void)
{
    bool is_debugged = false;
    read_lines("/proc/thread-self/status", note_tracer, &is_debugged);
    return is_debugged;
}

/* Left to itself, the kernel would fill the holes that the application has just made, and may be
 * about to use. Well below its first choice there are none, and sanitizers still allow a mapping.
 */
static uintptr_t remote_place(size_t size)
{
    const uintptr_t distance = (uintptr_t)256 << 30, span = distance / 4;
    static _Atomic uintptr_t used;
    uintptr_t loader = getauxval(AT_BASE) ? getauxval(AT_BASE) : getauxval(AT_SYSINFO_EHDR);
    uintptr_t offset =
        atomic_fetch_add(&used, (size + HUGE_PAGE - 1) & -(uintptr_t)HUGE_PAGE) % span;
    return loader > 2 * distance ? (loader & -(uintptr_t)HUGE_PAGE) - distance + offset : 0;
}

void host_note_read(long result)
{
    own_io_note_read(result);
}

void *host_map(uintptr_t hint, size_t size, int protection)
{
    if (!hint)
        hint = remote_place(size);
    return system_map(hint, size, protection);
}

void host_unmap(void *address, size_t size)
{
    system_unmap(address, size);
}

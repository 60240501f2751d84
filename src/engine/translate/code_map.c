#include "engine/translate/code_map.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "util/maps.h"

/* Not /proc/self, which is empty once the main thread has exited. */
#define MAPS "/proc/thread-self/maps"

static const char unreadable[] = "the engine cannot read " MAPS;

const char code_map_not_code[] = "the program jumped to memory that is not code";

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
    range->lacks_fingerprint = !range->is_loose && !range->fingerprint.address;
}

static bool may_change(const struct maps_entry *entry)
{
    const char *path = entry->path;
    bool is_file = strchr(path, '/') && !strstr(path, "/memfd:") && !strstr(path, "/dev/");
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

/* The first range that ends after `address`. */
static size_t position_of(const struct code_map *map, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *code_map_unavailable(void)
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

static const char *ask_kernel(uintptr_t pc, struct code_range *range)
{
    struct scan scan = {.wanted = pc};
    int error = read_lines(MAPS, note_mapping, &scan);
    if (error)
        return error == EMFILE || error == ENFILE
                   ? "the engine found no free descriptor with which to read " MAPS
                   : unreadable;
    if (!scan.found.end)
        return code_map_not_code;
    if (!scan.is_readable)
        return "the program runs code that cannot be read";
    *range = scan.found;
    identify(range, scan.file_start);
    return NULL;
}

const char *code_map_find(struct code_map *map, uintptr_t pc, struct code_range *range)
{
    struct code_range *place = map->ranges + position_of(map, pc), *past = map->ranges + map->count;
    if (place < past && place->start <= pc) {
        *range = *place;
        return NULL;
    }
    const char *failure = ask_kernel(pc, range);
    if (failure || map->count == CODE_MAP_RANGES)
        return failure;
    /* The kernel may have joined it to its neighbours. */
    if (place > map->ranges && place[-1].end > range->start)
        range->start = place[-1].end;
    if (place < past && place->start < range->end)
        range->end = place->start;
    memmove(place + 1, place, (size_t)(past - place) * sizeof *place);
    map->count++;
    *place = *range;
    return NULL;
}

bool code_map_forget(struct code_map *map, uintptr_t start, size_t length)
{
    size_t first = position_of(map, start);
    size_t past = first;
    bool held_fixed_code = false;
    for (; past < map->count && map->ranges[past].start < start + length; past++)
        held_fixed_code |= !map->ranges[past].may_change;
    if (first > 0)
        map->ranges[first - 1].limit = map->ranges[first - 1].end;
    if (past > first)
        memmove(&map->ranges[first], &map->ranges[past], (map->count - past) * sizeof *map->ranges);
    map->count -= past - first;
    return held_fixed_code;
}

void code_map_forget_changing(struct code_map *map)
{
    size_t kept = 0;
    for (size_t i = 0; i < map->count; i++) {
        map->ranges[i].limit = map->ranges[i].end;
        if (!map->ranges[i].may_change)
            map->ranges[kept++] = map->ranges[i];
    }
    map->count = kept;
}

static bool note_tracer(char *line, void *is_debugged)
{
    static const char name[] = "TracerPid:\t";
    if (strncmp(line, name, strlen(name)) == 0)
        *(bool *)is_debugged = line[strlen(name)] != '0';
    return true;
}

bool code_map_is_debugged(void)
{
    bool is_debugged = false;
    read_lines("/proc/thread-self/status", note_tracer, &is_debugged);
    return is_debugged;
}

#include "engine/code_map.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

/* Not /proc/self, which is empty once the main thread has exited. */
#define MAPS "/proc/thread-self/maps"

static const char unreadable[] = "the engine cannot read " MAPS;

const char code_map_not_code[] = "the program jumped to memory that is not code";

struct scan {
    struct code_map *map;
    uintptr_t wanted;
    uintptr_t file_start; /* the latest mapping of a file's beginning */
};

static uintptr_t take_hexadecimal(const char **text)
{
    uintptr_t value = 0;
    for (char digit; (digit = *(*text)++) != '-' && digit != ' ' && digit;)
        value = value * 16 + (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* Without a fingerprint, only its code can show that a module has been replaced. */
static void identify(struct code_range *range, uintptr_t file_start)
{
    if (range->may_change || modules_is_permanent(range->start))
        return;
    range->is_loose = !modules_fingerprint(file_start, &range->fingerprint);
    range->lacks_fingerprint = !range->is_loose && !range->fingerprint.address;
}

/* A line is "start-end rwxp offset device inode path". */
static bool note_mapping(char *line, void *context)
{
    struct scan *scan = context;
    struct code_map *map = scan->map;
    const char *text = line;
    struct code_range range = {0};
    range.start = take_hexadecimal(&text);
    range.limit = range.end = take_hexadecimal(&text);
    const char *offset = text + strlen("rwxp ");
    if (take_hexadecimal(&offset) == 0)
        scan->file_start = range.start;
    if (text[2] != 'x')
        return true;
    range.is_readable = text[0] == 'r';
    bool is_file = strchr(text, '/') && !strstr(text, "/memfd:") && !strstr(text, "/dev/");
    range.may_change = text[1] == 'w' || text[3] == 's' || !(is_file || strstr(text, "[vdso]"));

    identify(&range, scan->file_start);

    if (range.is_readable && map->count && map->ranges[map->count - 1].end == range.start)
        map->ranges[map->count - 1].limit = range.end;
    if (map->count == CODE_MAP_RANGES) {
        if (range.start > scan->wanted)
            return false;
        map->count--;
    }
    map->ranges[map->count++] = range;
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

static bool look_up(const struct code_map *map, uintptr_t pc, struct code_range *range)
{
    size_t position = position_of(map, pc);
    if (position == map->count || map->ranges[position].start > pc)
        return false;
    *range = map->ranges[position];
    return true;
}

const char *code_map_unavailable(void)
{
    return access(MAPS, R_OK) == 0 ? NULL : unreadable;
}

static const char *obstacle_in(const struct code_range *range)
{
    return range->is_readable ? NULL : "the program runs code that cannot be read";
}

const char *code_map_find(struct code_map *map, uintptr_t pc, struct code_range *range)
{
    if (look_up(map, pc, range))
        return obstacle_in(range);
    int saved_errno = errno;
    char buffer[4096];
    struct scan scan = {map, pc, 0};
    map->count = 0;
    bool was_read = file_each_line(MAPS, buffer, sizeof buffer, note_mapping, &scan);
    bool lacks_descriptor = errno == EMFILE || errno == ENFILE;
    errno = saved_errno;
    if (!was_read)
        return lacks_descriptor ? "the engine found no free descriptor with which to read " MAPS
                                : unreadable;
    return look_up(map, pc, range) ? obstacle_in(range) : code_map_not_code;
}

bool code_map_forget(struct code_map *map, uintptr_t start, size_t length)
{
    size_t first = position_of(map, start);
    size_t past = first;
    bool held_fixed_code = false;
    for (; past < map->count && map->ranges[past].start < start + length; past++)
        held_fixed_code |= !map->ranges[past].may_change;
    if (past == first)
        return false;
    if (first > 0)
        map->ranges[first - 1].limit = map->ranges[first - 1].end;
    memmove(&map->ranges[first], &map->ranges[past], (map->count - past) * sizeof *map->ranges);
    map->count -= past - first;
    return held_fixed_code;
}

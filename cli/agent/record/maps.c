/* The system calls go past the C library's functions, at which a thread may be cancelled. */
#include "agent/record/maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/agent.h"
#include "util/maps.h"

static void take_line(char *line, struct mapping *mapping)
{
    struct maps_entry entry;
    if (!maps_parse(line, &entry))
        entry = (struct maps_entry){.path = line};
    char *path = line + (entry.path - line), *suffix = maps_deleted_suffix(path);
    mapping->start = entry.start;
    mapping->end = entry.end;
    mapping->is_code = entry.is_executable;
    mapping->offset = entry.offset;
    mapping->path = path;
    if (entry.offset == 0 && (entry.inode || strcmp(path, "[vdso]") == 0))
        mapping->header = entry.start;
    else if (entry.inode != mapping->inode || !entry.inode)
        mapping->header = 0;
    mapping->inode = entry.inode;
    mapping->is_deleted = suffix;
    if (suffix)
        *suffix = '\0';
}

static bool search(long descriptor, uintptr_t address, struct mapping *mapping)
{
    char *text = mapping->text;
    size_t kept = 0;
    for (long got;
         (got = syscall(SYS_read, descriptor, text + kept, sizeof mapping->text - kept)) > 0;) {
        char *line = text, *past = text + kept + got;
        for (char *end; (end = memchr(line, '\n', (size_t)(past - line))); line = end + 1) {
            *end = '\0';
            take_line(line, mapping);
            if (address < mapping->end)
                return address >= mapping->start;
        }
        kept = (size_t)(past - line);
        memmove(text, line, kept);
    }
    return false;
}

bool maps_find(uintptr_t address, struct mapping *mapping)
{
    long descriptor = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        agent_fail(
            "its process could not open /proc/self/maps, so some code is shown as generated");
        return false;
    }
    mapping->header = mapping->inode = 0;
    bool is_found = search(descriptor, address, mapping);
    syscall(SYS_close, descriptor);
    return is_found;
}

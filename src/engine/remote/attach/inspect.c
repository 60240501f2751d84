#include "engine/remote/attach/inspect.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/reading.h"
#include "util/text.h"

enum { PATH_SIZE = 64 };

/* Some files tell of the whole process, unless they are named as a thread's. */
static const char *path_of(char path[PATH_SIZE], int tid, const char *name)
{
    snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", tid, tid, name);
    return path;
}

bool inspect_text(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool inspect_file(int tid, const char *name, char *text, size_t size)
{
    char path[PATH_SIZE];
    return inspect_text(path_of(path, tid, name), text, size);
}

const char *inspect_field(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *rest = strncmp(line, name, length) == 0 ? line + length : "";
        rest += strspn(rest, " ");
        if (*rest == ':')
            return rest + 1 + strspn(rest + 1, " \t");
    }
    return "";
}

static void read_identities(const char *text, unsigned identities[IDENTITIES])
{
    for (int i = 0; i < IDENTITIES; i++)
        identities[i] = (unsigned)strtoul(text, (char **)&text, 10);
}

/* Line by line, since the list of groups has no bound. */
static bool note_status(char *line, void *context)
{
    struct inspect_status *status = context;
    const struct {
        const char *name;
        int *place;
    } numbers[] = {{"Tgid", &status->pid},
                   {"PPid", &status->parent},
                   {"TracerPid", &status->tracer},
                   {"Seccomp", &status->seccomp_mode},
                   {"Seccomp_filters", &status->filter_count}};
    const char *value;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (*(value = inspect_field(line, numbers[i].name)))
            *numbers[i].place = (int)strtol(value, NULL, 10);
    if (*(value = inspect_field(line, "Name")))
        snprintf(status->name, sizeof status->name, "%s", value);
    if (*(value = inspect_field(line, "State")))
        status->has_ended = *value == 'Z' || *value == 'X';
    if (*(value = inspect_field(line, "SigIgn")))
        status->ignored = strtoull(value, NULL, 16);
    if (*(value = inspect_field(line, "Uid")))
        read_identities(value, status->users);
    if (*(value = inspect_field(line, "Gid")))
        read_identities(value, status->groups);
    if (*(value = inspect_field(line, "CapEff")))
        status->capabilities = strtoull(value, NULL, 16);
    status->has_memory |= *inspect_field(line, "VmSize") != '\0';
    return true;
}

bool inspect_status(int tid, struct inspect_status *status)
{
    char path[PATH_SIZE];
    *status = (struct inspect_status){0};
    reading_each_line(AT_FDCWD, path_of(path, tid, "status"), note_status, status);
    return status->pid;
}

bool inspect_shares_namespace(int tid, const char *kind)
{
    char path[PATH_SIZE], own_path[PATH_SIZE];
    struct stat its, own;
    snprintf(path, sizeof path, "/proc/%d/ns/%s", tid, kind);
    snprintf(own_path, sizeof own_path, "/proc/thread-self/ns/%s", kind);
    return stat(path, &its) != 0 || stat(own_path, &own) != 0 || its.st_ino == own.st_ino;
}

uint64_t inspect_auxiliary_value(int tid, uint64_t type)
{
    uint64_t entries[64][2] = {{0}};
    inspect_file(tid, "auxv", (char *)entries, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(entries) && entries[i][0]; i++)
        if (entries[i][0] == type)
            return entries[i][1];
    return 0;
}

void inspect_each_thread(int pid, void (*note)(int tid, void *context), void *context)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            note((int)strtol(entry->d_name, NULL, 10), context);
    closedir(folder);
}

static void note_living(int tid, void *found)
{
    struct inspect_status status;
    if (!*(int *)found && inspect_status(tid, &status) && !status.has_ended)
        *(int *)found = tid;
}

int inspect_living_thread(int pid)
{
    int found = 0;
    note_living(pid, &found);
    if (!found)
        inspect_each_thread(pid, note_living, &found);
    return found;
}

struct mapping_search {
    mapping_noter *note;
    void *context;
};

static bool note_line(char *line, void *context)
{
    const struct mapping_search *search = context;
    struct maps_entry entry;
    return !maps_parse(line, &entry) || search->note(&entry, line, search->context);
}

void inspect_each_mapping(int tid, mapping_noter *note, void *context)
{
    char path[PATH_SIZE];
    reading_each_line(AT_FDCWD, path_of(path, tid, "maps"), note_line,
                      &(struct mapping_search){note, context});
}

int inspect_open_memory(int tid)
{
    char path[PATH_SIZE];
    return open(path_of(path, tid, "mem"), O_RDWR | O_CLOEXEC);
}

bool inspect_peek(int memory, uintptr_t address, void *bytes, size_t size)
{
    return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool inspect_poke(int memory, uintptr_t address, const void *bytes, size_t size)
{
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

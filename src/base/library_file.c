#include "base/library_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "util/maps.h"
#include "util/text.h"

struct search {
    const char *name;
    char *path;
};

/* The loader may know the library by a name relative to a directory that the program has left. */
static bool look_at_mapping(char *line, void *context)
{
    const struct search *search = context;
    struct maps_entry entry;
    if (!maps_parse(line, &entry) || entry.end <= (uintptr_t)look_at_mapping)
        return true;
    const char *slash = strrchr(entry.path, '/');
    if (slash)
        snprintf(search->path, PATH_MAX, "%.*s/%s", (int)(slash - entry.path), entry.path,
                 search->name);
    return false;
}

/* The command may be a link into its tree. */
static bool look_from_command(struct text folder, const char *name, char path[PATH_MAX])
{
    char command[PATH_MAX];
    if (folder.length == 0 || *folder.start != '/' ||
        snprintf(path, PATH_MAX, "%.*s/papillon", TEXT_ARGUMENT(folder)) >= PATH_MAX ||
        !realpath(path, command))
        return false;
    int length = (int)(strrchr(command, '/') - command);
    return snprintf(path, PATH_MAX, "%.*s/" LIBRARIES_FROM_PROGRAMS "/%s", length, command, name) <
               PATH_MAX &&
           access(path, X_OK) == 0;
}

static bool look_along_path(const char *name, char path[PATH_MAX])
{
    const char *folders = secure_getenv("PATH");
    for (struct text rest = text_of(folders ? folders : ""); rest.length > 0;)
        if (look_from_command(text_split(&rest, ':'), name, path))
            return true;
    return false;
}

static bool look_where_installed(const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", INSTALLED_LIBRARIES, name);
    return access(path, X_OK) == 0;
}

void library_file_find(const char *name, char path[PATH_MAX])
{
    char line[PATH_MAX];
    *path = '\0';
    file_each_line("/proc/thread-self/maps", line, sizeof line, look_at_mapping,
                   &(struct search){name, path});
    if (access(path, X_OK) != 0 && !look_where_installed(name, path) &&
        !look_along_path(name, path))
        look_where_installed(name, path); /* for the caller's complaint */
}

/* Where groups come from, and which of two with one name holds. */
#include "papillon/groups/groups.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/tool.h"
#include "papillon/groups/nearest.h"

static const struct {
    const char *name, *text;
} shipped[] = {
#include "shipped_groups.def"
};

static struct {
    struct group *first;
    struct group *replaced; /* callers may still hold these */
} known;

static struct group **place_of(struct text name)
{
    struct group **place = &known.first;
    while (*place && !text_is(name, (*place)->name))
        place = &(*place)->next;
    return place;
}

static struct group *add(struct group *group)
{
    struct group **place = place_of(text_of(group->name)), *old = *place;
    *place = group;
    if (old) {
        group->next = old->next;
        old->next = known.replaced;
        known.replaced = old;
    }
    return group;
}

static bool has_suffix(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && text_is(text_of(dot), GROUP_FILE_SUFFIX);
}

bool groups_is_path(const char *name)
{
    return strchr(name, '/') || has_suffix(name);
}

static struct group *add_file(const char *path)
{
    struct text name = text_of(basename(path));
    name.length -= has_suffix(path) ? strlen(GROUP_FILE_SUFFIX) : 0;
    return add(group_file_read(name, path));
}

static int is_group_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && has_suffix(entry->d_name);
}

/* Takes over `directory`. */
static void add_directory(char *directory, bool is_expected)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_group_file, alphasort);
    if (count < 0 && is_expected)
        tool_complain("cannot read %s, which is in PAPILLON_GROUP_PATH: %s", directory,
                      strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = tool_print("%s/%s", directory, entries[i]->d_name);
        struct stat status;
        /* A pipe would block every command. A broken link becomes a group with a fault. */
        if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
            add_file(path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(directory);
}

/* From the last to the first, since the first must hold. */
static void add_search_path(struct text list)
{
    while (list.length) {
        const char *colon = memrchr(list.start, ':', list.length);
        size_t before = colon ? (size_t)(colon + 1 - list.start) : 0;
        struct text directory = text_trim((struct text){list.start + before, list.length - before});
        if (directory.length)
            add_directory(tool_print("%.*s", TEXT_ARGUMENT(directory)), true);
        list.length = before ? before - 1 : 0;
    }
}

const struct group *groups_first(void)
{
    if (known.first)
        return known.first;
    for (size_t i = 0; i < LENGTH(shipped); i++)
        add(group_file_parse(text_of(shipped[i].name), NULL, text_of(shipped[i].text)));
    const char *configuration = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (configuration && *configuration == '/')
        add_directory(tool_print("%s/papillon/groups", configuration), false);
    else if (home && *home)
        add_directory(tool_print("%s/.config/papillon/groups", home), false);
    const char *search_path = getenv("PAPILLON_GROUP_PATH");
    add_search_path(text_of(search_path ? search_path : ""));
    return known.first;
}

const struct group *groups_named(const char *name)
{
    groups_first();
    return *place_of(text_trim(text_of(name)));
}

static _Noreturn void refuse(const char *name)
{
    struct nearest near = {.wanted = name};
    for (const struct group *group = known.first; group; group = group->next)
        nearest_offer(&near, group->name, group->name, true);
    tool_complain("there is no group named \"%s\"", name);
    nearest_print(&near, stderr);
    fputs("The groups are:", stderr);
    for (const struct group *group = known.first; group; group = group->next)
        fprintf(stderr, " %s%s", group->name, group->next ? "," : ".\n");
    exit(2);
}

const struct group *groups_find(const char *name)
{
    groups_first();
    struct group *group =
        groups_is_path(name) ? add_file(name) : *place_of(text_trim(text_of(name)));
    if (!group)
        refuse(name);
    if (group->fault) {
        tool_complain("%s", group->fault);
        exit(2);
    }
    group->is_chosen = true;
    return group;
}

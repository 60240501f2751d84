#include "util/maps.h"

#include <string.h>

enum { PERMISSION_LETTERS = 4 };

/* 16 for anything but one of the kernel's digits. */
static unsigned digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    return digit >= 'a' && digit <= 'f' ? (unsigned)(digit - 'a' + 10) : 16;
}

static bool take_number(const char **text, unsigned base, uint64_t *number)
{
    const char *first = *text;
    for (*number = 0; digit_value(**text) < base; ++*text)
        *number = *number * base + digit_value(**text);
    return *text != first;
}

static bool take_hexadecimal(const char **text, char separator, uint64_t *number)
{
    return take_number(text, 16, number) && *(*text)++ == separator;
}

static bool take_permissions(const char **text, struct maps_entry *entry)
{
    const char *letters = *text;
    if (strnlen(letters, PERMISSION_LETTERS) < PERMISSION_LETTERS ||
        letters[PERMISSION_LETTERS] != ' ')
        return false;
    entry->is_readable = letters[0] == 'r';
    entry->is_writable = letters[1] == 'w';
    entry->is_executable = letters[2] == 'x';
    entry->is_shared = letters[3] == 's';
    *text += PERMISSION_LETTERS + 1;
    return true;
}

bool maps_parse(const char *line, struct maps_entry *entry)
{
    uint64_t start, end, major, minor;
    if (!take_hexadecimal(&line, '-', &start) || !take_hexadecimal(&line, ' ', &end) ||
        !take_permissions(&line, entry) || !take_hexadecimal(&line, ' ', &entry->offset) ||
        !take_hexadecimal(&line, ':', &major) || !take_hexadecimal(&line, ' ', &minor) ||
        !take_number(&line, 10, &entry->inode))
        return false;
    while (*line == ' ')
        line++;
    entry->start = start;
    entry->end = end;
    entry->device_major = (unsigned)major;
    entry->device_minor = (unsigned)minor;
    entry->path = line;
    return true;
}

char *maps_deleted_suffix(char *path)
{
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path);
    if (length <= strlen(suffix))
        return NULL;
    char *start = path + length - strlen(suffix);
    return strcmp(start, suffix) == 0 ? start : NULL;
}

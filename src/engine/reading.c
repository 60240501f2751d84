#include "engine/reading.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>

#include "engine/system.h"

static bool can_read_page_of(uintptr_t address)
{
    return system_can_read((const void *)(address & -(uintptr_t)SMALLEST_PAGE));
}

bool reading_can_read(const void *address, size_t size)
{
    uintptr_t end = (uintptr_t)address + size;
    for (uintptr_t at = (uintptr_t)address; at < end; at = (at | (SMALLEST_PAGE - 1)) + 1)
        if (!can_read_page_of(at))
            return false;
    return end >= (uintptr_t)address;
}

long reading_path_length(const char *path)
{
    for (long length = 0; length < PATH_MAX; length++) {
        uintptr_t at = (uintptr_t)path + (uintptr_t)length;
        if ((length == 0 || at % SMALLEST_PAGE == 0) && !can_read_page_of(at))
            return -1;
        if (!path[length])
            return length;
    }
    return -1;
}

long reading_array_length(const char *const *array)
{
    for (long length = 0; array; length++) {
        uintptr_t last_byte = (uintptr_t)(array + length + 1) - 1;
        if ((length == 0 || last_byte % SMALLEST_PAGE < sizeof *array) &&
            !reading_can_read(array + length, sizeof *array))
            return -1;
        if (!array[length])
            return length;
    }
    return 0;
}

bool reading_each_line(int folder, const char *path, bool (*note)(char *line, void *context),
                       void *context)
{
    long file = system_call(SYS_openat, (unsigned)folder, (uintptr_t)path, O_RDONLY | O_CLOEXEC, 0);
    if (file < 0)
        return false;
    char chunk[2048], line[PATH_MAX + 128];
    size_t length = 0;
    bool goes_on = true;
    for (long got, offset = 0;
         goes_on && (got = system_read_at((int)file, chunk, sizeof chunk, (uint64_t)offset)) > 0;
         offset += got) {
        for (long i = 0; goes_on && i < got; i++) {
            if (chunk[i] == '\n') { /* NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult) */
                line[length] = '\0';
                length = 0;
                goes_on = note(line, context);
            } else if (length + 1 < sizeof line) {
                line[length++] = chunk[i];
            }
        }
    }
    system_call(SYS_close, (uint64_t)file, 0, 0, 0);
    return true;
}

char *reading_print_number(char *text, unsigned number)
{
    char *end = text + 1;
    for (unsigned rest = number; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > text; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

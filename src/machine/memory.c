#include "machine/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process_mark.h"
#include "util/text.h"

/* Lines that name the same field are summed. */
static const struct {
    const char *key;
    size_t offset;
} fields[] = {
    {"VmPeak:", offsetof(PAPI_dmem_info_t, peak)},
    {"VmSize:", offsetof(PAPI_dmem_info_t, size)},
    {"VmLck:", offsetof(PAPI_dmem_info_t, locked)},
    {"VmHWM:", offsetof(PAPI_dmem_info_t, high_water_mark)},
    {"VmRSS:", offsetof(PAPI_dmem_info_t, resident)},
    {"RssFile:", offsetof(PAPI_dmem_info_t, shared)},
    {"RssShmem:", offsetof(PAPI_dmem_info_t, shared)},
    {"VmData:", offsetof(PAPI_dmem_info_t, heap)},
    {"VmStk:", offsetof(PAPI_dmem_info_t, stack)},
    {"VmExe:", offsetof(PAPI_dmem_info_t, text)},
    {"VmLib:", offsetof(PAPI_dmem_info_t, library)},
    {"VmPTE:", offsetof(PAPI_dmem_info_t, pte)},
};

static const char *const status_files[] = FILE_OWN_PATHS("status");

/* Nothing sends it, since the file is not O_ASYNC; and no program would ask for it. */
enum { OWN_MARK = SIGKILL };

/* Opening the file takes as long as reading it, so it is kept open. The program may close the
 * descriptor and use its number again, so it is known by its F_SETSIG.
 * Whoever sets `is_in_use` may touch the rest. */
static struct {
    atomic_flag is_in_use;
    bool is_open;
    int descriptor;
    unsigned process;
} kept = {.is_in_use = ATOMIC_FLAG_INIT};

/* The kernel escapes newlines in the process's name, so only a true key can begin a line. */
static bool take_line(char *line, void *info)
{
    for (size_t i = 0; (*line == 'V' || *line == 'R') && i < COUNT_OF(fields); i++) {
        const char *key = fields[i].key, *rest = line;
        while (*key && *key == *rest)
            key++, rest++;
        if (!*key)
            *(long long *)((char *)info + fields[i].offset) += strtoll(rest, NULL, 10);
    }
    /* That follows them all. */
    return *line != 'T' || strncmp(line, "Threads:", strlen("Threads:")) != 0;
}

static bool is_still_kept(void)
{
    return kept.is_open && fcntl(kept.descriptor, F_GETSIG) == OWN_MARK;
}

static void close_kept(void)
{
    if (is_still_kept())
        file_close(kept.descriptor);
    kept.is_open = false;
}

/* A program that has closed a standard stream expects its next file to take that number. */
static bool open_kept(void)
{
    close_kept();
    kept.descriptor = file_open(status_files[0]);
    if (kept.descriptor < 0)
        return false;
    if (kept.descriptor <= STDERR_FILENO || !(kept.process = process_mark_set()) ||
        fcntl(kept.descriptor, F_SETSIG, OWN_MARK) != 0) {
        file_close(kept.descriptor);
        return false;
    }
    return kept.is_open = true;
}

static bool read_kept(char *line, size_t size, PAPI_dmem_info_t *found)
{
    if (atomic_flag_test_and_set(&kept.is_in_use))
        return false;
    bool is_read = ((kept.process == process_mark_get() && is_still_kept()) || open_kept()) &&
                   file_each_line_of(kept.descriptor, line, size, take_line, found);
    atomic_flag_clear(&kept.is_in_use);
    return is_read;
}

int memory_read(PAPI_dmem_info_t *info, bool may_keep_file)
{
    char line[2048];
    for (int way = may_keep_file ? -1 : 0; way < (int)COUNT_OF(status_files); way++) {
        PAPI_dmem_info_t found = {.pagesize = getpagesize()};
        bool is_read =
            way < 0 ? read_kept(line, sizeof line, &found)
                    : file_each_line(status_files[way], line, sizeof line, take_line, &found);
        if (!is_read && way >= 0)
            return error_from_errno("cannot read %s", status_files[way]);
        if (is_read && found.size) {
            *info = found;
            return PAPI_OK;
        }
    }
    return error_set(PAPI_ENOSUPP, "%s has no memory figures", status_files[0]);
}

void memory_forget(void)
{
    if (atomic_flag_test_and_set(&kept.is_in_use))
        return;
    close_kept();
    atomic_flag_clear(&kept.is_in_use);
}

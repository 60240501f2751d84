#include "sources/node/gauge.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define OWN_FOLDER "/proc/self/"

enum { LINE_SIZE = 1024, MOST_WAITS = 10000, US_PER_SECOND = 1000000 };

struct reading {
    const struct gauge *const *gauges;
    size_t count, unfinished;
    long long *values;
    int *found; /* lines, for each gauge; -1 once one has had no number */
};

static int count_keys(const char *keys)
{
    int count = 1;
    for (; keys && *keys; keys++)
        count += *keys == '|';
    return count;
}

/* What follows the key with which the line starts; NULL if it starts with none. */
static const char *after_key(const char *line, const char *keys)
{
    for (struct text rest = text_of(keys); rest.length;) {
        struct text key = text_split(&rest, '|');
        if (strncmp(line, key.start, key.length) == 0)
            return line + key.length;
    }
    return NULL;
}

static bool parse_column(const char *words, int column, long long *number)
{
    char *end;
    for (; column > 0; column--) {
        words += strspn(words, " \t");
        words += strcspn(words, " \t");
    }
    /* The kernel's totals are unsigned, and its temperatures may be negative. This takes both. */
    *number = (long long)strtoull(words, &end, 10);
    return end != words;
}

static bool take_line(char *line, void *context)
{
    struct reading *reading = context;
    line += strspn(line, " ");
    for (size_t i = 0; i < reading->count; i++) {
        const struct gauge *gauge = reading->gauges[i];
        const char *words = gauge->keys ? after_key(line, gauge->keys) : line;
        long long number;
        if (!words || reading->found[i] < 0 || reading->found[i] == count_keys(gauge->keys))
            continue;
        bool is_number = parse_column(words, gauge->kind->column, &number);
        reading->values[i] += number;
        reading->found[i] = is_number ? reading->found[i] + 1 : -1;
        reading->unfinished -= !is_number || reading->found[i] == count_keys(gauge->keys);
    }
    return reading->unfinished > 0;
}

static int explain_failure(const struct gauge *gauge, const char *path)
{
    if (errno == EACCES || errno == EPERM)
        return error_set(PAPI_EPERM, "%s: this user may not read %s; root can allow it",
                         gauge->name, path);
    if (errno == ENOENT || errno == ENODEV || errno == ESRCH)
        return error_set(PAPI_ECLOST, "%s has gone: there is no %s", gauge->name, path);
    bool is_passing = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    int result = error_from_errno("%s: cannot read %s", gauge->name, path);
    return is_passing ? result : error_set(PAPI_ECLOST, "%s", error_reason());
}

/* From the descriptor, unless that is -1. */
static int read_file(const struct gauge *const *gauges, size_t count, const char *path,
                     int descriptor, long long *values)
{
    char line[LINE_SIZE];
    int found[count + 1];
    memset(found, 0, sizeof found);
    memset(values, 0, count * sizeof *values);
    struct reading reading = {gauges, count, count, values, found};
    if (descriptor < 0 ? !file_each_line(path, line, sizeof line, take_line, &reading)
                       : !file_each_line_of(descriptor, line, sizeof line, take_line, &reading))
        return explain_failure(*gauges, path);
    for (size_t i = 0; i < count; i++) {
        if (found[i] < 0 || (found[i] == 0 && !gauges[i]->kind->is_zero_if_absent))
            return error_set(PAPI_ECLOST, "%s has no value in %s", gauges[i]->name, path);
        if (values[i] && values[i] == gauges[i]->kind->ceiling)
            return error_set(PAPI_ECLOST, "%s is stuck at its highest value until it is reset",
                             gauges[i]->name);
    }
    return PAPI_OK;
}

/* Another thread's reading must not fall between a look at the tally and one at the kernel's. The
 * wait has an end, since this may be a handler that has interrupted the holder. */
static atomic_flag is_reading = ATOMIC_FLAG_INIT;

static bool take_turn(void)
{
    for (int waits = 0; file_own_reads.is_kept && waits < MOST_WAITS; waits++) {
        if (!atomic_flag_test_and_set(&is_reading))
            return true;
        sched_yield();
    }
    return false;
}

static int read_own(const struct gauge *const *gauges, size_t count, const char *path,
                    int descriptor, long long *values)
{
    for (size_t i = 0; i < count; i++)
        if (gauges[i]->kind->includes != OWN_NOTHING)
            file_own_reads.is_kept = true;
    bool has_turn = take_turn();
    long long own[] = {[OWN_BYTES] = file_own_reads.bytes, [OWN_CALLS] = file_own_reads.calls};
    int result = read_file(gauges, count, path, descriptor, values);
    if (has_turn)
        atomic_flag_clear(&is_reading);
    for (size_t i = 0; i < count; i++)
        values[i] -= own[gauges[i]->kind->includes];
    return result;
}

int gauge_read(const struct gauge *const *gauges, size_t count, pid_t task, long long *values)
{
    const struct gauge *first = *gauges;
    char path[64];
    int result = task ? PAPI_ECLOST : read_own(gauges, count, first->path, -1, values);
    if (first->scope != SCOPE_PROCESS || result != PAPI_ECLOST)
        return result;
    /* /proc/self is the main thread, which has no memory once it has exited. */
    snprintf(path, sizeof path, "/proc/self/../%d/%s", task ? task : gettid(),
             first->path + strlen(OWN_FOLDER));
    return (task ? read_file : read_own)(gauges, count, path, -1, values);
}

int gauge_read_open(const struct gauge *gauge, int descriptor, long long *value)
{
    return read_own(&gauge, 1, gauge->path, descriptor, value);
}

long long gauge_scale(const struct gauge *gauge, long long value)
{
    switch (gauge->kind->scale) {
    case THOUSANDFOLD:
        return (long long)((unsigned long long)value * 1000);
    case BYTES_TO_KB:
        return value / 1024;
    case TICKS_TO_US:
        return (long long)((unsigned long long)value * (US_PER_SECOND / sysconf(_SC_CLK_TCK)));
    case PAGE_SIZE_ALONE:
        return getpagesize();
    default:
        return value;
    }
}

void gauge_after_fork(void)
{
    atomic_flag_clear(&is_reading);
}

#include "sources/node/gauge.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

enum { LINE_SIZE = 1024, US_PER_SECOND = 1000000 };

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
        count += *keys == '\n';
    return count;
}

/* What follows the key with which the line starts; NULL if it starts with none. */
static const char *after_key(const char *line, const char *keys)
{
    for (struct text rest = text_of(keys); rest.length;) {
        struct text key = text_split(&rest, '\n');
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
        long long fault;
        if (found[i] < 0 || (found[i] == 0 && !gauges[i]->kind->is_zero_if_absent) ||
            (values[i] && values[i] == gauges[i]->kind->unknown))
            return error_set(PAPI_ECLOST, "%s has no value in %s", gauges[i]->name, path);
        if (gauges[i]->fault_path && file_read_number(gauges[i]->fault_path, &fault) && fault)
            return error_set(PAPI_ECLOST, "%s has no value: %s reports a fault", gauges[i]->name,
                             gauges[i]->fault_path);
        if (values[i] && values[i] == gauges[i]->kind->ceiling)
            return error_set(PAPI_ECLOST, "%s is stuck at its highest value until it is reset",
                             gauges[i]->name);
    }
    return PAPI_OK;
}

int gauge_read(const struct gauge *const *gauges, size_t count, pid_t task, long long *values)
{
    const struct gauge *first = *gauges;
    char path[64];
    int result = task ? PAPI_ECLOST : read_file(gauges, count, first->path, -1, values);
    if (result != PAPI_ECLOST || (!task && first->scope != SCOPE_PROCESS))
        return result;
    /* /proc/self is the main thread, which has no memory once it has exited. */
    const char *file = basename(first->path);
    if (first->scope == SCOPE_PROCESS)
        snprintf(path, sizeof path, "/proc/self/../%d/%s", task ? task : gettid(), file);
    else
        snprintf(path, sizeof path, "/proc/self/../%d/task/%d/%s", task, task, file);
    return read_file(gauges, count, path, -1, values);
}

int gauge_read_open(const struct gauge *gauge, int descriptor, long long *value)
{
    return read_file(&gauge, 1, gauge->path, descriptor, value);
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

/* A gauge is one number in a file of the kernel's: a level, or a running total. Reading one
 * allocates nothing. */
#ifndef SOURCES_NODE_GAUGE_H
#define SOURCES_NODE_GAUGE_H

#include "base/own_io.h"
#include "sources/source.h"

/* A row of a component's table. Each place that has the file, such as each network interface, gets
 * a gauge of this kind. In `name`, `description` and `keys`, '@' stands for the place's label and
 * '*' for the file's name, or in `keys` for the place's key. */
struct gauge_kind {
    const char *name, *description, *unit;
    const char *file; /* in the place's folder; it may be a pattern */

    /* With no keys the file is one number. Else lines that start with a key, of which there is one
     * on each line, are summed; `column` counts the words after the key from 0. */
    const char *keys;
    int column;
    bool is_zero_if_absent;

    bool is_level; /* else a running total */
    bool is_alias; /* it is not listed */
    enum gauge_scale { AS_GIVEN, THOUSANDFOLD, BYTES_TO_KB, TICKS_TO_US, PAGE_SIZE_ALONE } scale;
    const char *range_file; /* holds the value after which a total wraps to 0 */
    long long modulus;      /* if not 0, where one with no such file wraps; it may be reset too */
    int ns_per_count;       /* the least, in the long run, of a total that wraps */
    long long ceiling;      /* if not 0, where a total sticks */
    long long unknown;      /* if not 0, what the driver gives when it has no value */
    bool may_fault;         /* temp1_fault, if it is there, says if temp1_input is wrong */
    enum own_io_figure includes; /* what the library adds to it */
};

struct gauge {
    const struct gauge_kind *kind;
    enum scope scope;
    size_t index;
    const char *flaw;
    char *name, *description, *path, *keys;
    char *device;      /* a directory that is made anew if the device is */
    char *fault_path;  /* NULL if it has none */
    long long modulus; /* 0 unless it wraps */
};

/* Reads gauges that share a file. `task` is whose thread or process they are of, or 0 for the
 * caller. Values are in the file's units. */
int gauge_read(const struct gauge *const *gauges, size_t count, pid_t task, long long *values);
int gauge_read_open(const struct gauge *gauge, int descriptor, long long *value);

/* In the gauge's unit. */
long long gauge_scale(const struct gauge *gauge, long long value);

#endif

#include "sources/perf/names/probes.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "sources/perf/names/qualifiers.h"
#include "sources/perf/pool.h"

static const char *const tracing_folders[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

static const struct {
    const char *letters;
    uint32_t type;
} accesses[] = {{"r", HW_BREAKPOINT_R},
                {"w", HW_BREAKPOINT_W},
                {"rw", HW_BREAKPOINT_RW},
                {"wr", HW_BREAKPOINT_RW},
                {"x", HW_BREAKPOINT_X}};

static int finish(struct text name, const char *description, struct counter counter,
                  struct native *native)
{
    counter.source = SOURCE_KERNEL;
    counter.provenance = PAPILLON_KERNEL;
    counter.unit = "";
    counter.name = pool_print("%.*s", TEXT_ARGUMENT(name));
    *native =
        (struct native){.counter = counter, .description = description, .listed_at = NOT_LISTED};
    return counter.name ? PAPI_OK : error_code();
}

static bool is_plain_word(struct text word)
{
    return word.length && word.length <= NAME_MAX && word.start[0] != '.' &&
           !memchr(word.start, '/', word.length);
}

/* The name as it was typed, or else in lower case, as nearly all are. */
static bool read_id(const char *folder, struct text system, struct text event, long long *id)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/events/%.*s/%.*s/id", folder, TEXT_ARGUMENT(system),
             TEXT_ARGUMENT(event));
    if (file_read_number(path, id))
        return true;
    for (char *letter = path; *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    return file_read_number(path, id);
}

int probes_find_tracepoint(struct text name, struct native *native)
{
    struct text rest = name;
    text_skip_prefix(&rest, "perf::");
    struct text system = text_trim(text_split(&rest, ':')),
                event = text_trim(text_split(&rest, ':'));
    bool is_forbidden = false;
    long long id;
    for (size_t i = 0;
         is_plain_word(system) && is_plain_word(event) && i < COUNT_OF(tracing_folders); i++) {
        if (read_id(tracing_folders[i], system, event, &id)) {
            /* It fires in the kernel, even on the program's behalf, and a signal from there could
             * interrupt the very call that is counted. */
            struct counter counter = {.type = PERF_TYPE_TRACEPOINT,
                                      .config = (uint64_t)id,
                                      .wake = WAKE_BY_TIMER,
                                      .domain = PAPI_DOM_USER | PAPI_DOM_KERNEL};
            int ignored;
            return qualifiers_parse_modes(rest, &ignored) == PAPI_OK
                       ? finish(name, "Times that the kernel passed this tracepoint", counter,
                                native)
                       : error_code();
        }
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
            return error_from_errno("cannot read %s", tracing_folders[i]);
        is_forbidden |= errno == EACCES;
    }
    return error_set(is_forbidden ? PAPI_EPERM : PAPI_ENOEVNT, "there is no such tracepoint");
}

int probes_find_breakpoint(struct text name, struct native *native)
{
    struct text rest = name;
    text_split(&rest, ':');
    struct text length = text_split(&rest, ':'), address = text_split(&length, '/');
    struct counter counter = {
        .type = PERF_TYPE_BREAKPOINT, .config = HW_BREAKPOINT_RW, .wake = WAKE_BY_SIGNAL};
    struct text after = rest, access = text_trim(text_split(&after, ':'));
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        if (text_is(access, accesses[i].letters)) {
            counter.config = accesses[i].type;
            rest = after;
        }
    }
    counter.needs_native_code = counter.config == HW_BREAKPOINT_X;
    counter.config2 = HW_BREAKPOINT_LEN_4;
#ifdef __x86_64__
    if (counter.config == HW_BREAKPOINT_X)
        counter.config2 = sizeof(long);
#endif
    if (!text_to_number(address, &counter.config1) ||
        (length.length && !text_to_number(length, &counter.config2)))
        return error_set(PAPI_EATTR,
                         "\"%.*s\" is not of the form mem:0xADDRESS[/LENGTH][:r|w|rw|x]",
                         TEXT_ARGUMENT(name));
    if (qualifiers_parse_modes(rest, &counter.domain) != PAPI_OK)
        return error_code();
    return finish(name, "Accesses to an address, from a debug register", counter, native);
}

/* A family of gauges. It looks at the machine when it is first asked, and again for a name that it
 * does not know or a new listing, since devices come and go. */
#ifndef SOURCES_NODE_SUBSYSTEM_H
#define SOURCES_NODE_SUBSYSTEM_H

#include "sources/node/gauge.h"
#include "util/index.h"

struct subsystem {
    struct family family; /* first; always SUBSYSTEM_FAMILY */
    const char *prefix;
    enum scope scope;
    const struct gauge_kind *kinds; /* ends in one with no name */
    /* Calls subsystem_offer for each place. */
    void (*discover)(struct subsystem *subsystem);
    const char *absence; /* why there may be nothing */

    /* Under LOCK_GAUGES. */
    struct gauge **gauges;
    size_t count;
    struct index by_name;
    int trouble; /* in the latest discovery: an errno other than that of absence */
    char troubled_path[PAPI_MAX_STR_LEN];
};

struct place {
    const char *label, *folder;
    const char *device;             /* NULL if it is the folder; "" if there is none */
    const struct gauge_kind *kinds; /* NULL for the subsystem's */
    const char *chip;               /* if not NULL, it and each sensor's label are described */
    const char *key;
    const char *flaw; /* why its gauges are not what their names say, and must not be counted */
    bool is_alias;
    bool is_shared; /* its gauges reach beyond the process, though the subsystem's do not */
};

/* Makes the gauges whose files exist, and whose names are new. Returns how many files do. */
size_t subsystem_offer(struct subsystem *subsystem, struct place place);
size_t subsystem_offer_kind(struct subsystem *subsystem, const struct place *place,
                            const struct gauge_kind *kind);

/* Calls `visit` for each entry of a directory that matches a pattern. */
void subsystem_walk(struct subsystem *subsystem, const char *folder, const char *pattern,
                    void (*visit)(struct subsystem *subsystem, const char *path, const char *name,
                                  const void *context),
                    const void *context);

/* Notes why `path` could not be read, which errno tells. */
void subsystem_note_trouble(struct subsystem *subsystem, const char *path);

int subsystem_find(const struct family *family, struct text name, struct native *native);
bool subsystem_list(const struct family *family, size_t index, char name[PAPI_HUGE_STR_LEN]);
int subsystem_check(const struct family *family);
void subsystem_forget(const struct family *family);

#define SUBSYSTEM_FAMILY                                                                           \
    {                                                                                              \
        .find = subsystem_find, .list = subsystem_list, .check = subsystem_check,                  \
        .forget = subsystem_forget                                                                 \
    }

#endif

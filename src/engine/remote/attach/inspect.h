/* What /proc tells of a thread that is to be traced, and its memory. */
#ifndef ENGINE_REMOTE_ATTACH_INSPECT_H
#define ENGINE_REMOTE_ATTACH_INSPECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/maps.h"

enum { IDENTITY_EFFECTIVE = 1, IDENTITIES = 3 }; /* real, effective and saved */

struct inspect_status {
    char name[16];
    int pid, parent, tracer;
    unsigned users[IDENTITIES], groups[IDENTITIES];
    bool has_ended, has_memory;
    int seccomp_mode, filter_count;
    uint64_t capabilities, ignored; /* the second has signals */
};

/* False if there is no such thread. */
bool inspect_status(int tid, struct inspect_status *status);

/* The start of a file, as a string. The second takes the name of one of the thread's. */
bool inspect_text(const char *path, char *text, size_t size);
bool inspect_file(int tid, const char *name, char *text, size_t size);

/* What follows the colon in the line that starts with `name`; "" if there is none. */
const char *inspect_field(const char *text, const char *name);

/* `kind` is a name in /proc/PID/ns. */
bool inspect_shares_namespace(int tid, const char *kind);

/* 0 if the process was given none of that type. */
uint64_t inspect_auxiliary_value(int tid, uint64_t type);

/* Calls `note` with each thread. */
void inspect_each_thread(int pid, void (*note)(int tid, void *context), void *context);

/* A thread that has not ended, as the first one may have; 0 if there is none. */
int inspect_living_thread(int pid);

/* Calls `note` with each mapping and its line, until that gives false. */
typedef bool mapping_noter(const struct maps_entry *entry, const char *line, void *context);
void inspect_each_mapping(int tid, mapping_noter *note, void *context);

/* A descriptor for the two functions after it, or -1. It can write to code too. */
int inspect_open_memory(int tid);
bool inspect_peek(int memory, uintptr_t address, void *bytes, size_t size);
bool inspect_poke(int memory, uintptr_t address, const void *bytes, size_t size);

#endif

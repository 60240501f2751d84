/* Tells the function and the source line of an address, from a module's file. symbols_absent.c
 * stands in where libdw is missing. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include <stdint.h>

#include "papillon/results/recording.h"

enum { MOST_INLINED = 48 };

/* Its texts are valid until the symbols are closed. */
struct location {
    size_t count; /* at least 1 */
    struct located_function {
        const char *name; /* perhaps mangled; NULL if it is unknown */
        const char *file; /* where it is declared; may be NULL */
        int line;
        uint64_t start;        /* tells it from others if there is no `file` */
    } functions[MOST_INLINED]; /* outermost first; the rest are inlined */
    const char *folder;        /* that relative files are in; may be NULL */
    const char *file;          /* NULL if the line is unknown */
    int line;
};

struct symbols;

/* If the module's file has gone or changed, one of the same name in
 * `folder` is tried. On failure it gives NULL, and in `problem` a new string. */
struct symbols *symbols_open(const struct recorded_module *module, const char *folder,
                             char **problem);

/* `location` comes with one function, which has no name and starts at the address. */
void symbols_locate(struct symbols *symbols, uint64_t address, struct location *location);

void symbols_close(struct symbols *symbols);

#endif

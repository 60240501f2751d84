/* Reads a JSON file a member at a time, so that millions of calls are never in memory at once.
 * Jansson decodes each key and value. After a failure, nothing more is read. */
#ifndef RESULTS_SCANNER_H
#define RESULTS_SCANNER_H

#include <jansson.h>

#include "common/tool.h"
#include "papillon/results/token_limit.h"

struct scanner {
    FILE *file;
    long newlines;
    int latest;
    bool is_at_first_member;
    struct token_limit token;
    char *failure; /* the first cause; the caller frees it */
};

void scanner_fail(struct scanner *scanner, const char *format, ...) TOOL_FORMAT(2);

/* The file must hold one object, which the first of these enters. */
void scanner_begin(struct scanner *scanner);
void scanner_end(struct scanner *scanner);

/* Enters the next value if it is an object. */
bool scanner_enter(struct scanner *scanner);

/* Replaces `*key`, which is NULL at first, with the next one. False at the object's end. */
bool scanner_next(struct scanner *scanner, json_t **key);

/* The whole of the next value; NULL after a failure. */
json_t *scanner_value(struct scanner *scanner);

#endif

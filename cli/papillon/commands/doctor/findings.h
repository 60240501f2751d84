/* What `papillon doctor` has found to work here, or not. Every string is interned. */
#ifndef DOCTOR_FINDINGS_H
#define DOCTOR_FINDINGS_H

#include "common/tool.h"
#include "util/json_stream.h"

enum finding_status { WORKS, LIMITED, MISSING };

/* Starts zeroed. The owner frees `items`. */
struct findings {
    struct finding {
        const char *name, *detail;
        enum finding_status status;
        const char *cure; /* may be NULL */
    } * items;
    size_t count;
};

void findings_add(struct findings *findings, const char *name, enum finding_status status,
                  const char *format, ...) TOOL_FORMAT(4);

/* Gives the latest finding its cure. */
void findings_cure(struct findings *findings, const char *format, ...) TOOL_FORMAT(2);

void findings_print(const struct findings *findings);
void findings_write(const struct findings *findings, struct json_stream *json);

/* In kernel_checks.c and software_checks.c. Both start the library again, to try their own source
 * whatever the user has chosen. */
void check_kernel(struct findings *findings, bool is_software_chosen);
void check_software(struct findings *findings);

#endif

/* What works here and what does not. Each check appends to an array of findings. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include <jansson.h>

#include "common/tool.h"

enum verdict { WORKS, LIMITED, MISSING, VERDICT_COUNT };

extern const char *const finding_verdicts[VERDICT_COUNT];

/* Appends {name, status, detail, cure}, with a null cure. */
void finding_add(json_t *findings, const char *name, enum verdict verdict, const char *format, ...)
    TOOL_FORMAT(4);

/* Gives the latest finding its cure. */
void finding_cure(json_t *findings, const char *format, ...) TOOL_FORMAT(2);

/* Both start the library again, to try their own source whatever the user has chosen. */
void checks_of_kernel(json_t *findings, bool is_software_chosen);
void checks_of_software(json_t *findings);

/* The machine, with its caches and TLBs. */
json_t *machine_describe(void);
void machine_print(const json_t *machine);

#endif

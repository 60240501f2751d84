/* Makes the JSON document of a profile. */
#ifndef ANALYSIS_PROFILE_H
#define ANALYSIS_PROFILE_H

#include "papillon/analysis/stack_totals.h"

/* `folder` is the recordings'. It finishes the profile's problems. */
json_t *profile_document(struct profile *profile, const char *folder);

#endif

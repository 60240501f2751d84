/* Compiles the definitions of events that are worked out from others. */
#ifndef EVENTS_DERIVED_H
#define EVENTS_DERIVED_H

#include "events/event.h"

/* 1 if this kind has a formula before its bases, 0 if not, or an error if there is no such kind. */
int derived_takes_formula(struct text kind);

int derived_compile(struct text kind, struct text formula, const struct event *const *bases,
                    size_t count, struct derived *derived);

/* Whether its value is just that of its first base. */
static inline bool derived_is_alias(const struct derived *derived)
{
    return derived->formula.count == 1 && derived->formula.operations[0].kind == 'N';
}

#endif

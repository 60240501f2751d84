/* Gives the same bytes to each of the library's parsers: of event names, formulas and files of
 * events. */
#ifndef FUZZ_PARSERS_H
#define FUZZ_PARSERS_H

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "events/catalogue.h"
#include "events/user_file.h"

/* What parses must print as a formula that parses to the same value. */
static inline bool formula_holds(int (*parse)(struct text, size_t, struct formula *,
                                              struct failure *),
                                 struct text text)
{
    static const long long terms[] = {0, 3, INT64_MAX};
    struct formula formula;
    struct failure failure = {0};
    char printed[FORMULA_OPERATIONS * 24];
    long long first = 0, second = 0;
    if (parse(text, 3, &formula, &failure) != PAPI_OK)
        return *failure.reason;
    bool has_value = formula_evaluate(&formula, terms, 1000, &first);
    formula_print(&formula, printed, sizeof printed);
    return formula_from_postfix(text_of(printed), 3, &formula, &failure) == PAPI_OK &&
           formula_evaluate(&formula, terms, 1000, &second) == has_value && first == second;
}

static inline bool parsers_hold(const char *bytes, size_t size)
{
    static PAPI_event_info_t info;
    char *name = strndup(bytes, size);
    const struct event *event = events_by_name(name);
    free(name);
    bool holds = !event || events_by_name(event->name) == event;
    user_file_parse("input", (struct text){bytes, size});
    for (int code = PAPI_UE_MASK; (event = events_by_code(code)); code++)
        holds &= catalogue_describe(event, &info) == PAPI_OK;
    events_forget();
    return holds && formula_holds(formula_from_infix, (struct text){bytes, size}) &&
           formula_holds(formula_from_postfix, (struct text){bytes, size});
}

#endif

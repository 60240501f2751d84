/* The arithmetic of a derived event or a metric, compiled once into postfix operations. A function
 * that takes a `failure` returns PAPI_OK, or else fills it in and returns its code. */
#ifndef UTIL_FORMULA_H
#define UTIL_FORMULA_H

#include <stdint.h>

#include "util/failure.h"
#include "util/text.h"

enum { FORMULA_OPERATIONS = 128, FORMULA_DEPTH = 32 };

struct operation {
    char kind;        /* '+', '-', '*', '/', 'N' for a term, '#' for hertz, or 'C' for a constant */
    uint8_t term;     /* of 'N' */
    uint8_t decimals; /* of 'C', whose value is digits / 10^decimals */
    uint64_t digits;
};

struct formula {
    size_t count;
    struct operation operations[FORMULA_OPERATIONS];
};

/* "N0|N1|2|*|+|" and "N0+N1*2". Terms run from N0 to one less than `terms`. */
int formula_from_postfix(struct text text, size_t terms, struct formula *formula,
                         struct failure *failure);
int formula_from_infix(struct text text, size_t terms, struct formula *formula,
                       struct failure *failure);

/* Gives the number of a term, up to 255, or fails. */
typedef int formula_namer(struct text name, void *context, struct failure *failure);

/* "misses * 1e3 / instructions": infix, with names for terms, exponents, and no hertz. */
int formula_from_names(struct text text, formula_namer *namer, void *context,
                       struct formula *formula, struct failure *failure);

/* Of the name that `text` starts with: letters, underscores and, but for the first, digits. */
size_t formula_name_length(struct text text);

int formula_append(struct formula *formula, struct operation operation, struct failure *failure);

/* In postfix form; cut short if it does not fit. */
void formula_print(const struct formula *formula, char *text, size_t size);

/* Whether it is a sum of multiples of its terms, so that its values can be added and subtracted. */
bool formula_is_linear(const struct formula *formula);

/* Works in fractions and drops the last one. Zero over zero is zero; any other division by zero, or
 * a result past 64 bits, gives false. Usable in a signal handler. */
bool formula_evaluate(const struct formula *formula, const long long *terms, int64_t hertz,
                      long long *value);

/* Keeps the fraction. Any division by zero, or a result past a double, gives false. */
bool formula_evaluate_real(const struct formula *formula, const double terms[static 1],
                           double *value);

#endif

/* Random formulas, against the same arithmetic done directly. */
#include <papi.h>
#include <stdio.h>
#include <string.h>

#include "support/check.h"
#include "util/formula.h"

static const long long terms[] = {7, 123456789, 1000};
static struct failure failure;

static unsigned pick(unsigned choices)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % choices;
}

/* Appends "a * b * c" or the like, and returns its value. */
static long long write_product(char *text, size_t size)
{
    long long product = 1;
    for (unsigned factors = 1 + pick(2), i = 0; i < factors; i++) {
        unsigned term = pick(3), constant = pick(100);
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s(N%u - %u)", i ? " * " : "", term, constant);
        product *= terms[term] - constant;
    }
    return product;
}

TEST(infix_keeps_precedence_and_its_postfix_form_gives_the_same)
{
    for (int round = 0; round < 2000; round++) {
        char infix[512] = "", postfix[1024];
        long long expected = write_product(infix, sizeof infix), value = 0;
        for (unsigned more = pick(8); more; more--) {
            bool subtracts = pick(2);
            size_t used = strlen(infix);
            snprintf(infix + used, sizeof infix - used, subtracts ? "-" : "+");
            expected += (subtracts ? -1 : 1) * write_product(infix, sizeof infix);
        }
        struct formula formula;
        assert_int_equal(formula_from_infix(text_of(infix), 3, &formula, &failure), PAPI_OK);
        assert_true(formula_evaluate(&formula, terms, 0, &value));
        assert_int_equal(value, expected);
        formula_print(&formula, postfix, sizeof postfix);
        assert_int_equal(formula_from_postfix(text_of(postfix), 3, &formula, &failure), PAPI_OK);
        assert_true(formula_evaluate(&formula, terms, 0, &value));
        assert_int_equal(value, expected);
    }
}

static long long value_of(const char *infix)
{
    struct formula formula;
    long long value = -1;
    assert_int_equal(formula_from_infix(text_of(infix), 3, &formula, &failure), PAPI_OK);
    return formula_evaluate(&formula, terms, 5, &value) ? value : -1;
}

TEST(fractions_last_until_the_end)
{
    assert_int_equal(value_of("N0 / 2"), 3);
    assert_int_equal(value_of("N0 / 2 * 4"), 14);
    assert_int_equal(value_of("N2 / 3 * 3"), 1000);
    assert_int_equal(value_of("N2 * 0.007 * #"), 35);
    assert_int_equal(value_of("N1 * N1 * N1"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(infix_keeps_precedence_and_its_postfix_form_gives_the_same),
        cmocka_unit_test(fractions_last_until_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

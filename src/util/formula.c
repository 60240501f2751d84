#include "util/formula.h"

#include <float.h>
#include <papi.h>
#include <stdio.h>
#include <string.h>

enum { MOST_DIGITS = 18 };

struct parser {
    struct text rest;
    size_t terms;
    struct formula *formula;
    formula_namer *namer; /* NULL where terms are numbered */
    void *context;
    struct failure *failure;
};

static bool is_operator(char kind)
{
    return kind == '+' || kind == '-' || kind == '*' || kind == '/';
}

static uint64_t power_of_ten(unsigned exponent)
{
    uint64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

int formula_append(struct formula *formula, struct operation operation, struct failure *failure)
{
    int depth = is_operator(operation.kind) ? -1 : 1;
    for (size_t i = 0; i < formula->count; i++)
        depth += is_operator(formula->operations[i].kind) ? -1 : 1;
    if (depth < 1)
        return failure_set(failure, PAPI_EINVAL, "the formula's \"%c\" lacks an operand",
                           operation.kind);
    if (formula->count == FORMULA_OPERATIONS || depth > FORMULA_DEPTH)
        return failure_set(failure, PAPI_ECOUNT,
                           "a formula may have at most %d operations, %d deep", FORMULA_OPERATIONS,
                           FORMULA_DEPTH);
    formula->operations[formula->count++] = operation;
    return PAPI_OK;
}

static int emit(struct parser *parser, struct operation operation)
{
    return formula_append(parser->formula, operation, parser->failure);
}

/* The next character that is not blank; 0 at the end. */
static char peek(struct parser *parser)
{
    parser->rest = text_trim(parser->rest);
    if (parser->rest.length == 0)
        return 0;
    return parser->rest.start[0];
}

static char take(struct parser *parser)
{
    parser->rest.length--;
    return *parser->rest.start++;
}

static int unexpected(const struct parser *parser)
{
    if (parser->rest.length == 0)
        return failure_set(parser->failure, PAPI_EINVAL, "the formula ends too soon");
    return failure_set(parser->failure, PAPI_EINVAL, "the formula makes no sense from \"%.*s\" on",
                       (int)parser->rest.length, parser->rest.start);
}

/* Returns how many there were. */
static int take_digits(struct parser *parser, uint64_t *value)
{
    int count = 0;
    for (; parser->rest.length && *parser->rest.start >= '0' && *parser->rest.start <= '9'; count++)
        *value = *value * 10 + (uint64_t)(take(parser) - '0');
    return count;
}

static int parse_term(struct parser *parser)
{
    uint64_t term = 0;
    int digits = take_digits(parser, &term);
    if (digits == 0)
        return unexpected(parser);
    if (digits > MOST_DIGITS || term >= parser->terms)
        return failure_set(parser->failure, PAPI_EINVAL,
                           "the formula has N%llu, but only %zu base events follow it",
                           (unsigned long long)term, parser->terms);
    return emit(parser, (struct operation){.kind = 'N', .term = (uint8_t)term});
}

size_t formula_name_length(struct text text)
{
    size_t length = 0;
    for (; length < text.length; length++) {
        char letter = text.start[length];
        if (!(letter >= 'a' && letter <= 'z') && !(letter >= 'A' && letter <= 'Z') &&
            letter != '_' && !(length && letter >= '0' && letter <= '9'))
            break;
    }
    return length;
}

static int parse_name(struct parser *parser)
{
    struct text name = {parser->rest.start, formula_name_length(parser->rest)};
    parser->rest = (struct text){name.start + name.length, parser->rest.length - name.length};
    int term = parser->namer(name, parser->context, parser->failure);
    if (term < 0)
        return term;
    return emit(parser, (struct operation){.kind = 'N', .term = (uint8_t)term});
}

/* What follows the e of 1e9 or 1.0E-06, as a factor or a divisor. */
static int parse_exponent(struct parser *parser)
{
    bool divides = !text_skip_prefix(&parser->rest, "+") && text_skip_prefix(&parser->rest, "-");
    uint64_t exponent = 0;
    int digits = take_digits(parser, &exponent);
    if (digits == 0)
        return unexpected(parser);
    if (digits > MOST_DIGITS || exponent > MOST_DIGITS)
        return failure_set(parser->failure, PAPI_EINVAL, "an exponent may be at most %d",
                           MOST_DIGITS);
    int result =
        emit(parser, (struct operation){.kind = 'C', .digits = power_of_ten((unsigned)exponent)});
    return result == PAPI_OK ? emit(parser, (struct operation){.kind = divides ? '/' : '*'})
                             : result;
}

static int parse_number(struct parser *parser)
{
    uint64_t digits = 0;
    int whole = take_digits(parser, &digits);
    int decimals = text_skip_prefix(&parser->rest, ".") ? take_digits(parser, &digits) : 0;
    if (whole + decimals == 0)
        return unexpected(parser);
    if (whole + decimals > MOST_DIGITS)
        return failure_set(parser->failure, PAPI_EINVAL,
                           "a number in a formula may have at most %d digits", MOST_DIGITS);
    int result = emit(parser, (struct operation){'C', 0, (uint8_t)decimals, digits});
    bool has_exponent = result == PAPI_OK && parser->namer && text_skip_prefix(&parser->rest, "e");
    return has_exponent ? parse_exponent(parser) : result;
}

static int parse_operand(struct parser *parser)
{
    peek(parser);
    if (parser->namer)
        return formula_name_length(parser->rest) ? parse_name(parser) : parse_number(parser);
    if (text_skip_prefix(&parser->rest, "#"))
        return emit(parser, (struct operation){.kind = '#'});
    return text_skip_prefix(&parser->rest, "N") ? parse_term(parser) : parse_number(parser);
}

int formula_from_postfix(struct text text, size_t terms, struct formula *formula,
                         struct failure *failure)
{
    struct parser parser = {.rest = text, .terms = terms, .formula = formula, .failure = failure};
    int depth = 0;
    formula->count = 0;
    while (peek(&parser) || parser.rest.length) {
        if (text_skip_prefix(&parser.rest, "|"))
            continue;
        bool operates = is_operator(peek(&parser));
        int result = operates ? emit(&parser, (struct operation){.kind = take(&parser)})
                              : parse_operand(&parser);
        if (result != PAPI_OK)
            return result;
        depth += operates ? -1 : 1;
    }
    return depth == 1
               ? PAPI_OK
               : failure_set(failure, PAPI_EINVAL, "the formula leaves %d values, not one", depth);
}

static int precedence(char kind)
{
    return kind == '(' ? 0 : kind == '+' || kind == '-' ? 1 : 2;
}

/* The operators and parentheses that still await their right-hand sides. */
struct waiting {
    size_t count;
    char kinds[2 * FORMULA_DEPTH];
};

static int release(struct parser *parser, struct waiting *waiting, int down_to)
{
    int result = PAPI_OK;
    while (result == PAPI_OK && waiting->count &&
           precedence(waiting->kinds[waiting->count - 1]) >= down_to)
        result = emit(parser, (struct operation){.kind = waiting->kinds[--waiting->count]});
    return result;
}

static int hold(struct parser *parser, struct waiting *waiting, char kind)
{
    if (waiting->count == sizeof waiting->kinds)
        return failure_set(parser->failure, PAPI_ECOUNT, "a formula may be at most %d deep",
                           FORMULA_DEPTH);
    waiting->kinds[waiting->count++] = kind;
    return PAPI_OK;
}

/* An operand, with the parentheses that open before it and close after it. */
static int parse_group(struct parser *parser, struct waiting *waiting)
{
    int result = PAPI_OK;
    while (result == PAPI_OK && peek(parser) == '(')
        result = hold(parser, waiting, take(parser));
    if (result == PAPI_OK)
        result = parse_operand(parser);
    while (result == PAPI_OK && peek(parser) == ')') {
        result = release(parser, waiting, 1);
        if (waiting->count == 0)
            return unexpected(parser);
        waiting->count--;
        take(parser);
    }
    return result;
}

static int parse_infix(struct parser parser)
{
    struct waiting waiting = {0};
    parser.formula->count = 0;
    int result = parse_group(&parser, &waiting);
    while (result == PAPI_OK && is_operator(peek(&parser))) {
        result = release(&parser, &waiting, precedence(peek(&parser)));
        if (result == PAPI_OK)
            result = hold(&parser, &waiting, take(&parser));
        if (result == PAPI_OK)
            result = parse_group(&parser, &waiting);
    }
    if (result == PAPI_OK)
        result = release(&parser, &waiting, 1);
    return result == PAPI_OK && (parser.rest.length || waiting.count) ? unexpected(&parser)
                                                                      : result;
}

int formula_from_infix(struct text text, size_t terms, struct formula *formula,
                       struct failure *failure)
{
    return parse_infix(
        (struct parser){.rest = text, .terms = terms, .formula = formula, .failure = failure});
}

int formula_from_names(struct text text, formula_namer *namer, void *context,
                       struct formula *formula, struct failure *failure)
{
    return parse_infix((struct parser){text, 0, formula, namer, context, failure});
}

void formula_print(const struct formula *formula, char *text, size_t size)
{
    text[0] = '\0';
    for (const struct operation *operation = formula->operations;
         operation < formula->operations + formula->count; operation++) {
        size_t used = strlen(text);
        unsigned long long unit = power_of_ten(operation->decimals);
        if (operation->kind == 'N')
            snprintf(text + used, size - used, "N%d|", operation->term);
        else if (operation->kind != 'C')
            snprintf(text + used, size - used, "%c|", operation->kind);
        else if (operation->decimals)
            snprintf(text + used, size - used, "%llu.%0*llu|", operation->digits / unit,
                     operation->decimals, operation->digits % unit);
        else
            snprintf(text + used, size - used, "%llu|", (unsigned long long)operation->digits);
    }
}

/* The terms are in one of the two arrays. */
struct operands {
    bool are_real;
    const long long *whole;
    const double *real;
    int64_t hertz;
};

static long double operand_value(const struct operation *operation, struct operands operands)
{
    if (operation->kind == 'C')
        return (long double)operation->digits / power_of_ten(operation->decimals);
    if (operation->kind != 'N')
        return operands.hertz;
    return operands.are_real ? (long double)operands.real[operation->term]
                             : (long double)operands.whole[operation->term];
}

static bool work_out(const struct formula *formula, struct operands operands, long double *value)
{
    long double stack[FORMULA_DEPTH + 1] = {0};
    long double *top = stack;
    for (const struct operation *operation = formula->operations;
         operation < formula->operations + formula->count; operation++) {
        if (!is_operator(operation->kind)) {
            *++top = operand_value(operation, operands);
            continue;
        }
        if (top < stack + 2)
            return false;
        long double right = *top--;
        if (operation->kind == '+')
            *top += right;
        else if (operation->kind == '-')
            *top -= right;
        else if (operation->kind == '*')
            *top *= right;
        else if (right != 0)
            *top /= right;
        else if (*top != 0 || operands.are_real)
            return false;
    }
    *value = *top;
    return true;
}

bool formula_evaluate(const struct formula *formula, const long long *terms, int64_t hertz,
                      long long *value)
{
    long double exact;
    if (!work_out(formula, (struct operands){.whole = terms, .hertz = hertz}, &exact) ||
        !(exact >= -0x1p63L && exact < 0x1p63L))
        return false;
    /* A result that is whole but for rounding, such as 10 * 0.3, must not lose one. */
    long double nudge = exact < 0 ? -0x1p-24L : 0x1p-24L;
    *value = (long long)(exact + nudge);
    return true;
}

bool formula_evaluate_real(const struct formula *formula, const double terms[static 1],
                           double *value)
{
    long double exact;
    if (!work_out(formula, (struct operands){true, .real = terms}, &exact) ||
        !(exact >= -DBL_MAX && exact <= DBL_MAX))
        return false;
    *value = (double)exact;
    return true;
}

bool formula_is_linear(const struct formula *formula)
{
    bool has_term[FORMULA_OPERATIONS] = {0};
    size_t depth = 0;
    for (size_t i = 0; i < formula->count; i++) {
        char kind = formula->operations[i].kind;
        if (!strchr("+-*/", kind)) {
            has_term[depth++] = kind == 'N';
            continue;
        }
        if (depth < 2)
            return false;
        bool right = has_term[--depth], left = has_term[depth - 1];
        if (kind == '*' ? left && right : kind == '/' ? right : left != right)
            return false;
        has_term[depth - 1] = left || right;
    }
    return has_term[0];
}

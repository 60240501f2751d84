#include "engine/differential/generator.h"

#include <stdlib.h>
#include <string.h>

#include "engine/differential/forms.h"
#include "engine/differential/listing.h"
#include "engine/differential/operands.h"
#include "engine/differential/sandbox.h"
#include "support/check.h"
#include "support/random.h"

enum { OUTER_FORMS = 70, DEEPEST = 3, MOST_ROUNDS = 40, MOST_REPEATS = 60, ADDRESS_REGISTERS = 2 };

static const char register_blanks[] = "abcp";
enum { FORM_REGISTERS = sizeof register_blanks - 1, POINTER = FORM_REGISTERS - 1 };

/* One use of a form. */
struct instance {
    struct generator *generator;
    struct scope scope; /* for its own addresses, and for its bodies */
    int registers[FORM_REGISTERS];
    int size, rounds, label;
};

static int between(struct generator *generator, int lowest, int highest)
{
    return random_between(&generator->random, lowest, highest);
}

static const char *size_name(int size)
{
    static const char *const names[] = {
        [1] = "byte",   [2] = "word",     [4] = "dword",    [8] = "qword",
        [10] = "tbyte", [16] = "xmmword", [32] = "ymmword", [64] = "zmmword"};
    return names[size];
}

static int context_slot(int number)
{
    static const int slots[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                REG_RSP, REG_RBP, REG_RSI, REG_RDI};
    return number < 8 ? slots[number] : REG_R8 + number - 8;
}

static bool fill_number(const struct instance *instance, const char *name, FILE *out)
{
    static const int strides[] = {0, 1, 4, 8, 8, -8, 24, 64, -64, 136};
    struct generator *generator = instance->generator;
    if (strcmp(name, "i") == 0)
        return fprintf(out, "%d", between(generator, 0, 127));
    if (strcmp(name, "wide") == 0)
        return fprintf(out, "%#lx", random_next(&generator->random));
    if (strcmp(name, "n") == 0)
        return fprintf(out, "%d", instance->rounds);
    if (strcmp(name, "stride") == 0)
        return fprintf(out, "%d", strides[between(generator, 0, 9)]);
    if (strcmp(name, "low") == 0)
        return fprintf(out, "%d", operand_low_address(generator));
    if (strcmp(name, "in_gs") == 0)
        return fprintf(out, "GS_TO_DATA + %d", operand_data_offset(generator));
    if (strcmp(name, "slot") == 0)
        return fprintf(out, "%d", context_slot(instance->registers[0]));
    return false;
}

static bool fill_register(const struct instance *instance, const char *name, int size, FILE *out)
{
    struct generator *generator = instance->generator;
    switch (strlen(name) == 1 ? name[0] : 0) {
    case 'a':
    case 'b':
    case 'c':
    case 'p': {
        int number = instance->registers[strchr(register_blanks, name[0]) - register_blanks];
        return fprintf(out, "%s", operand_register_name(number, size));
    }
    case 'r':
        return fprintf(out, "%s",
                       operand_register_name(operand_register_among(generator, ~0U), size));
    case 'h':
        return fprintf(out, "%ch", "abcd"[between(generator, 0, 3)]);
    case 'k':
        return fprintf(out, "k%d", between(generator, 1, 7));
    case 'x':
        return fprintf(out, "xmm%d", between(generator, 0, 15));
    case 'v':
    case 'z':
        return fprintf(out, "%cmm%d", size_name(size)[0],
                       between(generator, 0, name[0] == 'z' ? 31 : 15));
    default:
        return false;
    }
}

static bool fill_memory(const struct instance *instance, const char *name, int size, FILE *out)
{
    char address[OPERAND_SIZE];
    if (strcmp(name, "data") == 0)
        return fprintf(out, "[rip + DATA + %d]", operand_data_offset(instance->generator));
    if (strcmp(name, "m") == 0)
        fprintf(out, "%s ptr ", size_name(size));
    else if (strcmp(name, "at") != 0)
        return false;
    operand_address(instance->generator, &instance->scope, address);
    return fprintf(out, "%s", address);
}

static void fill_blank(const struct instance *instance, const char *name, int number, FILE *out)
{
    static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                             "s", "ns", "p", "np", "l", "ge", "le", "g"};
    int size = number ? number : instance->size;
    if (!*name)
        fprintf(out, "label_%d_%d", instance->label, number);
    else if (strcmp(name, "cc") == 0)
        fputs(conditions[between(instance->generator, 0, 15)], out);
    else if (!fill_number(instance, name, out) && !fill_register(instance, name, size, out) &&
             !fill_memory(instance, name, size, out))
        fail_msg("no blank is called <%s>", name);
}

static void write_statement(const struct instance *instance, const char *statement)
{
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (const char *next = statement; *next; next++) {
        if (*next != '<') {
            fputc(*next, out);
            continue;
        }
        char name[16] = "", *end;
        size_t length = strcspn(++next, "0123456789>");
        memcpy(name, next, length);
        fill_blank(instance, name, (int)strtol(next + length, &end, 10), out);
        next = end;
    }
    fclose(out);
    listing_add(instance->generator->listing, "%s", text);
}

static bool has_register(const struct form *form, int blank)
{
    for (const char *at = form->text; (at = strchr(at, '<')); at++)
        if (at[1] == register_blanks[blank] && strchr(">1248", at[2]))
            return true;
    return blank == 0 && strstr(form->text, "<slot>");
}

static bool fits(const struct form *form, const struct scope *scope)
{
    int needed = ADDRESS_REGISTERS;
    for (int i = 0; i < FORM_REGISTERS; i++)
        needed += has_register(form, i);
    return !(form->written & scope->kept) &&
           __builtin_popcount(scope->kept | form->written) + needed <= 16;
}

static const struct form *choose_form(struct generator *generator, const struct scope *scope)
{
    enum { MOST_WEIGHT = 40 };
    int choices = scope->depth < DEEPEST ? FAMILIES : PLAIN_FAMILIES;
    for (;;) {
        const struct family *family = &families[between(generator, 0, choices - 1)];
        const struct form *form = &family->forms[between(generator, 0, (int)family->count - 1)];
        if (between(generator, 1, MOST_WEIGHT) <= family->weight &&
            !(family->needs & ~generator->features) && fits(form, scope))
            return form;
    }
}

static struct instance instantiate(struct generator *generator, const struct form *form,
                                   const struct scope *scope)
{
    struct instance instance = {
        .generator = generator, .scope = *scope, .label = generator->labels++};
    do
        instance.size = 1 << between(generator, 0, 6);
    while (!(form->sizes & (unsigned)instance.size));

    int most = MOST_REPEATS / scope->repeats;
    instance.rounds = between(generator, 1, most < MOST_ROUNDS ? most : MOST_ROUNDS);
    if (strstr(form->text, "<n>"))
        instance.scope.repeats *= instance.rounds;

    unsigned taken = scope->kept | form->written;
    for (int i = 0; i < FORM_REGISTERS; i++) {
        if (has_register(form, i)) {
            instance.registers[i] = operand_register_among(generator, ~taken);
            taken |= 1U << instance.registers[i];
        }
    }
    /* A lone instruction may have the same register in its address and as its result. */
    if (strchr(form->text, ';'))
        instance.scope.kept = taken;
    if (has_register(form, POINTER))
        instance.scope.pointers |= 1U << instance.registers[POINTER];
    return instance;
}

static void write_crowd(const struct instance *instance)
{
    unsigned crowd = ~(unsigned)RSP;
    for (int spared = between(instance->generator, 1, 4); spared > 0; spared--)
        crowd &= ~(1U << operand_register_among(instance->generator, crowd));
    for (int number = 0; number < 16; number++)
        if (crowd >> number & 1)
            listing_add(instance->generator->listing, "adc [%s + %d], %s #LS",
                        operand_register_name(instance->registers[POINTER], 8),
                        between(instance->generator, -70, 140), operand_register_name(number, 8));
}

// NOLINTBEGIN(misc-no-recursion): forms nest, to a depth of DEEPEST.
static void write_forms(struct generator *generator, const struct scope *scope, int count);

static void write_part(const struct instance *instance, const char *statement)
{
    struct scope inner = instance->scope;
    bool is_plain = strcmp(statement, "<plain>") == 0, moves = strcmp(statement, "<inner>") == 0;
    if (strcmp(statement, "<crowd>") == 0) {
        write_crowd(instance);
        return;
    }
    if (!is_plain && !moves && strcmp(statement, "<body>") != 0) {
        write_statement(instance, statement);
        return;
    }
    inner.depth = is_plain ? DEEPEST : inner.depth + 1;
    inner.stack_has_moved |= moves;
    write_forms(instance->generator, &inner, between(instance->generator, 1, 5));
}

static void write_forms(struct generator *generator, const struct scope *scope, int count)
{
    for (int i = 0; i < count; i++) {
        const struct form *form = choose_form(generator, scope);
        struct instance instance = instantiate(generator, form, scope);
        char *text = strdup(form->text);
        for (char *rest = text, *statement; (statement = strsep(&rest, ";"));)
            write_part(&instance, statement + strspn(statement, " "));
        free(text);
    }
}
// NOLINTEND(misc-no-recursion)

void generator_write(FILE *listing, uint64_t seed, unsigned features)
{
    struct generator generator = {.listing = listing, .random = seed, .features = features};
    write_forms(&generator, &(struct scope){.kept = RSP, .repeats = 1}, OUTER_FORMS);
}

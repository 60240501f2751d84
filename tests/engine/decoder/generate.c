/* Writes the decoder's tables to its standard output. Equal forms and equal nodes are shared, and
 * the commonest maps come first, so that a process touches few pages. */
#include <Zydis/Zydis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/decoder/probe.h"

enum { MOST_LINKS = LINK_PLACE_UNIT << LINK_FIELD_SHIFT, MOST_FORMS = 4096, MOST_OPERANDS = 256 };

static uint16_t roots[OPCODE_MAPS][256], nodes[MOST_LINKS];
static struct form found_forms[MOST_FORMS] = {{.special = SPECIAL_UNKNOWN}};
static struct form_operand found_operands[MOST_OPERANDS];

/* Rows of bytes that are each kept once. An item may fill several. */
struct table {
    void *rows;
    size_t row_size, count, capacity;
};

static struct table node_table = {nodes, sizeof *nodes *LINK_PLACE_UNIT, 0,
                                  MOST_LINKS / LINK_PLACE_UNIT};
static struct table form_table = {found_forms, sizeof *found_forms, 1, MOST_FORMS};
static struct table operand_table = {found_operands, sizeof *found_operands, 1, MOST_OPERANDS};

static uint16_t table_add(struct table *table, const void *item, size_t size)
{
    size_t rows = (size + table->row_size - 1) / table->row_size;
    char *start = table->rows;
    for (size_t row = 0; row + rows <= table->count; row++)
        if (memcmp(start + row * table->row_size, item, size) == 0)
            return (uint16_t)row;
    if (table->count + rows > table->capacity) {
        fputs("A table has outgrown the numbers that link to it.\n", stderr);
        exit(1);
    }
    memcpy(start + table->count * table->row_size, item, size);
    table->count += rows;
    return (uint16_t)(table->count - rows);
}

static uint16_t link_to_form(enum opcode_map map, uint8_t opcode, unsigned key)
{
    struct probed probed;
    if (!probe_form(map, opcode, key, &probed))
        return 0;
    for (unsigned i = 0; i < MAX_MEMORY_OPERANDS; i++)
        probed.form.operands[i] =
            (uint8_t)table_add(&operand_table, &probed.operands[i], sizeof *probed.operands);
    return table_add(&form_table, &probed.form, sizeof probed.form);
}

/* The order in which fields are tested: pp, reg, the operand's shape, the vector length, rm, B. */
static const unsigned field_order[KEY_FIELDS] = {3, 1, 2, 4, 0, 5};

/* NOLINTNEXTLINE(misc-no-recursion): once for each field */
static uint16_t link_to_tree(enum opcode_map map, uint8_t opcode, unsigned key, unsigned depth)
{
    if (depth == KEY_FIELDS)
        return link_to_form(map, opcode, key);
    unsigned field = field_order[depth], shift = field * KEY_FIELD_BITS;
    unsigned bits = (probe_key_bits(map) >> shift) % (1U << KEY_FIELD_BITS);
    uint16_t links[1 << KEY_FIELD_BITS];
    bool matters = false;
    for (unsigned value = 0; value <= bits; value++) {
        links[value] = link_to_tree(map, opcode, key | value << shift, depth + 1);
        matters |= links[value] != links[0];
    }
    if (!matters)
        return links[0];
    return (uint16_t)(LINK_IS_NODE | field << LINK_FIELD_SHIFT |
                      table_add(&node_table, links, (bits + 1) * sizeof *links));
}

static void print_links(const uint16_t *links, size_t count)
{
    enum { IN_A_LINE = 32 };
    for (size_t i = 0; i < count; i++)
        printf("%u,%s", links[i], (i + 1) % IN_A_LINE && i + 1 < count ? "" : "\n");
}

static void print_form(const struct form *form)
{
    printf("{{%u,%u},%u,%u,%u,%u,%u,%u,%u,%u,%u,%u,{%u,%u,%u}},", form->weight.counters,
           form->weight.operations, form->registers, form->written, form->forbidden, form->traits,
           form->roles, form->immediate_size, form->displacement_shift, form->flow,
           form->stride_rule, form->special, form->operands[0], form->operands[1],
           form->operands[2]);
}

static void print_tables(void)
{
    printf("/* Generated with Zydis %u.%u by tests/engine/decoder/generate.c. Do not edit.\n"
           " * `make decoder-tables` writes it again, as any change to forms.h, or to the counters "
           "or\n"
           " * flows of an instruction, requires. */\n"
           "#include \"engine/x86_64/forms.h\"\n\n/* clang-format off */\n",
           ZYDIS_VERSION_MAJOR(ZydisGetVersion()), ZYDIS_VERSION_MINOR(ZydisGetVersion()));
    puts("const uint16_t form_roots[OPCODE_MAPS][256] = {");
    for (unsigned map = 0; map < OPCODE_MAPS; map++) {
        putchar('{');
        print_links(roots[map], 256);
        puts("},");
    }
    puts("};\n\nconst uint16_t form_nodes[] = {");
    print_links(nodes, node_table.count * LINK_PLACE_UNIT);
    printf("};\n\nconst struct form_operand form_operands[] = {");
    for (size_t i = 0; i < operand_table.count; i++)
        printf("%s{%u,%u,%u},", i % 12 ? "" : "\n", found_operands[i].size, found_operands[i].base,
               found_operands[i].traits);
    printf("\n};\n\nconst struct form forms[] = {");
    for (size_t i = 0; i < form_table.count; i++) {
        fputs(i % 4 ? "" : "\n", stdout);
        print_form(&found_forms[i]);
    }
    puts("\n};");
}

int main(void)
{
    for (unsigned map = 0; map < OPCODE_MAPS; map++)
        for (unsigned opcode = 0; opcode < 256; opcode++)
            roots[map][opcode] = link_to_tree(map, (uint8_t)opcode, 0, 0);
    print_tables();
    return fflush(stdout) != 0;
}

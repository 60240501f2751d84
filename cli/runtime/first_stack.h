/* The stack that the kernel has made for the runtime, and its change into the one that it would
 * have made for the program. Even the addresses are the same, since instruction counts depend on
 * them. */
#ifndef RUNTIME_FIRST_STACK_H
#define RUNTIME_FIRST_STACK_H

#include <link.h>

#include "engine/remote/handoff.h"

enum { MOST_AUXILIARY = 64 };

struct first_stack {
    uint64_t *pointer;                     /* to the count of arguments */
    size_t argument_count, variable_count; /* without the handoff's strings */
    char *arguments, *variables, *end;     /* their strings */
    const char *handoff[HANDOFF_STRINGS];  /* until first_stack_rebuild */
    char *top;
    ElfW(auxv_t) auxiliary[MOST_AUXILIARY];
    size_t auxiliary_count; /* with the one that ends them */
};

/* False if it is too short to have a handoff. */
bool first_stack_read(struct first_stack *stack, uint64_t *pointer);

/* 0 if the kernel has not given that entry, which then cannot be set. */
uint64_t first_stack_get(const struct first_stack *stack, uint64_t type);
void first_stack_set(struct first_stack *stack, uint64_t type, uint64_t value);

/* The kernel must be told if the strings are moved. `name` is the program's, as exec was given it.
 */
void first_stack_rebuild(struct first_stack *stack, const char *name, bool may_move_strings);

#endif

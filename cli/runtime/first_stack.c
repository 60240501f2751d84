/* From its top, a stack has a null word, the program's name, and the strings of the environment and
 * the arguments. After a random gap come the platform's name and some random bytes, and then the
 * auxiliary vector, the pointers to the strings, and the count. */
#include "runtime/first_stack.h"

#include <string.h>

enum { ALIGNMENT = 16, RANDOM_BYTES = 16 };

static char *string_end(char *text)
{
    return text + strlen(text) + 1;
}

bool first_stack_read(struct first_stack *stack, uint64_t *pointer)
{
    char **arguments = (char **)(pointer + 1), **variables = arguments + *pointer + 1;
    size_t count = 0;
    while (variables[count])
        count++;
    if (count < HANDOFF_STRINGS)
        return false;
    stack->pointer = pointer;
    stack->argument_count = *pointer;
    stack->variable_count = count - HANDOFF_STRINGS;
    stack->variables = variables[0];
    stack->arguments = *pointer ? arguments[0] : variables[0];
    stack->end = variables[stack->variable_count];
    memcpy(stack->handoff, variables + stack->variable_count, sizeof stack->handoff);

    const ElfW(auxv_t) *entry = (const ElfW(auxv_t) *)(variables + count + 1);
    for (stack->auxiliary_count = 0;
         entry->a_type != AT_NULL && stack->auxiliary_count + 1 < MOST_AUXILIARY;)
        stack->auxiliary[stack->auxiliary_count++] = *entry++;
    stack->auxiliary[stack->auxiliary_count++] = (ElfW(auxv_t)){.a_type = AT_NULL};
    stack->top = string_end(string_end(variables[count - 1])) + sizeof(uint64_t);
    return true;
}

uint64_t first_stack_get(const struct first_stack *stack, uint64_t type)
{
    for (size_t i = 0; i < stack->auxiliary_count; i++)
        if (stack->auxiliary[i].a_type == type)
            return stack->auxiliary[i].a_un.a_val;
    return 0;
}

void first_stack_set(struct first_stack *stack, uint64_t type, uint64_t value)
{
    for (size_t i = 0; i < stack->auxiliary_count; i++)
        if (stack->auxiliary[i].a_type == type)
            stack->auxiliary[i].a_un.a_val = value;
}

static uintptr_t align_down(const char *address)
{
    return (uintptr_t)address & -(uintptr_t)ALIGNMENT;
}

/* Returns where the next string starts. */
static char *point_at(uint64_t **word, char *strings, size_t count)
{
    for (size_t i = 0; i < count; i++, strings = string_end(strings))
        *(*word)++ = (uintptr_t)strings;
    *(*word)++ = 0;
    return strings;
}

/* Everything moves up, so each part is moved before the one below it. */
void first_stack_rebuild(struct first_stack *stack, const char *name, bool may_move_strings)
{
    size_t name_size = strlen(name) + 1, strings_size = (size_t)(stack->end - stack->arguments);
    char *old_bottom = (char *)stack->pointer, *old_strings = stack->arguments;
    char *new_name = stack->top - sizeof(uint64_t) - name_size;
    memmove(new_name, name, name_size);
    first_stack_set(stack, AT_EXECFN, (uintptr_t)new_name);
    if (may_move_strings) {
        stack->arguments = memmove(new_name - strings_size, old_strings, strings_size);
        stack->end = new_name;
    }
    memset(stack->end, 0, (size_t)(new_name - stack->end));

    size_t shift = align_down(stack->arguments) - align_down(old_strings);
    char *random = (char *)first_stack_get(stack, AT_RANDOM);
    char *platform = (char *)first_stack_get(stack, AT_PLATFORM);
    size_t size = platform ? (size_t)(string_end(platform) - random) : RANDOM_BYTES;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every kernel gives those bytes */
    random = memmove(random + shift, random, size);
    first_stack_set(stack, AT_RANDOM, (uintptr_t)random);
    first_stack_set(stack, AT_PLATFORM, (uintptr_t)platform + shift);
    memset(random + size, 0, (size_t)(stack->arguments - (random + size)));
    memset(old_bottom, 0, (size_t)(random - old_bottom));

    size_t vector_size = stack->auxiliary_count * sizeof *stack->auxiliary;
    size_t words = stack->argument_count + stack->variable_count + 3;
    uint64_t *word = stack->pointer =
        (uint64_t *)align_down(random - vector_size - words * sizeof *word);
    *word++ = stack->argument_count;
    stack->variables = point_at(&word, stack->arguments, stack->argument_count);
    point_at(&word, stack->variables, stack->variable_count);
    memcpy(word, stack->auxiliary, vector_size);
}

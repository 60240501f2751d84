#include "papillon/unwind/unwinder.h"

#include "papillon/unwind/expression.h"

/* A frame of this size may well have been left since its sample, with no trace in the copy. */
enum { LARGE_FRAME = 2048 };

static bool make_signal_row(int tid, uint64_t return_address, struct cfi_row *row)
{
    size_t offset = processor_signal_frame(tid, return_address);
    *row = (struct cfi_row){
        .frame_register = CFI_STACK_POINTER, .return_register = CFI_PC, .is_signal_frame = true};
    for (size_t i = 0; i < CFI_REGISTERS; i++) {
        row->kinds[i] = RULE_AT_OFFSET;
        row->operands[i] = offset + i * sizeof(uint64_t);
    }
    return offset;
}

static const struct cfi_row *find_row(struct unwinder *unwinder, struct code_place code,
                                      uint64_t return_address)
{
    if (!code.image)
        return NULL;
    uint64_t hash = (code.address + (uintptr_t)code.image) * 0x9e3779b97f4a7c15U;
    struct known_row *known = &unwinder->rows[hash >> (64 - KNOWN_ROW_BITS)];
    if (known->code.image != code.image || known->code.address != code.address) {
        const struct cfi_table *table = &code.image->table;
        known->code = code;
        known->is_found = (return_address && *code.image->module.path != '/' &&
                           make_signal_row(unwinder->memory.tid, return_address, &known->row)) ||
                          cfi_find_row(table, code.address + table->bias, &known->row);
    }
    return known->is_found ? &known->row : NULL;
}

static const struct cfi_row *find_frame(struct unwinder *unwinder, uint64_t address, bool is_return,
                                        struct frame *frame)
{
    struct code_place code = images_locate(&unwinder->images, unwinder->space, unwinder->memory.tid,
                                           address - is_return);
    const struct cfi_row *row = find_row(unwinder, code, is_return ? address : 0);
    *frame = (struct frame){address, .code = code, .is_signal_frame = row && row->is_signal_frame};
    frame->code.address += is_return && frame->is_signal_frame;
    return row;
}

struct frame unwinder_frame(struct unwinder *unwinder, uint64_t address, bool is_return)
{
    struct frame frame;
    find_frame(unwinder, address, is_return, &frame);
    return frame;
}

static bool recover(const struct cfi_row *row, size_t number, uint64_t frame,
                    const uint64_t *registers, struct stack_memory *memory, uint64_t *value)
{
    uint64_t operand = row->operands[number];
    enum rule_kind kind = row->kinds[number];
    *value = frame;
    if (kind == RULE_SAME || kind == RULE_UNDEFINED)
        *value = number == CFI_STACK_POINTER ? frame : registers[number];
    else if (kind == RULE_AT_OFFSET || kind == RULE_IS_OFFSET)
        *value += operand;
    else if (kind == RULE_IS_REGISTER && operand < CFI_REGISTERS)
        *value = registers[operand];
    else if (kind == RULE_IS_REGISTER || !expression_evaluate(operand, registers, memory, value))
        return false;
    return (kind != RULE_AT_OFFSET && kind != RULE_AT_EXPRESSION) ||
           stack_memory_read(memory, *value, value);
}

/* A compiler may leave the rule of a register that an epilogue has already restored, so only two
 * must be found. */
static bool step(const struct cfi_row *row, struct stack_memory *memory, uint64_t *registers)
{
    uint64_t frame = 0, callers[CFI_REGISTERS];
    if (row->frame_expression
            ? !expression_evaluate(row->frame_expression, registers, memory, &frame)
            : row->frame_register >= CFI_REGISTERS)
        return false;
    if (!row->frame_expression)
        frame = registers[row->frame_register] + row->frame_offset;
    for (size_t i = 0; i < CFI_REGISTERS; i++) {
        if (recover(row, i, frame, registers, memory, &callers[i]))
            continue;
        if (i == row->return_register || i == CFI_STACK_POINTER)
            return false;
        callers[i] = registers[i];
    }
    callers[CFI_PC] = processor_return_address(callers[row->return_register]);
    bool has_moved = callers[CFI_PC] != registers[CFI_PC] ||
                     callers[CFI_STACK_POINTER] != registers[CFI_STACK_POINTER];
    memcpy(registers, callers, sizeof callers);
    return has_moved && registers[CFI_PC];
}

/* The dynamic linker's first instructions have no table. */
static bool is_at_entry_point(struct code_place code)
{
    enum { LENGTH_OF_ENTRY = 64 };
    return code.image && code.image->entry_point &&
           code.address - code.image->entry_point < LENGTH_OF_ENTRY;
}

/* `*copied` is how many of the frames were found from the sample alone. */
static enum stack_end climb(struct unwinder *unwinder, uint64_t *registers, struct stack *stack,
                            size_t *copied)
{
    for (bool is_return = false;;) {
        struct frame *frame = &stack->frames[stack->depth++];
        const struct cfi_row *row = find_frame(unwinder, registers[CFI_PC], is_return, frame);
        if (!row && !is_return && frame->code.image)
            row = find_frame(unwinder, processor_before_clone(unwinder->memory.tid, registers),
                             false, &(struct frame){0});
        frame->stack_pointer = registers[CFI_STACK_POINTER];
        *copied += !unwinder->memory.has_left_copy;
        if (row ? row->kinds[row->return_register] == RULE_UNDEFINED
                : is_at_entry_point(frame->code))
            return STACK_WHOLE;
        if (!row || !step(row, &unwinder->memory, registers))
            return STACK_BROKEN;
        if (stack->depth == MOST_FRAMES)
            return STACK_TOO_DEEP;
        is_return = !row->is_signal_frame;
    }
}

/* Where the frame's function starts in its file; 0 if that is unknown. */
static uint64_t function_of(const struct frame *frame)
{
    const struct cfi_table *table = frame->code.image ? &frame->code.image->table : NULL;
    uintptr_t start = table ? cfi_function_of(table, frame->code.address + table->bias) : 0;
    return start ? start - table->bias : 0;
}

static bool jumps_to(int tid, uint64_t function, uint64_t wanted)
{
    unsigned char code[1024];
    uint64_t target;
    size_t size = stack_memory_fetch(tid, function, code, sizeof code);
    for (size_t i = 0; i + BRANCH_SIZE <= size; i += INSTRUCTION_ALIGNMENT)
        if (processor_branch(code + i, function + i, &target) == BRANCH_JUMP && target == wanted)
            return true;
    return false;
}

/* False if the call goes straight to another function, which does not end in a jump to this one. */
static bool may_call(int tid, const struct frame *caller, const struct frame *callee)
{
    unsigned char code[BRANCH_SIZE];
    uint64_t call = caller->address - BRANCH_SIZE, target;
    uint64_t bias = caller->address - 1 - caller->code.address, wanted = function_of(callee) + bias;
    if (caller->code.image != callee->code.image || callee->is_signal_frame ||
        stack_memory_fetch(tid, call, code, sizeof code) != sizeof code ||
        processor_branch(code, call, &target) != BRANCH_CALL || target == wanted)
        return true;
    struct frame called = {.code = {caller->code.image, target - bias}};
    return function_of(&called) != called.code.address || jumps_to(tid, target, wanted);
}

/* The frames beyond the copy were read after the thread had moved on. They hold if the thread is
 * still in the call by which the copy ends. */
static bool callers_hold(struct unwinder *unwinder, const struct stack *stack, size_t copied)
{
    const struct stack_memory *memory = &unwinder->memory;
    const struct frame *last = &stack->frames[copied - 1];
    if (stack->end == STACK_BROKEN)
        return false;
    if (last[1].stack_pointer - last->stack_pointer >= LARGE_FRAME || copied == 1)
        return may_call(memory->tid, last + 1, last);
    uint64_t word, now;
    for (uint64_t slot = last->stack_pointer - sizeof word;
         slot - memory->start < memory->copy_size && slot >= last[-1].stack_pointer;
         slot -= sizeof word) {
        if (stack_memory_read(&unwinder->memory, slot, &word) &&
            processor_return_address(word) == last->address)
            return stack_memory_fetch(memory->tid, slot, &now, sizeof now) == sizeof now &&
                   now == word;
    }
    return true;
}

/* Failing that, they are those of the latest sample that had the same function at the same place on
 * the stack. */
static void borrow_callers(const struct unwinder *unwinder, struct stack *stack)
{
    const struct frame last = stack->frames[stack->depth - 1];
    uint64_t function = function_of(&last);
    for (size_t age = 1; age <= KEPT_STACKS && age <= unwinder->kept_count; age++) {
        const struct kept_stack *kept = &unwinder->kept[(unwinder->kept_count - age) % KEPT_STACKS];
        for (size_t i = 0; kept->tid == unwinder->memory.tid && i < kept->stack.depth; i++) {
            const struct frame *frame = &kept->stack.frames[i];
            if (frame->stack_pointer != last.stack_pointer ||
                frame->code.image != last.code.image || function_of(frame) != function)
                continue;
            while (++i < kept->stack.depth && stack->depth < MOST_FRAMES)
                stack->frames[stack->depth++] = kept->stack.frames[i];
            stack->end = i < kept->stack.depth ? STACK_TOO_DEEP : kept->stack.end;
            return;
        }
    }
}

void unwinder_read(struct unwinder *unwinder, const struct address_space *space,
                   const struct thread_context *context, struct stack *stack)
{
    uint64_t registers[CFI_REGISTERS];
    size_t copied = 0;
    memcpy(registers, context->registers, sizeof registers);
    unwinder->space = space;
    stack_memory_begin(&unwinder->memory, context->tid, registers[CFI_STACK_POINTER],
                       context->stack, context->stack_size);
    stack->depth = 0;
    stack->end = climb(unwinder, registers, stack, &copied);
    if (!context->stack || !unwinder->memory.has_left_copy ||
        (copied == stack->depth && stack->end != STACK_BROKEN))
        return;
    unwinder->long_stacks++;
    if (callers_hold(unwinder, stack, copied)) {
        struct kept_stack *kept = &unwinder->kept[unwinder->kept_count++ % KEPT_STACKS];
        kept->tid = context->tid;
        memcpy(&kept->stack, stack,
               offsetof(struct stack, frames) + stack->depth * sizeof *stack->frames);
        return;
    }
    stack->depth = copied;
    stack->end = STACK_TOO_DEEP;
    borrow_callers(unwinder, stack);
}

/* The cache model is given the addresses that generated programs really touch. The reference takes
 * them from the registers of a stepped run. See differential/seeds.h for longer runs. */
#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "engine/assembly.h"
#include "engine/differential/forms.h"
#include "engine/differential/seeds.h"
#include "engine/differential/stepper.h"
#include "engine/hierarchy.h"
#include "support/measure.h"
#include "support/process.h"
#include "support/scratch.h"

/* An L1 much smaller than the programs' data, in which a wrong address soon changes the misses. */
static const struct geometry geometry = {{64, 8}, {{64, 2}, {128, 4}, {512, 8}}};

/* The program's caller has its stack in another place in each run, which may move a few misses. */
static const struct {
    const char *name;
    int tolerance;
} presets[] = {{"PAPI_L1_DCR", 0}, {"PAPI_L1_DCW", 0}, {"PAPI_L1_LDM", 4}, {"PAPI_L1_STM", 4}};
#define EVENTS "PAPI_L1_DCR PAPI_L1_DCW PAPI_L1_LDM PAPI_L1_STM"
enum { PRESETS = sizeof presets / sizeof *presets, ROUNDS = 2 };

static struct hierarchy *reference;
static const struct program *stepped;
static uint8_t *code;

static uint64_t value_of(ZydisRegister name, const struct user_regs_struct *now)
{
    const uint64_t values[] = {now->rax, now->rcx, now->rdx, now->rbx, now->rsp, now->rbp,
                               now->rsi, now->rdi, now->r8,  now->r9,  now->r10, now->r11,
                               now->r12, now->r13, now->r14, now->r15};
    if (name == ZYDIS_REGISTER_NONE)
        return 0;
    return values[ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
                  ZYDIS_REGISTER_RAX];
}

/* What the manual says of an address beyond what its operand does. */
static int64_t implicit_offset(const ZydisDecodedInstruction *is,
                               const ZydisDecodedOperand *operand,
                               const struct user_regs_struct *now)
{
    bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (is->mnemonic == ZYDIS_MNEMONIC_XLAT)
        return (uint8_t)now->rax;
    if (operand->mem.base != ZYDIS_REGISTER_RSP)
        return 0;
    if (is_hidden)
        return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? -operand->size / 8 : 0;
    return is->mnemonic == ZYDIS_MNEMONIC_POP ? operand->size / 8 : 0;
}

/* bt and its kin take a register for a signed number of bits. */
static int64_t offset_of_bit(const ZydisDecodedInstruction *is, const ZydisDecodedOperand *operand,
                             const struct user_regs_struct *now)
{
    if (is->meta.category != ZYDIS_CATEGORY_BITBYTE ||
        operand[1].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        strncmp(ZydisMnemonicGetString(is->mnemonic), "bt", 2) != 0)
        return 0;
    uint64_t value = value_of(operand[1].reg.value, now);
    int64_t bits = operand->size == 16   ? (int16_t)value
                   : operand->size == 32 ? (int32_t)value
                                         : (int64_t)value;
    return (bits - (bits & (operand->size - 1))) / 8;
}

static uint64_t address_of(const ZydisDecodedInstruction *is, const ZydisDecodedOperand *operand,
                           const struct user_regs_struct *now)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    uint64_t address = (uint64_t)(memory->disp.value + implicit_offset(is, operand, now));
    address +=
        memory->base == ZYDIS_REGISTER_RIP ? now->rip + is->length : value_of(memory->base, now);
    address += (uint64_t)offset_of_bit(is, operand, now);
    if (is->mnemonic != ZYDIS_MNEMONIC_XLAT)
        address += memory->scale * value_of(memory->index, now);
    if (ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_GPR32 ||
        ZydisRegisterGetClass(memory->index) == ZYDIS_REGCLASS_GPR32)
        address = (uint32_t)address;
    return address + (memory->segment == ZYDIS_REGISTER_FS   ? now->fs_base
                      : memory->segment == ZYDIS_REGISTER_GS ? now->gs_base
                                                             : 0);
}

static void refer_to_operands(const ZydisDecodedInstruction *is,
                              const ZydisDecodedOperand *operands,
                              const struct user_regs_struct *now, enum access_kind kind)
{
    for (const ZydisDecodedOperand *operand = operands; operand < operands + is->operand_count;
         operand++) {
        bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && reads == (kind == READ))
            hierarchy_access(reference, kind, address_of(is, operand, now), operand->size / 8);
    }
}

/* A rep instruction is stepped once for each element. */
static void refer_to_step(const struct user_regs_struct *now)
{
    const ZydisInstructionAttributes repeats =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    const struct listed_instruction *listed = program_instruction_at(stepped, now->rip);
    ZydisDisassembledInstruction decoded;
    assert_true(ZYAN_SUCCESS(ZydisDisassembleIntel(
        ZYDIS_MACHINE_MODE_LONG_64, now->rip, code + listed->offset, listed->length, &decoded)));
    if (!(listed->traits & (LOADS | STORES)) || ((decoded.info.attributes & repeats) && !now->rcx))
        return;
    refer_to_operands(&decoded.info, decoded.operands, now, READ);
    refer_to_operands(&decoded.info, decoded.operands, now, WRITE);
}

/* What measure_net leaves out is the return, which is a read. */
static bool counts_match(const struct program *program, enum backing backing)
{
    long long values[PRESETS];
    bool match = true;
    program_install(program, backing);
    measure_net(EVENTS, (void (*)(void))(program->placement->code + PROGRAM_ENTRY), values);
    values[0]++;
    for (int i = 0; i < PRESETS; i++) {
        long long expected = hierarchy_count(reference, presets[i].name);
        if (llabs(values[i] - expected) > presets[i].tolerance) {
            print_error("%s is %lld, not %lld\n", presets[i].name, values[i], expected);
            match = false;
        }
    }
    return match;
}

static bool translations_match(const struct program *program)
{
    int status = 0;
    for (enum backing backing = 0; backing < BACKINGS && status == 0; backing++) {
        pid_t child = fork_test();
        if (child == 0)
            _exit(!counts_match(program, backing));
        waitpid(child, &status, 0);
    }
    return status == 0;
}

static bool touches_the_same_addresses(const struct program *program, uint64_t seed)
{
    long long counts[COUNTS];
    struct snapshot *snapshot = shared_memory(sizeof *snapshot);
    snapshot_invent(snapshot, seed, ROUNDS);
    snapshot_load(snapshot, program->placement);
    stepped = program;
    program_read(program, code = malloc(program->size));
    reference = hierarchy_create(&geometry);
    stepper_run(program, snapshot, counts, refer_to_step);
    bool match = translations_match(program);
    hierarchy_destroy(reference);
    free(code);
    munmap(snapshot, sizeof *snapshot);
    return match;
}

/* Without AVX there are no gathers, whose addresses are not in the general registers. */
TEST(generated_code_misses_where_its_stepped_addresses_do)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer adds accesses to the call");
    stepper_need_ptrace();
    hierarchy_pretend(&geometry);
    start_library(NULL);
    seeds_compare(touches_the_same_addresses, WITH_GS, 10);
    stop_library(NULL);
}

SHARED_WITH_ASSEMBLY char bits[1 << 20];

/* Each has its own lines, on both sides of its operand, and a register whose upper part is not
 * used. */
ASSEMBLY(use_bit_strings, "lea rsi, [rip + bits + 0x80000]; mov rax, -4096 * 512\n"
                          "1: bts [rsi], rax; add rax, 512; cmp rax, 4096 * 512; jne 1b\n"
                          "lea rsi, [rip + bits + 0x20000]; mov eax, -1024 * 512\n"
                          "2: bt [rsi], eax; add eax, 512; cmp eax, 1024 * 512; jne 2b\n"
                          "lea rsi, [rip + bits + 0xe0000]; mov eax, 0x77778000\n"
                          "3: btr [rsi], ax; add ax, 512; cmp ax, 0x8000; jne 3b; ret");

static void miss_on_bit_strings(void)
{
    enum { LINES = 2 * (4096 + 1024 + 64), THE_STACK = 4 };
    hierarchy_pretend(&geometry);
    start_library(NULL);
    assert_in_range(net_count("PAPI_L1_DCM", use_bit_strings), LINES, LINES + THE_STACK);
}

TEST(a_bit_offset_moves_the_access)
{
    in_child(miss_on_bit_strings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_bit_offset_moves_the_access),
        cmocka_unit_test_setup_teardown(generated_code_misses_where_its_stepped_addresses_do,
                                        scratch_enter_machine, scratch_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

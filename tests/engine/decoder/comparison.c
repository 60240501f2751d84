/* The decoder agrees with the reference in every field, and refuses what that refuses. Given files,
 * this compares every instruction of their code instead of running its tests. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/decoder/reference.h"
#include "engine/decoder/samples.h"
#include "engine/x86_64/prefixes.h"
#include "support/check.h"

enum { MOST_SHOWN = 30 };

static struct {
    long decoded, refused, different;
} tally;

#define COMPARE(field)                                                                             \
    if (ours->field != theirs->field)                                                              \
    return #field

static const char *address_difference(const struct address *ours, const struct address *theirs)
{
    COMPARE(displacement);
    COMPARE(base);
    COMPARE(index);
    COMPARE(scale);
    COMPARE(origin);
    COMPARE(is_32_bit);
    return NULL;
}

static const char *operand_difference(const struct memory_operand *ours,
                                      const struct memory_operand *theirs)
{
    COMPARE(lanes.index_register);
    COMPARE(lanes.mask_register);
    COMPARE(lanes.count);
    COMPARE(lanes.index_size);
    COMPARE(lanes.mask_is_vector);
    COMPARE(size);
    COMPARE(access);
    COMPARE(may_be_masked);
    COMPARE(is_plain);
    COMPARE(has_bit_offset);
    COMPARE(bit_offset);
    COMPARE(detail);
    return address_difference(&ours->address, &theirs->address);
}

static const char *encoding_difference(const struct encoding *ours, const struct encoding *theirs)
{
    COMPARE(target_register);
    COMPARE(condition);
    COMPARE(popped_bytes);
    COMPARE(modrm_offset);
    COMPARE(extends_base);
    COMPARE(extends_index);
    if (ours->emulation && !theirs->target_address.scale)
        return NULL; /* rewriting.c checks this address */
    return address_difference(&ours->target_address, &theirs->target_address);
}

static const char *difference(const struct instruction *ours, const struct instruction *theirs)
{
    COMPARE(pc);
    COMPARE(length);
    COMPARE(registers);
    COMPARE(written);
    COMPARE(flow);
    COMPARE(can_invert);
    COMPARE(is_breakpoint);
    COMPARE(repeats);
    COMPARE(overwrites_flags);
    COMPARE(stride.reg);
    COMPARE(stride.by);
    COMPARE(stride.amount);
    COMPARE(memory_count);
    COMPARE(target);
    COMPARE(relative_address);
    for (unsigned i = 0; i < ours->memory_count; i++) {
        const char *field = operand_difference(&ours->memory[i], &theirs->memory[i]);
        if (field)
            return field;
    }
    COMPARE(weight.counters);
    COMPARE(weight.operations);
    if (memcmp(ours->bytes, theirs->bytes, ours->length) != 0)
        return "bytes";
    return encoding_difference(encoding_of(ours), encoding_of(theirs));
}

static bool is_translatable(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *is = &decoded->is;
    bool is_in_gs = false, is_string_or_lanes = false;
    for (unsigned i = 0; i < is->raw.prefix_count; i++)
        if ((is->raw.prefixes[i].value & ~1) == PREFIX_FS)
            is_in_gs = is->raw.prefixes[i].value == PREFIX_GS;
    for (const ZydisDecodedOperand *at = decoded->operands;
         at < decoded->operands + is->operand_count; at++)
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY)
            is_string_or_lanes |= at->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
                                  (at->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                                   at->mem.base == ZYDIS_REGISTER_ESI);
    bool needs_64_bits = is_string_or_lanes || reference_has_several_addresses(is);
    if (is_in_gs && (reference_hides_address(is) || (needs_64_bits && is->address_width == 32)))
        return false;
    if (is->mnemonic == ZYDIS_MNEMONIC_INT && is->raw.imm[0].value.u == 0x80)
        return false;
    return reference_special(decoded) < SPECIAL_WRITES_FS_BASE;
}

static void report(const uint8_t *bytes, size_t size, const char *name, const char *field)
{
    if (tally.different++ >= MOST_SHOWN)
        return;
    printf("%s differs in %s:", name, field);
    for (size_t i = 0; i < size && i < MAX_INSTRUCTION_LENGTH; i++)
        printf(" %02x", bytes[i]);
    putchar('\n');
}

/* Returns the length, or 0 if the bytes begin no instruction. */
static size_t compare(const uint8_t *bytes, size_t size)
{
    struct decoded decoded;
    struct instruction ours, theirs;
    memset(&ours, 0xa5, sizeof ours);
    const char *failure = arch_decode((uintptr_t)bytes, (uintptr_t)bytes + size, &ours);
    if (!ZYAN_SUCCESS(reference_parse(bytes, size, &decoded))) {
        tally.refused++;
        if (!failure)
            report(bytes, ours.length, "an invalid instruction", "being accepted");
        return 0;
    }
    tally.decoded++;
    reference_describe(&decoded, bytes, &theirs);
    const char *field = failure ? NULL : difference(&ours, &theirs);
    if (!failure != is_translatable(&decoded) || failure == arch_cut_short)
        field = "being refused";
    if (field)
        report(bytes, theirs.length, ZydisMnemonicGetString(decoded.is.mnemonic), field);
    return theirs.length;
}

static void compare_code(const uint8_t *code, size_t size)
{
    for (size_t done = 0, length; done < size; done += length ? length : 1)
        length = compare(code + done, size - done);
}

static void compare_file(const char *path)
{
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    assert_true(file >= 0 && fstat(file, &status) == 0);
    size_t size = (size_t)status.st_size;
    const uint8_t *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (image == MAP_FAILED)
        return;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    if (size >= sizeof *header && memcmp(image, ELFMAG, SELFMAG) == 0 &&
        image[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64) {
        const Elf64_Phdr *segments = (const Elf64_Phdr *)(image + header->e_phoff);
        for (const Elf64_Phdr *at = segments; at < segments + header->e_phnum; at++)
            if (at->p_type == PT_LOAD && (at->p_flags & PF_X) &&
                at->p_offset + at->p_filesz <= size)
                compare_code(image + at->p_offset, at->p_filesz);
    }
    munmap((void *)image, size);
}

/* A later version knows more instructions. */
static void begin(void)
{
    if (ZydisGetVersion() >> 32 != 4 << 16)
        skip_because("the decoder's tables are from Zydis 4.0");
    memset(&tally, 0, sizeof tally);
}

static void assert_agreement(long fewest_decoded)
{
    assert_int_equal(tally.different, 0);
    assert_in_range(tally.decoded, fewest_decoded, LONG_MAX);
}

static int compare_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (module->dlpi_name[0] == '/')
        compare_file(module->dlpi_name);
    return 0;
}

TEST(every_instruction_of_the_c_and_cxx_libraries_agrees)
{
    begin();
    assert_non_null(dlopen("libm.so.6", RTLD_LAZY));
    assert_non_null(dlopen("libstdc++.so.6", RTLD_LAZY));
    dl_iterate_phdr(compare_module, NULL);
    assert_agreement(500000);
}

TEST(every_legacy_opcode_and_modrm_agrees)
{
    uint8_t bytes[SAMPLE_ROOM];
    begin();
    for (long i = 0; i < samples_wanted(8L * LEGACY_SAMPLES); i++) {
        samples_make_legacy(bytes, i);
        compare(bytes, SAMPLE_ROOM);
    }
    assert_agreement(500000);
}

TEST(every_vex_xop_and_evex_opcode_agrees)
{
    uint8_t bytes[SAMPLE_ROOM];
    begin();
    for (long i = 0; i < samples_wanted(1500L * VECTOR_SAMPLES); i++) {
        samples_make_vector(bytes, i);
        compare(bytes, SAMPLE_ROOM);
    }
    assert_agreement(100000);
}

TEST(random_bytes_agree_and_any_shorter_piece_is_cut_short)
{
    uint8_t bytes[SAMPLE_ROOM];
    struct instruction instruction;
    begin();
    for (long i = 0; i < samples_wanted(300000); i++) {
        samples_make_random(bytes);
        size_t length = compare(bytes, SAMPLE_ROOM);
        if (length)
            compare(bytes, length);
        for (size_t size = 1; size < length; size++)
            if (arch_decode((uintptr_t)bytes, (uintptr_t)bytes + size, &instruction) !=
                arch_cut_short)
                report(bytes, length, "a piece", "not being cut short");
    }
    assert_agreement(300000);
}

TEST(the_next_page_is_read_only_for_an_instruction_that_reaches_it)
{
    enum { PAGE = 4096 };
    static const uint8_t add[] = {0x48, 0x05, 1, 2, 3, 4}; /* add rax, 0x04030201 */
    struct instruction instruction;
    uint8_t *pages =
        mmap(NULL, 2UL * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t limit = (uintptr_t)pages + 2UL * PAGE;
    for (size_t before = 1; before <= sizeof add; before++) {
        uint8_t *start = memcpy(pages + PAGE - before, add, sizeof add);
        if (before == sizeof add)
            assert_int_equal(mprotect(pages + PAGE, PAGE, PROT_NONE), 0);
        assert_null(arch_decode((uintptr_t)start, limit, &instruction));
        assert_int_equal(instruction.stride.amount, 0x04030201);
    }
    munmap(pages, 2UL * PAGE);
}

TEST(the_assembler_stores_the_vector_that_it_is_given)
{
    static const ZydisRegister firsts[] = {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0,
                                           ZYDIS_REGISTER_ZMM0, ZYDIS_REGISTER_K0};
    uint8_t bytes[SAMPLE_ROOM];
    struct decoded decoded;
    for (unsigned from = 0; from < mask_register(8); from++) {
        for (enum reg base = RAX; base < REGISTERS; base++) {
            struct code code = {.next = bytes};
            asm_store_vector(&code, address_of(FROM_ZERO, base, 72), from);
            assert_true(ZYAN_SUCCESS(reference_parse(bytes, SAMPLE_ROOM, &decoded)));
            assert_int_equal(decoded.is.length, code.next - bytes);
            assert_int_equal(decoded.is.mnemonic, from < mask_register(0) ? ZYDIS_MNEMONIC_VMOVUPS
                                                                          : ZYDIS_MNEMONIC_KMOVW);
            assert_int_equal(decoded.operands[0].mem.base, ZYDIS_REGISTER_RAX + base);
            assert_int_equal(decoded.operands[0].mem.index, ZYDIS_REGISTER_NONE);
            assert_int_equal(decoded.operands[0].mem.disp.value, 72);
            assert_int_equal(decoded.operands[decoded.is.operand_count - 1].reg.value,
                             firsts[from / VECTOR_REGISTERS] + from % VECTOR_REGISTERS);
        }
    }
}

TEST(padding_is_whole_no_ops)
{
    uint8_t bytes[SAMPLE_ROOM];
    struct decoded decoded;
    for (size_t count = 0; count <= SAMPLE_ROOM; count++) {
        struct code code = {.next = bytes};
        asm_padding(&code, count);
        assert_ptr_equal(code.next, bytes + count);
        for (size_t done = 0; done < count; done += decoded.is.length) {
            assert_true(ZYAN_SUCCESS(reference_parse(bytes + done, count - done, &decoded)));
            assert_int_equal(decoded.is.mnemonic, ZYDIS_MNEMONIC_NOP);
        }
    }
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_the_c_and_cxx_libraries_agrees),
        cmocka_unit_test(every_legacy_opcode_and_modrm_agrees),
        cmocka_unit_test(every_vex_xop_and_evex_opcode_agrees),
        cmocka_unit_test(random_bytes_agree_and_any_shorter_piece_is_cut_short),
        cmocka_unit_test(the_next_page_is_read_only_for_an_instruction_that_reaches_it),
        cmocka_unit_test(the_assembler_stores_the_vector_that_it_is_given),
        cmocka_unit_test(padding_is_whole_no_ops),
    };
    if (count == 1)
        return cmocka_run_group_tests(tests, NULL, NULL);
    for (int i = 1; i < count; i++)
        compare_file(arguments[i]);
    printf("%ld instructions, %ld invalid, %ld differ\n", tally.decoded, tally.refused,
           tally.different);
    return tally.different != 0;
}

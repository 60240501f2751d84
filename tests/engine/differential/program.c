#include "engine/differential/program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "engine/differential/forms.h"
#include "engine/differential/generator.h"
#include "engine/differential/operands.h"
#include "support/scratch.h"

#define AT(member) offsetof(struct sandbox, member)

enum { GS_TO_DATA = 0x123400 };

static void write_symbols(FILE *listing, const struct placement *placement)
{
    listing_add(listing, ".intel_syntax noprefix; .text; start:");
    listing_add(listing, ".set DATA, start - %lu; .set ORIGIN, %lu",
                placement->code - placement->sandbox, placement->code);
    listing_add(listing, ".set RESUME_AT, DATA + %zu; .set REGISTER_TO_REPAIR, DATA + %zu",
                AT(resume_at), AT(register_to_repair));
    listing_add(listing, ".set THREAD_AREA, %ld; .set GETUID, %d; .set MUNMAP, %d",
                sandbox_thread_offset(), SYS_getuid, SYS_munmap);
    listing_add(listing, ".set GS_TO_DATA, %d; .set GS_BASE, %lu", GS_TO_DATA,
                placement->sandbox - GS_TO_DATA);
}

static void write_fault_record(FILE *listing)
{
    listing_add(listing, "mov eax, 1; xadd [rip + DATA + %zu], rax #LS; and eax, %d",
                AT(fault_count), FAULTS_KEPT - 1);
    listing_add(listing, "imul eax, %zu; lea rcx, [rip + DATA + %zu]; add rax, rcx",
                sizeof(struct fault), AT(faults));
    listing_add(listing,
                "mov [rax + %zu], edi #S; mov rcx, [rsi + %zu] #L; mov [rax + %zu], rcx #S",
                offsetof(struct fault, signal), offsetof(siginfo_t, si_addr),
                offsetof(struct fault, address));
    listing_add(listing, "mov rsi, rdx; mov rdi, rax; mov ecx, %d; rep movsq #LS", REG_EFL + 1);
    listing_add(listing, "and qword ptr [rdi - 8], %d #LS", STATUS_FLAGS | DIRECTION_FLAG);
}

static void write_handler(FILE *listing)
{
    listing_add(listing, "add rdx, %zu", offsetof(ucontext_t, uc_mcontext.gregs));
    write_fault_record(listing);
    listing_add(listing, "mov eax, [rip + REGISTER_TO_REPAIR] #L; lea rcx, [rip + DATA + %d]",
                DATA_SIZE / 2);
    listing_add(listing, "mov [rdx + 8 * rax], rcx #S; xor byte ptr [rdx + 8 * %d], 1 #LS",
                REG_EFL);
    listing_add(listing, "mov eax, [rip + RESUME_AT] #L; lea rcx, [rip + start]; add rax, rcx");
    listing_add(listing, "mov [rdx + 8 * %d], rax #S; ret #LU", REG_RIP);
}

static void write_move(FILE *listing, bool loads, const char *mnemonic, const char *name,
                       size_t offset)
{
    if (loads)
        listing_add(listing, "%s %s, [rip + DATA + %zu] #L", mnemonic, name, offset);
    else
        listing_add(listing, "%s [rip + DATA + %zu], %s #S", mnemonic, offset, name);
}

static void write_register_moves(FILE *listing, bool loads, unsigned features)
{
    bool has_avx512 = features & WITH_AVX512, has_avx2 = features & WITH_AVX2;
    char name[32];
    for (size_t i = 0; i < (has_avx512 ? 32 : 16); i++) {
        snprintf(name, sizeof name, "%cmm%zu", "xyz"[has_avx512 ? 2 : has_avx2], i);
        write_move(listing, loads, has_avx2 ? "vmovups" : "movups", name, AT(vectors) + 64 * i);
    }
    for (size_t i = 0; has_avx512 && i < 8; i++) {
        snprintf(name, sizeof name, "k%zu", i);
        write_move(listing, loads, "kmovq", name, AT(masks) + 8 * i);
    }
    for (size_t i = 0; i < 16; i++)
        if (!loads || 1 << i != RSP)
            write_move(listing, loads, "mov", operand_register_name((int)i, 8),
                       AT(registers) + 8 * i);
}

static void write_entry(FILE *listing, unsigned features)
{
    listing_add(listing, "push rbx #S; push rbp #S; push r12 #S; push r13 #S; push r14 #S;"
                         "push r15 #S; push rax #S; stmxcsr [rsp] #S");
    listing_add(listing, "mov [rip + DATA + %zu], rsp #S; lea rsp, [rip + DATA + %zu]",
                AT(callers_stack), AT(stack) + STACK_SIZE - FRAME_SIZE);
    listing_add(listing, "ldmxcsr [rip + DATA + %zu] #L; fninit", AT(vector_status));
    for (int i = 0; i < 8; i++) /* even an empty x87 register is saved, so each gets a value */
        listing_add(listing, "fild dword ptr [rip + DATA + %d] #L", 4 * i);
    listing_add(listing, "fcompp; fcompp");
    if (features & WITH_GS)
        listing_add(listing, "movabs rax, GS_BASE; wrgsbase rax");
    write_register_moves(listing, true, features);
}

/* Flags pass through memory, since counting the rounds changes them. */
static void write_rounds(FILE *listing, uint64_t seed, unsigned features)
{
    listing_add(listing, "next_round:; push [rip + DATA + %zu] #LS; popfq #L", AT(flags));
    generator_write(listing, seed, features);
    listing_add(listing, "lea rsp, [rsp - %d]; pushfq #SP; pop [rip + DATA + %zu] #LS", RED_ZONE,
                AT(flags));
    listing_add(listing, "lea rsp, [rsp + %d]; dec qword ptr [rip + DATA + %zu] #LS", RED_ZONE,
                AT(rounds));
    listing_add(listing, "jnz next_round #C");
}

static void write_exit(FILE *listing, unsigned features)
{
    write_register_moves(listing, false, features);
    listing_add(listing, "fnsave [rip + DATA + %zu] #S; stmxcsr [rip + DATA + %zu] #S", AT(x87),
                AT(vector_status));
    if (features & WITH_GS)
        listing_add(listing, "mov eax, 0; wrgsbase rax");
    if (features & WITH_AVX2)
        listing_add(listing, "vzeroupper");
    listing_add(listing, "mov rsp, [rip + DATA + %zu] #L; ldmxcsr [rsp] #L", AT(callers_stack));
    listing_add(listing, "pop rax #L; pop r15 #L; pop r14 #L; pop r13 #L; pop r12 #L; pop rbp #L;"
                         "pop rbx #L; ret #LU");
}

static void write_source(uint64_t seed, unsigned features, const struct placement *placement)
{
    FILE *listing = fopen("program.s", "w");
    assert_non_null(listing);
    write_symbols(listing, placement);
    listing_add(listing, "ret #LU; .org %d; handler:", PROGRAM_HANDLER);
    write_handler(listing);
    listing_add(listing, ".org %d; entry:", PROGRAM_ENTRY);
    write_entry(listing, features);
    write_rounds(listing, seed, features);
    write_exit(listing, features);
    assert_int_equal(fclose(listing), 0);
}

static size_t size_of_file(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static void read_file(const char *path, void *contents, size_t size)
{
    int file = open(path, O_RDONLY);
    assert_int_equal(read(file, contents, size), size);
    close(file);
}

void program_build(struct program *program, uint64_t seed, unsigned features,
                   const struct placement *placement)
{
    write_source(seed, features, placement);
    run_program((char *[]){"as", "--no-warn", "-o", "program.o", "program.s", NULL});
    run_program((char *[]){"objcopy", "--dump-section", ".text=code", "--dump-section",
                           ".traits=traits", "program.o", NULL});
    size_t table_size = size_of_file("traits");
    *program = (struct program){placement, features, size_of_file("code"), malloc(table_size),
                                table_size / sizeof *program->instructions};
    read_file("traits", program->instructions, table_size);
}

void program_free(struct program *program)
{
    free(program->instructions);
}

void program_read(const struct program *program, void *code)
{
    read_file("code", code, program->size);
}

static void map_code(const struct program *program, enum backing backing)
{
    void *code = (void *)program->placement->code;
    int file = backing == IN_A_FILE ? open("code", O_RDONLY) : -1;
    int protection = PROT_READ | PROT_EXEC | (backing == IN_A_FILE ? 0 : PROT_WRITE);
    int flags = MAP_PRIVATE | MAP_FIXED_NOREPLACE | (backing == IN_A_FILE ? 0 : MAP_ANONYMOUS);
    assert_ptr_equal(mmap(code, program->size, protection, flags, file, 0), code);
    if (backing == IN_A_FILE)
        close(file);
    else
        program_read(program, code);
}

void program_install(const struct program *program, enum backing backing)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    static char stack[1 << 18];
    map_code(program, backing);
    assert_int_equal(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), 0);
    struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    action.sa_handler = (void (*)(int))(program->placement->code + PROGRAM_HANDLER);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        assert_int_equal(sigaction(faults[i], &action, NULL), 0);
}

static int compare_offsets(const void *offset, const void *instruction)
{
    return *(const int *)offset - (int)((const struct listed_instruction *)instruction)->offset;
}

const struct listed_instruction *program_instruction_at(const struct program *program, uintptr_t pc)
{
    if (pc - program->placement->code >= program->size)
        return NULL;
    return bsearch(&(int){(int)(pc - program->placement->code)}, program->instructions,
                   program->instruction_count, sizeof *program->instructions, compare_offsets);
}

void program_disassemble(const struct program *program)
{
    char start[64];
    snprintf(start, sizeof start, "--adjust-vma=%#lx", program->placement->code);
    fflush(NULL);
    run_program(
        (char *[]){"objdump", "-d", "-Mintel", "--no-show-raw-insn", start, "program.o", NULL});
}

/* Every cache and TLB preset against a plain LRU hierarchy that is fed the same addresses. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "engine/assembly.h"
#include "engine/hierarchy.h"
#include "support/measure.h"
#include "support/random.h"
#include "support/scratch.h"

/* The first has a real processor's L1. The others have other numbers of ways, and of sets that are
 * not powers of two. All are small, so that L3 soon overflows. */
static const struct geometry geometries[] = {
    {{64, 8}, {{64, 12}, {128, 20}, {512, 12}}},
    {{64, 8}, {{64, 8}, {256, 4}, {448, 11}}},
    {{32, 4}, {{128, 2}, {96, 16}, {160, 24}}},
};

/* The instructions and accesses between PAPI_start and the work, and from there to PAPI_stop. */
enum { THE_CALL_ITSELF = 24 };

enum { DATA_SIZE = 64 << 20, CODE_SIZE = 8 << 20, MOST_STEPS = 60000, MOST_PRESETS = 64 };

static const struct geometry *geometry;
static struct hierarchy *reference;
static uint64_t seed;
static char *data;

static int between(int lowest, int highest)
{
    return random_between(&seed, lowest, highest);
}

static int capacity(int level)
{
    return geometry->data[level].sets * geometry->data[level].ways * HIERARCHY_LINE;
}

struct piece {
    void (*start)(void);
    const char *end;
    enum access_kind kind;
    int size; /* of its access, if it has one */
};

ASSEMBLY(read_1, "movzx ecx, byte ptr [rax]");
ASSEMBLY(write_1, "mov [rax], cl");
ASSEMBLY(read_2, "cmp cx, [rax]");
ASSEMBLY(change_4, "add [rax], ecx");
ASSEMBLY(read_8, "mov r11, [rax]");
ASSEMBLY(write_8, "mov [rax], r10");
ASSEMBLY(read_16, "movups xmm0, [rax]");
ASSEMBLY(write_16, "movups [rax], xmm0");
ASSEMBLY(read_32, "vmovups ymm0, [rax]");
ASSEMBLY(write_32, "vmovups [rax], ymm0");
ASSEMBLY(read_64, "vmovups zmm0, [rax]");
ASSEMBLY(write_64, "vmovups [rax], zmm0");
ASSEMBLY(advance, "add rsi, 16");
ASSEMBLY(take_address, "mov rax, [rsi + 8]");
ASSEMBLY(go_on, "jmp [rsi]");

#define PIECE(name, kind, size)                                                                    \
    {                                                                                              \
        name, name##_end, kind, size                                                               \
    }

static const struct piece operations[] = {
    PIECE(read_1, READ, 1),     PIECE(write_1, WRITE, 1),   PIECE(read_2, READ, 2),
    PIECE(change_4, READ, 4),   PIECE(read_8, READ, 8),     PIECE(write_8, WRITE, 8),
    PIECE(read_16, READ, 16),   PIECE(write_16, WRITE, 16), PIECE(read_32, READ, 32),
    PIECE(write_32, WRITE, 32), PIECE(read_64, READ, 64),   PIECE(write_64, WRITE, 64),
};
static const struct piece tail[] = {PIECE(advance, READ, 0), PIECE(take_address, READ, 8),
                                    PIECE(go_on, READ, 8)};

static int length_of(const struct piece *piece)
{
    return (int)(piece->end - (const char *)piece->start);
}

/* A stub is one operation and the tail, which leads to the next step's stub. */
enum { MOST_STUBS = 6000, LONGEST_STUB = 20 };
static struct stub {
    const struct piece *operation;
    const char *code;
} stubs[MOST_STUBS];
static int stub_count;

static __attribute__((used)) struct step {
    const char *code, *address;
} steps[MOST_STEPS + 1];
static int step_count;

ASSEMBLY(follow_steps, "lea rsi, [rip + steps]; mov rax, [rsi + 8]; jmp [rsi]; last_step: ret");
extern const char last_step[];

static void write_piece(int file, const struct piece *piece)
{
    assert_int_equal(write(file, (const void *)piece->start, length_of(piece)), length_of(piece));
}

static void make_stubs(int count, int spacing)
{
    int usable = __builtin_cpu_supports("avx512f") ? 12 : __builtin_cpu_supports("avx") ? 10 : 8;
    int file = open("stubs", O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(ftruncate(file, CODE_SIZE), 0);
    const char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    assert_true(code != MAP_FAILED && count * spacing <= CODE_SIZE);
    for (stub_count = 0; stub_count < count; stub_count++) {
        int offset = stub_count * spacing + between(0, spacing - LONGEST_STUB);
        stubs[stub_count] = (struct stub){&operations[stub_count % usable], code + offset};
        lseek(file, offset, SEEK_SET);
        write_piece(file, stubs[stub_count].operation);
        for (size_t i = 0; i < sizeof tail / sizeof *tail; i++)
            write_piece(file, &tail[i]);
    }
    close(file);
}

static const char *refer_to_piece(const struct piece *piece, const char *pc, const void *operand)
{
    hierarchy_access(reference, FETCH, (uintptr_t)pc, length_of(piece));
    if (piece->size)
        hierarchy_access(reference, piece->kind, (uintptr_t)operand, piece->size);
    return pc + length_of(piece);
}

static void add_step(long offset)
{
    const struct stub *stub = &stubs[between(0, stub_count - 1)];
    assert_true(step_count < MOST_STEPS);
    steps[step_count++] = (struct step){stub->code, data + offset};
    struct step *next = &steps[step_count];
    next->code = last_step;
    const char *pc = refer_to_piece(stub->operation, stub->code, data + offset);
    pc = refer_to_piece(&tail[0], pc, NULL);
    pc = refer_to_piece(&tail[1], pc, &next->address);
    refer_to_piece(&tail[2], pc, &next->code);
}

/* Each way of choosing presets runs other parts of the model. */
static const struct choice {
    const char *prefixes[4];
} choices[] = {
    {{"PAPI_L1_D", "PAPI_L1_LDM", "PAPI_L1_STM"}},
    {{"PAPI_L1_I"}},
    {{"PAPI_L1_", "PAPI_L2_"}},
    {{"PAPI_L3_"}},
    {{"PAPI_TLB_"}},
    {{"PAPI_L1_", "PAPI_L2_", "PAPI_L3_", "PAPI_TLB_"}},
};

static bool is_chosen(const struct choice *choice, const PAPI_event_info_t *info)
{
    if (strstr(info->symbol, "TLB") && !strstr(info->name[0], "stand-in"))
        return false;
    for (int i = 0; i < 4 && choice->prefixes[i]; i++)
        if (strncmp(info->symbol, choice->prefixes[i], strlen(choice->prefixes[i])) == 0)
            return true;
    return false;
}

static int add_presets(int set, const struct choice *choice, char names[][PAPI_HUGE_STR_LEN])
{
    int count = 0, code = PAPI_PRESET_MASK;
    PAPI_event_info_t info;
    do {
        if (PAPI_query_event(code) == PAPI_OK && PAPI_get_event_info(code, &info) == PAPI_OK &&
            is_chosen(choice, &info)) {
            assert_ok(PAPI_add_event(set, code));
            memcpy(names[count++], info.symbol, sizeof info.symbol);
        }
    } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    assert_true(count > 0);
    return count;
}

/* The models are empty, as the reference was, because no earlier region has used them. */
static bool counts_match(const struct choice *choice, void (*work)(void))
{
    static char names[MOST_PRESETS][PAPI_HUGE_STR_LEN];
    long long values[MOST_PRESETS];
    start_library(NULL);
    measure(set_of(COUNTING), only_return, values); /* binds the calls, where that is lazy */
    int set = set_of(""), count = add_presets(set, choice, names);
    if (count)
        measure(set, work, values);
    bool match = true;
    for (int i = 0; i < count; i++) {
        long long expected = hierarchy_count(reference, names[i]);
        if (llabs(values[i] - expected) > THE_CALL_ITSELF) {
            print_error("%s is %lld, not %lld\n", names[i], values[i], expected);
            match = false;
        }
    }
    return match;
}

static void compare_choices(void (*work)(void))
{
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        pid_t child = fork_test();
        if (child == 0)
            _exit(!counts_match(&choices[i], work));
        assert_child_succeeds(child);
    }
}

/* `plan` feeds the reference with what `work` will do. */
static void assert_like_reference(void (*plan)(void), void (*work)(void))
{
    if (IS_SANITIZED)
        skip_because("a sanitizer adds accesses to the call");
    for (size_t i = 0; i < sizeof geometries / sizeof *geometries; i++) {
        pid_t child = fork_test();
        if (child == 0) {
            data = mmap(NULL, DATA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            geometry = &geometries[i];
            hierarchy_pretend(geometry);
            reference = hierarchy_create(geometry);
            seed = i;
            plan();
            compare_choices(work);
            _exit(0);
        }
        assert_child_succeeds(child);
    }
}

static void plan_working_sets(void)
{
    make_stubs(48, 40);
    for (int level = 0; level < HIERARCHY_LEVELS; level++)
        for (int eighths = 6; eighths <= 12; eighths += 3)
            for (int i = 0; i < 2500 * (level + 1); i++)
                add_step(between(0, capacity(level) / 8 * eighths));
}

TEST(working_sets_around_each_level_count_as_in_plain_lru)
{
    assert_like_reference(plan_working_sets, follow_steps);
}

static void plan_conflicts(void)
{
    make_stubs(48, 40);
    for (int level = 0; level < HIERARCHY_LEVELS; level++) {
        struct shape shape = geometry->data[level];
        long stride = (long)shape.sets * HIERARCHY_LINE;
        for (int lines = shape.ways - 1; lines <= shape.ways + 2; lines++) {
            long start = between(0, shape.sets) * (long)HIERARCHY_LINE;
            for (int i = 0; i < 1000; i++)
                add_step(start + i % lines * stride);
            for (int i = 0; i < 2000; i++)
                add_step(start + between(0, lines - 1) * stride + between(0, 63));
        }
    }
}

TEST(lines_that_compete_for_one_set_count_as_in_plain_lru)
{
    assert_like_reference(plan_conflicts, follow_steps);
}

static void plan_page_boundaries(void)
{
    static const int page_counts[] = {40, 70, 1400, 1700, 3000};
    make_stubs(48, 40);
    for (size_t i = 0; i < sizeof page_counts / sizeof *page_counts; i++)
        for (int step = 0; step < 6000; step++)
            add_step(between(1, page_counts[i]) * (long)HIERARCHY_PAGE + between(-40, 8));
}

TEST(accesses_that_straddle_lines_and_pages_count_as_in_plain_lru)
{
    assert_like_reference(plan_page_boundaries, follow_steps);
}

static void plan_much_code(void)
{
    make_stubs(MOST_STUBS, 1300);
    for (stub_count = 200; stub_count < MOST_STUBS; stub_count *= 3)
        for (int i = 0; i < 10000; i++)
            add_step(between(0, capacity(1)));
}

TEST(code_that_overflows_each_level_counts_as_in_plain_lru)
{
    assert_like_reference(plan_much_code, follow_steps);
}

/* Loops are where an engine can work addresses out, and skip what it knows will hit. */
static __attribute__((used)) struct sweep {
    const char *from, *to;
    long rounds, stride;
} sweeps[64];

#define SWEEP(name, stride)                                                                        \
    ASSEMBLY(name,                                                                                 \
             "lea rsi, [rip + sweeps]\n"                                                           \
             "1: mov rax, [rsi]; mov r11, [rsi + 8]; mov rcx, [rsi + 16]; mov r8, [rsi + 24]\n"    \
             "2: mov rdx, [rax]; mov [r11 + 4 * rcx], edx; add rax, " stride "\n"                  \
             "dec rcx; jnz 2b; add rsi, 32; cmp qword ptr [rsi], 0; jne 1b; ret")

SWEEP(sweep_by_register, "r8");
SWEEP(sweep_by_words, "8");
SWEEP(sweep_by_odd_steps, "-61");

static void (*sweeper)(void);
static long fixed_stride;

/* The whole function lies in one line. */
static void refer_to_instructions(int count)
{
    for (int i = 0; i < count; i++)
        hierarchy_access(reference, FETCH, (uintptr_t)sweeper, 1);
}

static void refer_to_sweep(const struct sweep *sweep)
{
    refer_to_instructions(4);
    for (uintptr_t word = 0; word < 4; word++)
        hierarchy_access(reference, READ, (uintptr_t)sweep + 8 * word, 8);
    for (long i = 0; i < sweep->rounds; i++) {
        refer_to_instructions(5);
        hierarchy_access(reference, READ, (uintptr_t)(sweep->from + i * sweep->stride), 8);
        hierarchy_access(reference, WRITE, (uintptr_t)(sweep->to + 4 * (sweep->rounds - i)), 4);
    }
    refer_to_instructions(3);
    hierarchy_access(reference, READ, (uintptr_t)(sweep + 1), 8);
}

/* Each sweep is made twice, so that the second finds what the first left. */
static void plan_sweeps(void)
{
    static const long strides[] = {0, 1, 8, -8, 60, 64, 192, 4096, -4100};
    for (size_t i = 0; i + 2 < sizeof sweeps / sizeof *sweeps; i += 2) {
        long stride = fixed_stride ? fixed_stride : strides[between(0, 8)];
        long rounds = between(1, labs(stride) > 1000 ? 1 << between(2, 11) : 1 << between(2, 14));
        const char *from = data + DATA_SIZE / 2 + between(0, 1 << 16);
        sweeps[i] = sweeps[i + 1] =
            (struct sweep){from, data + between(0, 1 << 16), rounds, stride};
        refer_to_sweep(&sweeps[i]);
        refer_to_sweep(&sweeps[i + 1]);
    }
}

static void assert_sweeps_like_reference(void (*function)(void), long stride)
{
    sweeper = function;
    fixed_stride = stride;
    assert_like_reference(plan_sweeps, function);
}

TEST(loops_with_a_constant_stride_count_as_in_plain_lru)
{
    assert_sweeps_like_reference(sweep_by_words, 8);
    assert_sweeps_like_reference(sweep_by_odd_steps, -61);
}

TEST(loops_with_a_stride_in_a_register_count_as_in_plain_lru)
{
    assert_sweeps_like_reference(sweep_by_register, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(working_sets_around_each_level_count_as_in_plain_lru),
        MACHINE_TEST(lines_that_compete_for_one_set_count_as_in_plain_lru),
        MACHINE_TEST(accesses_that_straddle_lines_and_pages_count_as_in_plain_lru),
        MACHINE_TEST(code_that_overflows_each_level_counts_as_in_plain_lru),
        MACHINE_TEST(loops_with_a_constant_stride_count_as_in_plain_lru),
        MACHINE_TEST(loops_with_a_stride_in_a_register_count_as_in_plain_lru),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

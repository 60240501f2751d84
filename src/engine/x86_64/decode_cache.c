#include "engine/x86_64/decode_cache.h"

#include <string.h>

enum {
    JCC_SHORT = 0x70,
    ESCAPE = 0x0f,
    JCC_LONG = 0x80,
    CALL = 0xe8,
    JMP = 0xe9,
    JMP_SHORT = 0xeb
};

enum { PAGE_BYTES = 4096 };

/* Three bytes mostly tell the length, and four nearly always. */
enum { FEWEST_TELLING = 3, MOST_TELLING = 4 };

/* The length of the opcode, if these bytes are a direct branch that has only a distance after that;
 * else 0. One entry serves all distances. */
static size_t branch_opcode_length(const uint8_t *bytes)
{
    if (bytes[0] == ESCAPE)
        return (bytes[1] & 0xf0) == JCC_LONG ? 2 : 0;
    return (bytes[0] & 0xf0) == JCC_SHORT || bytes[0] == CALL || bytes[0] == JMP ||
           bytes[0] == JMP_SHORT;
}

static size_t hash_of(const uint8_t *bytes, size_t length)
{
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = (hash << 7 | hash >> 57) + bytes[i];
    return hash * 0x9e3779b97f4a7c15U >> (64 - DECODE_INDEX_BITS);
}

/* Instructions are a prefix code, so one that the bytes begin with is the one. */
static const struct instruction *find(const struct decode_cache *cache, const uint8_t *bytes,
                                      size_t length, bool is_branch)
{
    const struct instruction *found = &cache->instructions[cache->index[hash_of(bytes, length)]];
    bool fits = found->length && (is_branch || found->length == length);
    return fits && memcmp(found->bytes, bytes, length) == 0 ? found : NULL;
}

static void note_length(struct decode_cache *cache, const uint8_t *bytes, uint8_t length)
{
    for (size_t telling = FEWEST_TELLING; telling <= MOST_TELLING; telling++)
        cache->lengths[hash_of(bytes, telling)] = length;
}

static void aim(struct instruction *branch, const uint8_t *bytes, size_t opcode_length)
{
    int32_t distance = (int8_t)bytes[opcode_length]; /* NOLINT(bugprone-signed-char-misuse) */
    if (branch->length > opcode_length + 1)
        memcpy(&distance, bytes + opcode_length, sizeof distance);
    memcpy(branch->bytes, bytes, branch->length);
    branch->target = instruction_end(branch) + (uintptr_t)(intptr_t)distance;
}

static bool depends_on_place(const struct instruction *instruction)
{
    return encoding_of(instruction)->modrm_offset || instruction->flow == FLOW_BRANCH ||
           instruction->flow == FLOW_JUMP || instruction->flow == FLOW_CALL;
}

static void remember(struct decode_cache *cache, const struct instruction *instruction,
                     const uint8_t *bytes, size_t opcode_length)
{
    if (!opcode_length && depends_on_place(instruction))
        return;
    if (!opcode_length)
        note_length(cache, bytes, instruction->length);
    size_t length = opcode_length ? opcode_length : instruction->length;
    if (find(cache, bytes, length, opcode_length))
        return;
    cache->index[hash_of(bytes, length)] = cache->next;
    cache->instructions[cache->next] = *instruction;
    cache->next = (cache->next + 1) % CACHED_INSTRUCTIONS;
}

const char *decode_cache_find(struct decode_cache *cache, uintptr_t pc, uintptr_t limit,
                              struct instruction *instruction)
{
    /* A copy, since another thread may be rewriting the code. The next page may be gone. */
    uint8_t bytes[MAX_INSTRUCTION_LENGTH];
    if (pc % PAGE_BYTES + sizeof bytes > PAGE_BYTES || limit - pc < sizeof bytes)
        return decode_instruction(pc, limit, instruction);
    memcpy(bytes, (const void *)pc, sizeof bytes);

    size_t opcode_length = branch_opcode_length(bytes);
    const struct instruction *found =
        opcode_length ? find(cache, bytes, opcode_length, true) : NULL;
    for (size_t telling = FEWEST_TELLING; !opcode_length && !found && telling <= MOST_TELLING;
         telling++)
        found = find(cache, bytes, cache->lengths[hash_of(bytes, telling)], false);
    if (found) {
        *instruction = *found;
        instruction->pc = pc;
        if (opcode_length)
            aim(instruction, bytes, opcode_length);
        return NULL;
    }
    const char *failure = decode_instruction(pc, limit, instruction);
    if (!failure && memcmp(instruction->bytes, bytes, instruction->length) == 0)
        remember(cache, instruction, bytes, opcode_length);
    return failure;
}

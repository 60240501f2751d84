/* Reads DWARF's numbers. Past the end they are 0, and the cursor has failed. */
#ifndef UNWIND_CURSOR_H
#define UNWIND_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    uintptr_t next, end;
    bool has_failed;
};

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->next < cursor->end && !cursor->has_failed;
}

/* Passes over `size` bytes, and gives a cursor for them. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    cursor->has_failed |= cursor->next > cursor->end || size > cursor->end - cursor->next;
    uintptr_t start = cursor->next;
    cursor->next += cursor->has_failed ? 0 : size;
    return (struct cursor){start, cursor->next, cursor->has_failed};
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    struct cursor part = cursor_part(cursor, size);
    if (!part.has_failed)
        memcpy(&value, (const void *)part.next, size);
    return value;
}

static inline uint64_t sign_extended(uint64_t value, unsigned bits)
{
    uint64_t sign = bits < 64 ? (uint64_t)1 << (bits - 1) : 0;
    return (value ^ sign) - sign;
}

/* Signed numbers come in two's complement, so that sums wrap and never overflow. */
static inline uint64_t cursor_signed(struct cursor *cursor, unsigned size)
{
    return sign_extended(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte;
    unsigned bits = 0;
    do {
        byte = cursor_unsigned(cursor, 1);
        value |= bits < 64 ? (byte & 0x7f) << bits : 0;
        bits += 7;
    } while (byte & 0x80);
    return is_signed ? sign_extended(value, bits) : value;
}

#endif

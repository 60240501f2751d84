#include "engine/decoder/samples.h"

#include <stdlib.h>
#include <string.h>

#include "engine/x86_64/prefixes.h"
#include "support/random.h"

static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    return random_next(&state);
}

static bool one_in(unsigned count)
{
    return random_bits() % count == 0;
}

void samples_make_random(uint8_t bytes[SAMPLE_ROOM])
{
    for (size_t i = 0; i < SAMPLE_ROOM; i += sizeof(uint64_t))
        memcpy(bytes + i, &(uint64_t){random_bits()}, sizeof(uint64_t));
}

static uint8_t *put_some_prefixes(uint8_t *at, unsigned count)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x66, 0x67,
                                       0x67, 0xf0, 0xf2, 0xf2, 0xf3, 0xf3, 0x41, 0x4e};
    while (count--)
        *at++ = prefixes[random_bits() % sizeof prefixes];
    return at;
}

void samples_make_legacy(uint8_t bytes[SAMPLE_ROOM], long number)
{
    static const char *const escapes[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    samples_make_random(bytes);
    uint8_t *at = put_some_prefixes(bytes, random_bits() % (one_in(50) ? 15 : 3));
    if (one_in(2))
        *at++ = PREFIX_REX | random_bits() % 16;
    at = (uint8_t *)stpcpy((char *)at, escapes[number >> 16 & 3]);
    at[0] = (uint8_t)(number >> 8);
    at[1] = (uint8_t)number;
}

/* The bits that most instructions forbid are usually left clear. */
static uint8_t *put_vector_prefix(uint8_t *at, unsigned map)
{
    static const uint8_t numbers[] = {1, 1, 2, 3, 8, 9, 10, 1, 2, 3, 5, 6};
    uint8_t prefix = map < 1   ? PREFIX_SHORT_VEX
                     : map < 4 ? PREFIX_VEX
                     : map < 7 ? PREFIX_XOP
                               : PREFIX_EVEX;
    *at++ = prefix;
    if (prefix != PREFIX_SHORT_VEX) {
        if (!one_in(50))
            *at = (*at & (prefix == PREFIX_EVEX ? 0xf0 : 0xe0)) | numbers[map];
        *at++ |= one_in(2) ? (prefix == PREFIX_EVEX ? 0xf0 : 0xe0) : 0;
    }
    *at |= one_in(2) ? 0x78 : one_in(2) ? 0x40 : 0;
    if (prefix == PREFIX_EVEX && !one_in(50)) {
        *at++ |= 4;
        *at |= one_in(4) ? 0 : 8;
        *at &= one_in(4) ? 0xff : one_in(3) ? 0x78 : 0x7f;
    }
    return at + 1;
}

void samples_make_vector(uint8_t bytes[SAMPLE_ROOM], long number)
{
    samples_make_random(bytes);
    uint8_t *at = put_vector_prefix(put_some_prefixes(bytes, one_in(6)), (number >> 8) % 12);
    at[0] = (uint8_t)number;
    if (one_in(4))
        at[1] = (at[1] & ~7) | RM_SIB;
}

long samples_wanted(long usual)
{
    const char *factor = getenv("DECODER_ROUNDS");
    return usual * (factor ? strtol(factor, NULL, 10) : 1);
}

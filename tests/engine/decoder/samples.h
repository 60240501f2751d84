/* Seeded byte strings that are often instructions. Successive numbers go through every opcode. */
#ifndef TESTS_ENGINE_DECODER_SAMPLES_H
#define TESTS_ENGINE_DECODER_SAMPLES_H

#include <stdint.h>

enum { SAMPLE_ROOM = 32, LEGACY_SAMPLES = 4 << 16, VECTOR_SAMPLES = 12 << 8 /* for each round */ };

void samples_make_random(uint8_t bytes[SAMPLE_ROOM]);
void samples_make_legacy(uint8_t bytes[SAMPLE_ROOM], long number);
void samples_make_vector(uint8_t bytes[SAMPLE_ROOM], long number);

/* That many, times any DECODER_ROUNDS in the environment. */
long samples_wanted(long usual);

#endif

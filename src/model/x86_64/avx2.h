/* Short names for AVX2's operations on eight 32-bit lanes. */
#ifndef MODEL_X86_64_AVX2_H
#define MODEL_X86_64_AVX2_H

#include <immintrin.h>
#include <stdint.h>

#define WITH_AVX2   __attribute__((target("avx2,bmi,bmi2")))
#define INLINE_AVX2 static inline __attribute__((always_inline)) WITH_AVX2

enum { LANES = 8 };

INLINE_AVX2 __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

INLINE_AVX2 __m256i every(uint32_t value)
{
    return _mm256_set1_epi32((int)value);
}

/* The numbers from `first` on. */
INLINE_AVX2 __m256i counting_from(uint32_t first)
{
    return _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), every(first));
}

/* A bit for each lane. */
INLINE_AVX2 unsigned lanes_equal(__m256i one, __m256i other)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(one, other)));
}

#endif

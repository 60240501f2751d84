/* Says what arithmetic an instruction does. */
#ifndef TESTS_ENGINE_DECODER_ARITHMETIC_H
#define TESTS_ENGINE_DECODER_ARITHMETIC_H

#include <Zydis/Zydis.h>

#include "engine/instruction.h"

/* What it adds to the counters from ENGINE_FIRST_ARITHMETIC on. */
struct weight arithmetic_weight(const ZydisDecodedInstruction *is,
                                const ZydisDecodedOperand *operands);

#endif

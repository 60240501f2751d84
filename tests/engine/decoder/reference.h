/* What the engine should make of an instruction, worked out from Zydis's account of it. The
 * decoder's tables are generated from this, and the decoder is tested against it. */
#ifndef TESTS_ENGINE_DECODER_REFERENCE_H
#define TESTS_ENGINE_DECODER_REFERENCE_H

#include <Zydis/Zydis.h>

#include "engine/x86_64/decode.h"
#include "engine/x86_64/forms.h"

struct decoded {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

ZyanStatus reference_parse(const uint8_t *bytes, size_t size, struct decoded *decoded);

enum special reference_special(const struct decoded *decoded);

/* `bytes` are those that were parsed, and their address is the instruction's. */
void reference_describe(const struct decoded *decoded, const uint8_t *bytes,
                        struct instruction *instruction);

/* The general register that this is a part of, or NO_REGISTER. */
enum reg reference_register(ZydisRegister name);

/* Whether the instruction loads from the operand or stores to it. */
bool reference_is_access(const struct decoded *decoded, const ZydisDecodedOperand *operand);

/* Whether the operand is one that the instruction implies, on the stack. */
bool reference_is_stack(const ZydisDecodedOperand *operand);

/* Whether it uses an address that no operand describes, and whether its index is a tile's stride.
 */
bool reference_hides_address(const ZydisDecodedInstruction *is);
bool reference_has_row_stride(const ZydisDecodedInstruction *is);

/* As FORM_HAS_SEVERAL_ADDRESSES. */
bool reference_has_several_addresses(const ZydisDecodedInstruction *is);

#endif

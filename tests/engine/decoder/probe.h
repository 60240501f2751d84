/* Finds the form of an opcode and key, by making instructions of them for the reference. */
#ifndef TESTS_ENGINE_DECODER_PROBE_H
#define TESTS_ENGINE_DECODER_PROBE_H

#include "engine/x86_64/forms.h"

/* Unused parts and padding are zero. The form's own `operands` are left for the caller. */
struct probed {
    struct form form;
    struct form_operand operands[MAX_MEMORY_OPERANDS];
};

/* The bits of a key that an instruction in this map can have. */
unsigned probe_key_bits(enum opcode_map map);

/* False if there is no such instruction. */
bool probe_form(enum opcode_map map, uint8_t opcode, unsigned key, struct probed *probed);

#endif

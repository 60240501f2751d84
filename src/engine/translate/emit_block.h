/* Emits a block, with the code that counts and logs it. */
#ifndef ENGINE_TRANSLATE_EMIT_BLOCK_H
#define ENGINE_TRANSLATE_EMIT_BLOCK_H

#include "engine/translate/builder.h"

/* Counts the block that the builder is in. */
void emit_count(struct builder *builder, bool flags_are_free);

enum body_part {
    BODY_COUNT = 1,
    BODY_FETCHES = 2,
    BODY_DATA = 4,
    BODY_STRIDES = 8,
    BODY_BRANCH = 16
};

/* All but the transfer that ends the block, with those `parts` that the instrumentation has. The
 * registers that it uses must have been lent. */
void emit_body(struct builder *builder, const struct basic_block *block, unsigned parts);

/* A whole block, which is entered in the table: its checks, its body and its transfer. */
void emit_block(struct builder *builder, const struct basic_block *block, bool follows_not_taken);

#endif

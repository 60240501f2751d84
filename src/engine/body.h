/* Translates the body of a block, with the code that counts and logs it. */
#ifndef ENGINE_BODY_H
#define ENGINE_BODY_H

#include "engine/builder.h"
#include "engine/source.h"

enum body_part { BODY_TALLY = 1, BODY_FETCHES = 2, BODY_DATA = 4, BODY_STRIDES = 8 };

/* Writes all but the transfer that ends the block, with those `parts` that the recipe has. The
 * registers that it uses must have been lent. */
void body_write(struct builder *builder, const struct source_block *source, unsigned parts);

/* A whole block, which is entered in the tables: its checks, its body and its transfer. */
void body_write_block(struct builder *builder, const struct source_block *source,
                      bool follows_not_taken, bool checks_source);

#endif

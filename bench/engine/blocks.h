/* Many tiny functions in the program's own text, each of which is a block to the engine. */
#ifndef BENCH_BLOCKS_H
#define BENCH_BLOCKS_H

#define BLOCK_COUNT 100000
#define BLOCK_SIZE  16

#ifndef __ASSEMBLER__
/* The first of them. Each returns its argument plus one. */
long blocks_first(long value);
#endif

#endif

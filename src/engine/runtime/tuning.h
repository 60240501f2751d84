/* Chooses the instrumentation: no more than the sessions need, in the form that costs least for the
 * way that they are read, and without changing it so often that the flushes cost more. */
#ifndef ENGINE_RUNTIME_TUNING_H
#define ENGINE_RUNTIME_TUNING_H

#include "engine/translate/instrumentation.h"

/* Starts as all zeros. */
struct tuning {
    struct instrumentation chosen;
    int64_t chosen_ns;
    unsigned needless_logs; /* filled since the sessions last needed all that is chosen */
    unsigned close_reads;   /* in a row, with little work between them */
    uint32_t classes;       /* when they were last used */
    bool reads_are_frequent, marks_mislead;
    uint64_t instructions_at_read, unread_work;
};

/* Each gives true if it has chosen anew. `sessions` is the first of their list. */

/* After a session has been added. */
bool tuning_serve(struct tuning *tuning, const struct engine_session *sessions);

/* Logs fetches, instead of marking code. */
bool tuning_distrust_marks(struct tuning *tuning, const struct engine_session *sessions);

/* Goes back to something cheaper, once the sessions have allowed that for long enough to repay
 * translating again. */
bool tuning_note_full_log(struct tuning *tuning, const struct engine_session *sessions);

/* After the counted thread has itself read so many instructions, from so many blocks and classes:
 * changes how blocks are counted if reading costs more than counting, or no longer does. */
bool tuning_note_read(struct tuning *tuning, uint64_t instructions, uint32_t blocks,
                      uint32_t classes);

#endif

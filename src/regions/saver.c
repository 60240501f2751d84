#include "regions/saver.h"

#include <unistd.h>

#include "regions/output.h"
#include "regions/snapshot.h"
#include "util/clock.h"

/* The pauses leave time to write, within the second or the twentieth of a run that may be lost. */
enum {
    SHORTEST_PAUSE_NS = 800 * NS_PER_MS,
    PAUSES_IN_TIME_SO_FAR = 25,
    PAUSE_PER_RANK_NS = NS_PER_MS, /* so that a whole job saves about 1,000 files a second */
    PAUSE_PER_SAVING = 4,          /* times as long as that took */
};

/* More are folded, which keeps a file small. A scheduler gives the last one little time. */
enum { MOST_RECORDS = 1000, MOST_LAST_RECORDS = 20000 };

static int64_t longer(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t usual_pause_ns(const struct saver *saver)
{
    return longer(longer(SHORTEST_PAUSE_NS, (int64_t)saver->run.ranks * PAUSE_PER_RANK_NS),
                  (clock_ns(CLOCK_MONOTONIC) - saver->start_ns) / PAUSES_IN_TIME_SO_FAR);
}

/* Ranks start together, and are not to save together. */
static int64_t first_pause_ns(const struct saver *saver)
{
    int64_t pause = usual_pause_ns(saver);
    int ranks = saver->run.ranks;
    return ranks > 0 ? pause - pause / 2 / ranks * saver->run.rank : pause;
}

static bool store(struct saver *saver, struct snapshot snapshot, enum report_kind kind)
{
    struct process_records *records = saver->records;
    struct report report = {.plan = snapshot.plan,
                            .run = &saver->run,
                            .threads = snapshot.threads,
                            .pid = saver->pid,
                            .kind = kind,
                            .keeper_id = saver->id,
                            .begun = records->begun};
    report_survey(&report);
    if (!records_take_turn(records))
        return false;
    bool is_stored =
        !records->has_exited && output_save(saver->directory, &report, &records->saved);
    pthread_mutex_unlock(&records->storing);
    return is_stored;
}

/* False if there is something to store that has not been. */
static bool save(struct saver *saver, enum report_kind kind)
{
    if (saver->records->has_exited)
        return true;
    mirror_clear(&saver->mirror);
    bool is_last = kind == REPORT_AFTER_DEATH;
    struct snapshot snapshot =
        snapshot_take(&saver->mirror, saver->records, is_last ? MOST_LAST_RECORDS : MOST_RECORDS);
    bool has_news = snapshot.plan && (is_last || snapshot.finished_calls != saver->saved_calls);
    bool is_stored = has_news && store(saver, snapshot, kind);
    if (is_stored)
        saver->saved_calls = snapshot.finished_calls;
    mirror_clear(&saver->mirror);
    return is_stored || !has_news;
}

int64_t saver_start(struct saver *saver)
{
    struct mirror *mirror = &saver->mirror;
    struct process_records *records = mirror_view(mirror, mirror->head->root, sizeof *records);
    const char *directory = records ? mirror_copy_text(mirror, records->directory) : NULL;
    if (!directory || snprintf(saver->directory, PATH_MAX, "%s", directory) >= PATH_MAX)
        return -1;
    snprintf(saver->id, sizeof saver->id, "%016llx",
             (unsigned long long)clock_ns(CLOCK_REALTIME) ^ (unsigned long long)getpid() << 40);
    saver->records = records;
    saver->run = records->run;
    saver->pid = records->pid;
    saver->start_ns = clock_ns(CLOCK_MONOTONIC);
    saver->saved_calls = -1;
    return first_pause_ns(saver);
}

int64_t saver_save(struct saver *saver, enum report_kind kind)
{
    int64_t before = clock_ns(CLOCK_MONOTONIC);
    save(saver, kind);
    return longer(usual_pause_ns(saver), PAUSE_PER_SAVING * (clock_ns(CLOCK_MONOTONIC) - before));
}

/* A journal that has gone on outside its file tells less than the program's own savings. */
bool saver_save_late(struct saver *saver)
{
    const struct journal_head *head = saver->mirror.head;
    for (size_t i = 0; i < head->chunk_count && i < JOURNAL_MOST_CHUNKS; i++)
        if (!head->chunks[i].offset)
            return true;
    return save(saver, REPORT_AFTER_DEATH);
}

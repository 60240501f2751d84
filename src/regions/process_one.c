#include "regions/process_one.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "regions/saver.h"
#include "util/keepers.h"

/* Shared with forked processes, so that a program without regions does nothing at its exit. */
static _Atomic bool *has_journals;

void process_one_prepare(void)
{
    void *page =
        mmap(NULL, sizeof *has_journals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    has_journals = page == MAP_FAILED ? NULL : page;
}

void process_one_leave_journal(void)
{
    if (has_journals)
        *has_journals = true;
}

/* Its process may be alive, but not for long. */
static bool save_journal(int journal, const char *path, void *context)
{
    (void)path, (void)context;
    struct saver *saver = calloc(1, sizeof *saver);
    bool is_saved = saver && mirror_open(&saver->mirror, journal) && saver_start(saver) >= 0 &&
                    saver_save_late(saver);
    free(saver);
    return is_saved;
}

void process_one_save_journals(const struct run_origin *origin)
{
    if (has_journals && *has_journals)
        keepers_take_journals(NULL, origin->ns, save_journal, NULL);
}

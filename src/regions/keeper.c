#include "regions/keeper.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/own_io.h"
#include "base/process_mark.h"
#include "base/settings.h"
#include "regions/handover.h"
#include "regions/journal.h"
#include "regions/keeper_launch.h"
#include "regions/obstacles.h"
#include "regions/process_one.h"
#include "util/keepers.h"

/* How a process is to get its keeper. A descriptor is -1 if there is none. */
struct route {
    const char *obstacle;
    struct handover_name handover;
    bool adopts_orphans;
    bool is_for_process_one; /* it has no keeper, but saves the journal at its exit */
    int connection;          /* to an ancestor's keeper */
    int journal;
};

static void choose_route(const struct run_origin *origin, struct route *route)
{
    if ((route->obstacle = obstacles_find()))
        return;
    route->adopts_orphans = obstacles_adopts_orphans();
    bool is_forked = getpid() != origin->pid;
    if (route->adopts_orphans || is_forked)
        route->handover = handover_name(origin);
    if (is_forked && !route->adopts_orphans) {
        route->connection = handover_connect(route->handover.text);
        route->is_for_process_one = route->connection < 0 && origin->pid == 1;
    }
    if (route->is_for_process_one)
        route->obstacle = "it would become a child of process 1, which has no keeper";
    else if ((route->journal = journal_share()) < 0)
        route->obstacle = strerror(errno);
}

static const char *take_route(const struct route *route)
{
    if (route->connection >= 0)
        return keeper_launch_through(route->connection, route->journal);
    return keeper_launch(route->journal, route->adopts_orphans ? route->handover.text : NULL);
}

/* A privileged program's would let its user choose what a privileged keeper reads. */
static void leave_journal(const char *directory, const struct run_origin *origin,
                          const struct route *route)
{
    char path[KEEPERS_PATH_SIZE];
    if (!getauxval(AT_SECURE) && process_mark_get() &&
        keepers_name_journal(directory, route->is_for_process_one ? origin->ns : 0, path) &&
        journal_leave_at(path) && route->is_for_process_one)
        process_one_leave_journal();
}

/* The file that was made for the keeper would end with the process. */
static struct process_records *start_again(const struct process_records *first,
                                           const struct plan *plan, const struct run_origin *origin,
                                           const struct route *route)
{
    journal_forget();
    leave_journal(first->directory, origin, route);
    struct process_records *records = records_make(plan, origin, first->directory);
    if (records)
        records->saved = first->saved;
    journal_set_root(records);
    return records;
}

struct process_records *keeper_start(const struct plan *plan, const struct run_origin *origin,
                                     const char *directory, const char **obstacle)
{
    struct route route = {.connection = -1, .journal = -1};
    struct own_io_section section;
    own_io_begin(&section);
    if (directory[0] == '/' && settings_is_on(SETTING_KEEPER, true))
        choose_route(origin, &route);
    if (route.obstacle)
        leave_journal(directory, origin, &route);
    struct process_records *records = records_make(plan, origin, directory);
    journal_set_root(records);
    *obstacle = records && route.journal >= 0 ? take_route(&route) : route.obstacle;
    if (route.journal >= 0)
        close(route.journal);
    if (*obstacle && !route.obstacle)
        records = start_again(records, plan, origin, &route);
    if (route.connection >= 0)
        close(route.connection);
    own_io_end(&section);
    return records;
}

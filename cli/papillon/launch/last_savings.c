#include "papillon/launch/last_savings.h"

#include <spawn.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/launch/program.h"
#include "util/keeper_file.h"
#include "util/keepers.h"

enum { LEVELS_TO_DIRECTORY = 2 };

static bool run_keeper(int journal, char *directory)
{
    char *folder = program_library_folder(), *path = tool_print("%s/" KEEPER_FILE, folder);
    char *arguments[] = {KEEPER_NAME, (KEEPER_PROTOCOL), KEEPER_LATE, directory, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, journal, STDIN_FILENO);
    pid_t keeper;
    int status = 0;
    bool has_run = posix_spawn(&keeper, path, &actions, NULL, arguments, environ) == 0 &&
                   waitpid(keeper, &status, 0) == keeper;
    posix_spawn_file_actions_destroy(&actions);
    free(path);
    free(folder);
    return has_run && status == 0;
}

/* The lock is the program's while it lives. */
static bool save_journal(int journal, const char *path, void *directory)
{
    if (flock(journal, LOCK_SH | LOCK_NB) != 0)
        return false;
    bool is_saved = run_keeper(journal, directory);
    if (!is_saved)
        tool_complain("warning: cannot save a dead program's last regions from %s", path);
    return is_saved;
}

void last_savings_complete(const char *path)
{
    keepers_await();
    char *directory = realpath(path, NULL);
    for (int level = 0; directory && level <= LEVELS_TO_DIRECTORY; level++) {
        keepers_take_journals(directory, 0, save_journal, directory);
        char *slash = strrchr(directory, '/');
        slash[slash == directory] = '\0';
    }
    free(directory);
}

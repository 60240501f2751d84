/* one_region NAME [CHILD]: a whole run that records one region, and ends when its stdin does.
 * With CHILD it first forks a process that does the same under that name, unless that is
 * --killed: then it dies at its end. */
#include <papi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int record(const char *name)
{
    if (PAPI_hl_region_begin(name) != PAPI_OK || PAPI_hl_region_end(name) != PAPI_OK)
        return 1;
    while (getchar() != EOF)
        continue;
    return 0;
}

int main(int count, char **arguments)
{
    int status = 0;
    if (count > 2 && strcmp(arguments[2], "--killed") == 0)
        return record(arguments[1]) || raise(SIGKILL);
    if (count > 2 && fork() == 0)
        return record(arguments[2]);
    if (count < 2 || (count > 2 && wait(&status) < 0) || status != 0)
        return 1;
    return record(arguments[1]);
}

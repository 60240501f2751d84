/* A user's program, which scripts/test-pmu links against the installed tree and nothing else. */
#include <papi.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int result, const char *what)
{
    if (result < 0) {
        PAPI_perror(what);
        exit(EXIT_FAILURE);
    }
}

/* Jansson has a function of this name, which must neither clash with this one nor give way to it.
 */
void json_delete(void);
void json_delete(void)
{
    abort();
}

static void record_a_region(void)
{
    setenv("PAPI_EVENTS", "PAPI_TOT_CYC", 1);
    check(PAPI_hl_region_begin("installed"), "PAPI_hl_region_begin");
    check(PAPI_hl_region_end("installed"), "PAPI_hl_region_end");
    exit(EXIT_SUCCESS);
}

int main(void)
{
    int status = -1;
    char folder[] = "reports-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return EXIT_FAILURE;
    if (fork() == 0)
        record_a_region();
    wait(&status);
    if (status == 0)
        execlp("grep", "grep", "-rq", "PAPI_TOT_CYC", ".", (char *)NULL);
    return EXIT_FAILURE;
}

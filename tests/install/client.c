/* client NAME: a user's program, with functions of its own under Jansson's names. It prints:
 *   region   nothing, but leaves a report of a region of 1000 flops
 *   family   those of a thread and of another program, with 1000 each, in an inherited set
 *   sde      an event that it has defined and raised by 1000
 *   libc     the version of the C library */
#include <gnu/libc-version.h>
#include <papi.h>
#include <pthread.h>
#include <sde_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FUNCTION(name)                                                                         \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }
OWN_FUNCTION(json_object)
OWN_FUNCTION(json_string)
OWN_FUNCTION(json_delete)

enum { STEPS = 1000 };

static void check(int result)
{
    if (result < 0) {
        PAPI_perror("client");
        exit(EXIT_FAILURE);
    }
}

static void *add_up(void *unused)
{
    static volatile double sum;
    for (int i = 0; i < STEPS; i++)
        sum = sum + 1;
    return unused;
}

static int start(const char *event, int inherit)
{
    int set = PAPI_NULL;
    check(PAPI_library_init(PAPI_VER_CURRENT));
    check(PAPI_create_eventset(&set));
    if (inherit) {
        check(PAPI_assign_eventset_component(set, 0));
        check(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, inherit}}));
    }
    check(PAPI_add_named_event(set, event));
    check(PAPI_start(set));
    return set;
}

static void stop(int set)
{
    long long count;
    check(PAPI_stop(set, &count));
    printf("%lld\n", count);
}

static void count_family(const char *self)
{
    int set = start("PAPI_FP_OPS", PAPI_INHERIT_ALL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, add_up, NULL) == 0)
        pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(execl(self, self, "work", (char *)NULL));
    wait(NULL);
    stop(set);
}

static void count_own_event(void)
{
    void *counter;
    papi_sde_create_counter(papi_sde_init("Client"), "steps", PAPI_SDE_DELTA, &counter);
    int set = start("sde:::Client::steps", PAPI_INHERIT_NONE);
    papi_sde_inc_counter(counter, STEPS);
    stop(set);
}

int main(int count, char **arguments)
{
    const char *name = count == 2 ? arguments[1] : "";
    if (strcmp(name, "region") == 0) {
        check(PAPI_hl_region_begin("adding"));
        add_up(NULL);
        check(PAPI_hl_region_end("adding"));
    } else if (strcmp(name, "family") == 0) {
        count_family(arguments[0]);
    } else if (strcmp(name, "work") == 0) {
        add_up(NULL);
    } else if (strcmp(name, "sde") == 0) {
        count_own_event();
    } else if (strcmp(name, "libc") == 0) {
        puts(gnu_get_libc_version());
    } else {
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

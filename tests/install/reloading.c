/* reloading PLUGIN_1 PLUGIN_2: another thread loads and unloads modules while this one is counted.
 * They come to lie in the gap between the segments of RHEL 8's loader, as they do on its kernel. */
#include <dlfcn.h>
#include <papi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PAGE = 4096, GAP = 2 << 20, SWAPS = 8, RACES = 500 };

#define NEED(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char *condition)
{
    PAPI_perror(condition);
    _Exit(EXIT_FAILURE);
}

static char **plugins;
static pthread_barrier_t turn;
static int (*volatile plugin_value)(void);

static int is_in_gap(uintptr_t address)
{
    return address - getauxval(AT_BASE) < GAP;
}

/* The kernel hands out the highest free pages first. */
static void use_up_room_above_gap(void)
{
    void *page;
    do
        page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (page != MAP_FAILED && (uintptr_t)page >= getauxval(AT_BASE) + GAP);
}

static void *swap_and_then_race(void *unused)
{
    use_up_room_above_gap();
    for (int i = 0; i < SWAPS; i++) {
        void *plugin = dlopen(plugins[i % 2], RTLD_NOW);
        plugin_value = (int (*)(void))dlsym(plugin, "plugin_value");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        dlclose(plugin);
    }
    for (;;)
        dlclose(dlopen(plugins[0], RTLD_NOW));
    return unused;
}

int main(int count, char **arguments)
{
    int set = PAPI_NULL;
    long long instructions;
    pthread_t loader;
    plugins = arguments + 1;
    NEED(count == 3 && PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    NEED(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_event(set, PAPI_TOT_INS) == PAPI_OK);
    pthread_barrier_init(&turn, NULL, 2);

    NEED(PAPI_start(set) == PAPI_OK);
    NEED(pthread_create(&loader, NULL, swap_and_then_race, NULL) == 0);
    for (int i = 0; i < SWAPS; i++) {
        pthread_barrier_wait(&turn);
        NEED(is_in_gap((uintptr_t)plugin_value));
        NEED(plugin_value() == 1 + i % 2);
        pthread_barrier_wait(&turn);
    }
    NEED(PAPI_stop(set, &instructions) == PAPI_OK);

    for (int i = 0; i < RACES; i++) {
        void *plugin = dlopen(plugins[0], RTLD_NOW);
        plugin_value = (int (*)(void))dlsym(plugin, "plugin_value");
        NEED(PAPI_start(set) == PAPI_OK && plugin_value() == 1);
        dlclose(plugin);
        NEED(PAPI_stop(set, &instructions) == PAPI_OK);
    }
    _Exit(EXIT_SUCCESS);
}

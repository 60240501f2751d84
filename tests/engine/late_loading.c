/* The library comes by dlopen, as it does under a language's bindings. This is not linked with it.
 */
#include <dlfcn.h>
#include <papi.h>
#include <pthread.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/process.h"

static void *load(const char *path)
{
    void *module = dlopen(path, RTLD_NOW);
    assert_non_null(module);
    return module;
}

static void *plugin;

static void *replace_plugin(void *unused)
{
    dlclose(plugin);
    plugin = load(PLUGIN_2);
    return unused;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void run_thread(void *(*work)(void *))
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static int plugin_value(void)
{
    return ((int (*)(void))dlsym(plugin, "plugin_value"))();
}

#define CALL(module, function) ((__typeof__(function) *)dlsym(module, #function))

static void replace_an_earlier_plugin(void)
{
    int set = PAPI_NULL;
    run_thread(do_nothing);
    plugin = load(PLUGIN_1);
    void *starter = load(STARTER);
    assert_int_equal(CALL(starter, PAPI_create_eventset)(&set), PAPI_OK);
    assert_int_equal(CALL(starter, PAPI_add_event)(set, PAPI_TOT_INS), PAPI_OK);
    assert_int_equal(CALL(starter, PAPI_start)(set), PAPI_OK);
    assert_int_equal(plugin_value(), 1);
    run_thread(replace_plugin);
    assert_int_equal(plugin_value(), 2);
    assert_int_equal(CALL(starter, PAPI_stop)(set, NULL), PAPI_OK);
}

TEST(a_plugin_that_was_there_first_can_be_replaced_too)
{
    in_child(replace_an_earlier_plugin);
}

static void start_in_a_constructor(void)
{
    load("libgcc_s.so.1");
    run_thread(do_nothing);
    assert_int_equal(*(int *)dlsym(load(STARTER), "starter_result"), PAPI_OK);
}

TEST(a_constructor_can_count_in_a_program_with_threads)
{
    in_child(start_in_a_constructor);
}

int main(void)
{
    setenv("PAPILLON_SOURCE", "software", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plugin_that_was_there_first_can_be_replaced_too),
        cmocka_unit_test(a_constructor_can_count_in_a_program_with_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

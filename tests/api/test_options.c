/* Options, components and devices. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/measure.h"
#include "support/process.h"

#define assert_faults(value, pages)                                                                \
    assert_in_range(value, pages, (pages) + (IS_SANITIZED ? 900 : 200))

static void need_perf_events(void)
{
    if (!perf_events_work())
        skip_because("perf_event_open is refused here");
}

static int set_domain(int set, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN,
                        &(PAPI_option_t){.domain = {.eventset = set, .domain = domain}});
}

static int inherit(int set)
{
    return PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}});
}

/* 1000 faults in user mode, and 500 in the kernel as it fills a buffer. */
static void fault_in_both_modes(void)
{
    size_t size = 500 * (size_t)getpagesize();
    char *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(buffer, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += (size_t)getpagesize())
        syscall(SYS_sysinfo, buffer + offset); /* past a sanitizer, whose bookkeeping faults too */
    munmap(buffer, size);
    touch_fresh_pages(1000);
}

TEST(a_domain_chooses_the_modes_that_are_counted)
{
    long long value;
    need_perf_events();
    int set = set_of("perf::PAGE-FAULTS");
    measure(set, fault_in_both_modes, &value);
    assert_faults(value, 1000);
    if (set_domain(set, PAPI_DOM_KERNEL) == PAPI_EPERM)
        skip_because(papillon_last_reason());
    measure(set, fault_in_both_modes, &value);
    assert_faults(value, 500);
    assert_ok(PAPI_set_domain(PAPI_DOM_ALL));
    assert_int_equal(PAPI_get_opt(PAPI_DEFDOM, NULL), PAPI_DOM_ALL);
    measure(set_of("perf::PAGE-FAULTS"), fault_in_both_modes, &value);
    assert_faults(value, 1500);
}

static void ask_for_more_than_is_allowed(void)
{
    long long value;
    become_ordinary_user();
    int set = set_of("perf::PAGE-FAULTS");
    assert_fails(set_domain(set, PAPI_DOM_KERNEL), PAPI_EPERM, "perf_event_paranoid");
    PAPI_option_t option = {.domain.eventset = set};
    assert_ok(PAPI_get_opt(PAPI_DOMAIN, &option));
    assert_int_equal(option.domain.domain, PAPI_DOM_USER);
    assert_ok(set_domain(set, PAPI_DOM_ALL));
    measure(set, fault_in_both_modes, &value);
    assert_faults(value, 1000);
    assert_string_equal(origin_at(set, 0), "kernel, user mode only");
}

TEST(all_domains_means_those_allowed_and_says_so)
{
    need_perf_events();
    if (kernel_setting("perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
    in_child(ask_for_more_than_is_allowed);
}

static void *work_in_thread(void *unused)
{
    touch_fresh_pages(2000);
    spin(30);
    return unused;
}

static void work_in_child(void)
{
    touch_fresh_pages(4000);
}

static void start_helpers(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_in_thread, NULL);
    pthread_join(thread, NULL);
    in_child(work_in_child);
}

TEST(an_inheriting_set_counts_threads_and_children)
{
    long long values[2];
    need_perf_events();
    need_event("PAPI_TOT_CYC");
    int set = set_of("perf::PAGE-FAULTS PAPI_TOT_CYC");
    measure(set, start_helpers, values);
    assert_in_range(values[0], 0, 1999);
    assert_ok(inherit(set));
    for (int run = 0; run < 2; run++) {
        measure(set, start_helpers, values);
        assert_in_range(values[0], 6000, 7999);
        assert_true(values[1] > 29e3 * PAPI_get_hardware_info()->mhz);
    }
    assert_string_equal(origin_at(set, 1), "estimated");
}

static void inherit_in_a_container(void)
{
    refuse_perf_events();
    assert_fails(inherit(set_of("perf::PAGE-FAULTS")), PAPI_EPERM, "refuses perf_event_open");
}

TEST(inheritance_that_cannot_be_counted_is_refused)
{
    in_child(inherit_in_a_container);
}

TEST(an_attached_set_counts_the_other_process_until_it_is_detached)
{
    long long value;
    int set_state = 0;
    need_perf_events();
    pid_t child = fork_test();
    if (child == 0) {
        raise(SIGSTOP);
        work_in_child();
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    int set = set_of("perf::PAGE-FAULTS");
    assert_ok(PAPI_attach(set, (unsigned long)child));
    PAPI_option_t option = {.attach.eventset = set};
    assert_int_equal(PAPI_get_opt(PAPI_ATTACH, &option), 1);
    assert_int_equal(option.attach.tid, child);
    assert_ok(PAPI_state(set, &set_state));
    assert_int_equal(set_state, PAPI_STOPPED | PAPI_ATTACHED);
    assert_fails(PAPI_profil(&value, 2, NULL, 2, set, code_of("perf::PAGE-FAULTS"), 10, 0),
                 PAPI_ECOMBO, "attached");

    assert_ok(PAPI_start(set));
    kill(child, SIGCONT);
    touch_fresh_pages(2000);
    assert_child_succeeds(child);
    assert_ok(PAPI_stop(set, &value));
    assert_faults(value, 4000);

    assert_ok(PAPI_detach(set));
    measure(set, fault_in_both_modes, &value);
    assert_faults(value, 1000);
    assert_fails(PAPI_detach(set), PAPI_EINVAL, "not attached");
    assert_fails(PAPI_attach(set, (unsigned long)child), PAPI_ESYS, "no task");
}

static void work_on_this_processor(void)
{
    in_child(work_in_child);
}

static void count_a_processor(void)
{
    long long value;
    cpu_set_t only;
    int cpu = sched_getcpu(), set = set_of("perf::PAGE-FAULTS");
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    assert_ok(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, (unsigned)cpu}}));
    measure(set, work_on_this_processor, &value);
    assert_true(value >= 4000);
}

TEST(a_set_attached_to_a_processor_counts_every_task_there)
{
    int set = set_of("perf::PAGE-FAULTS");
    assert_fails(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 1 << 20}}),
                 PAPI_EINVAL, "no processor");
    if (PAPI_set_opt(PAPI_GRANUL, &(PAPI_option_t){.granularity = {0, set, PAPI_GRN_SYS}}) !=
        PAPI_OK)
        skip_because(papillon_last_reason());
    in_child(count_a_processor);
}

TEST(multiplexing_is_exact_where_everything_fits)
{
    long long values[2];
    int set = set_of("");
    assert_fails(PAPI_set_multiplex(set), PAPI_ENOCMP, "PAPI_assign_eventset_component");
    assert_ok(PAPI_multiplex_init());
    assert_ok(PAPI_assign_eventset_component(set, 0));
    assert_int_equal(PAPI_get_multiplex(set), 0);
    assert_ok(PAPI_set_multiplex(set));
    assert_int_equal(PAPI_get_multiplex(set), 1);
    assert_fails(PAPI_set_multiplex(set), PAPI_EINVAL, "already");
    assert_ok(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    assert_ok(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    measure(set, work_in_child, values);
    assert_faults(values[1], 4000);
    assert_string_equal(origin_at(set, 1), "kernel");
}

TEST(every_option_is_served_or_refused_with_or_without_its_struct)
{
    int set = set_of("perf::TASK-CLOCK");
    for (int which = -2; which < 40; which++) {
        assert_int_equal(PAPI_set_opt(which, NULL), PAPI_EINVAL);
        int bare = PAPI_get_opt(which, NULL);
        PAPI_option_t option = {.domain = {set, set, 0}};
        assert_true(bare == PAPI_EINVAL || bare == PAPI_get_opt(which, &option));
    }
    PAPI_option_t option;
    assert_int_equal(PAPI_get_opt(PAPI_MAX_CPUS, NULL), get_nprocs());
    assert_int_equal(PAPI_get_opt(PAPI_LIB_VERSION, NULL), PAPI_VERSION);
    assert_ok(PAPI_get_opt(PAPI_HWINFO, &option));
    assert_ptr_equal(option.hw_info, PAPI_get_hardware_info());
    assert_ok(PAPI_set_debug(PAPI_VERB_ECONT));
    assert_ok(PAPI_get_opt(PAPI_DEBUG, &option));
    assert_int_equal(option.debug.level, PAPI_VERB_ECONT);
    assert_fails(PAPI_set_debug(9), PAPI_EINVAL, "debug level");
    assert_fails(PAPI_set_domain(0), PAPI_EINVAL, "not a domain");
    assert_fails(PAPI_set_granularity(PAPI_GRN_PROC), PAPI_ECMP, "PAPI_INHERIT");
    assert_fails(PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, NULL, 99), PAPI_ENOCMP, "99");
}

TEST(a_component_describes_itself_and_can_be_disabled)
{
    int presets = PAPI_query_event(PAPI_PRESET_MASK) == PAPI_OK;
    for (int code = PAPI_PRESET_MASK; PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK;)
        presets++;
    assert_int_equal(PAPI_get_component_info(0)->num_preset_events, presets);
    for (int i = 0; i < PAPI_num_components(); i++)
        assert_int_equal(PAPI_get_component_index(PAPI_get_component_info(i)->name), i);
    assert_null(PAPI_get_component_info(PAPI_num_components()));
    assert_int_equal(PAPI_get_event_component(PAPI_TOT_CYC),
                     PAPI_get_component_index("perf_event"));
    assert_fails(PAPI_disable_component(0), PAPI_ENOINIT, "before");

    PAPI_shutdown();
    assert_ok(PAPI_disable_component_by_name("perf_event"));
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    assert_int_equal(PAPI_get_component_info(0)->disabled, PAPI_ECMP_DISABLED);
    assert_fails(PAPI_query_event(PAPI_TOT_CYC), PAPI_ECMP_DISABLED, "disabled");
    assert_fails(PAPI_query_named_event("perf::TASK-CLOCK"), PAPI_ECMP_DISABLED, "disabled");
}

static unsigned attribute(void *handle, int index, PAPI_dev_attr_e which)
{
    unsigned value = 0;
    assert_ok(PAPI_get_dev_attr(handle, index, which, &value));
    return value;
}

TEST(the_processor_is_a_device_whose_nodes_add_up_to_the_machine)
{
    void *handle;
    int kinds = 0;
    while (PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle) == PAPI_OK)
        kinds++;
    assert_int_equal(kinds, 3);
    assert_ok(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &handle));
    unsigned processors = 0, megabytes = 0,
             nodes = attribute(handle, 0, PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT);
    for (int node = 0; node < (int)nodes; node++) {
        processors += attribute(handle, node, PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA);
        megabytes += attribute(handle, node, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE);
    }
    struct sysinfo memory;
    sysinfo(&memory);
    assert_int_equal(processors, get_nprocs());
    assert_in_range(memory.totalram * memory.mem_unit >> 20, megabytes, megabytes + nodes);
    assert_true(attribute(handle, sched_getcpu(), PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY) <
                nodes);
    assert_int_equal(attribute(handle, 0, PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC),
                     PAPI_get_hardware_info()->mem_hierarchy.level[1].cache[0].associativity);
    assert_fails(PAPI_get_dev_attr(&kinds, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, &nodes), PAPI_EINVAL,
                 "handle");
    assert_fails(PAPI_get_dev_attr(handle, -1, PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA, &nodes),
                 PAPI_EINVAL, "node -1");
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *make_threads(void *is_done)
{
    for (int i = 0; i < 2000 / (1 + 9 * IS_SANITIZED); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_nothing, NULL) == 0)
            pthread_join(thread, NULL);
    }
    *(_Atomic bool *)is_done = true;
    return NULL;
}

TEST(an_inheriting_set_can_be_read_while_threads_come_and_go)
{
    if (!perf_events_work())
        skip_because("perf_event_open is refused here");
    long long values[2];
    _Atomic bool is_done = false;
    pthread_t maker;
    int failures = 0, set = set_of("perf::PAGE-FAULTS perf::MINOR-FAULTS");
    PAPI_option_t option = {.inherit = {set, PAPI_INHERIT_ALL}};
    assert_ok(PAPI_set_opt(PAPI_INHERIT, &option));
    assert_ok(PAPI_start(set));
    assert_int_equal(pthread_create(&maker, NULL, make_threads, &is_done), 0);
    while (!is_done)
        failures += PAPI_read(set, values) != PAPI_OK;
    pthread_join(maker, NULL);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LIBRARY_TEST(a_domain_chooses_the_modes_that_are_counted),
        LIBRARY_TEST(all_domains_means_those_allowed_and_says_so),
        LIBRARY_TEST(an_inheriting_set_counts_threads_and_children),
        LIBRARY_TEST(inheritance_that_cannot_be_counted_is_refused),
        LIBRARY_TEST(an_attached_set_counts_the_other_process_until_it_is_detached),
        LIBRARY_TEST(a_set_attached_to_a_processor_counts_every_task_there),
        LIBRARY_TEST(multiplexing_is_exact_where_everything_fits),
        LIBRARY_TEST(every_option_is_served_or_refused_with_or_without_its_struct),
        LIBRARY_TEST(a_component_describes_itself_and_can_be_disabled),
        LIBRARY_TEST(the_processor_is_a_device_whose_nodes_add_up_to_the_machine),
        LIBRARY_TEST(an_inheriting_set_can_be_read_while_threads_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* powercap and rapl, on trees laid out as the kernel's power/powercap/powercap.rst describes. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "node/tree.h"
#include "support/random.h"

#define ZONES   "sys/class/powercap/"
#define PACKAGE ZONES "intel-rapl:0/energy_uj"
#define RANGE   262143328850ULL

static void put_zone(const char *zone, const char *name, unsigned long long range)
{
    char path[128];
    scratch_put(name, ZONES "%s/name", zone);
    scratch_put("1000", ZONES "%s/energy_uj", zone);
    snprintf(path, sizeof path, ZONES "%s/max_energy_range_uj", zone);
    put_number(range, path);
}

static void put_server(void)
{
    scratch_put("1", ZONES "intel-rapl/enabled");
    put_zone("intel-rapl:0", "package-0", RANGE);
    put_zone("intel-rapl:0:0", "core", RANGE);
    put_zone("intel-rapl:0:1", "dram", 65712999613);
    put_zone("intel-rapl:1", "psys", RANGE);
    put_zone("intel-rapl:2", "package-1", RANGE);
    put_zone("intel-rapl:2:0", "dram", 65712999613);
    put_zone("intel-rapl-mmio:0", "package-0", RANGE);
    scratch_put("205000000", ZONES "intel-rapl:0/constraint_0_power_limit_uw");
    scratch_put("999424", ZONES "intel-rapl:0/constraint_0_time_window_us");
}

TEST(each_zone_gives_its_own_energy)
{
    put_server();
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE0 rapl:::PP0_ENERGY:PACKAGE0 "
                      "rapl:::DRAM_ENERGY:PACKAGE0 rapl:::PSYS_ENERGY:PACKAGE0 "
                      "rapl:::PACKAGE_ENERGY:PACKAGE1 rapl:::DRAM_ENERGY:PACKAGE1 "
                      "powercap:::ENERGY_UJ:ZONE0 powercap:::ENERGY_UJ:ZONE2_SUBZONE0");
    put_number(1001, PACKAGE);
    put_number(1002, ZONES "intel-rapl:0:0/energy_uj");
    put_number(1003, ZONES "intel-rapl:0:1/energy_uj");
    put_number(1004, ZONES "intel-rapl:1/energy_uj");
    put_number(1005, ZONES "intel-rapl:2/energy_uj");
    put_number(1006, ZONES "intel-rapl:2:0/energy_uj");
    assert_reads(set, 1000, 2000, 3000, 4000, 5000, 6000, 1, 6);
    assert_string_equal(origin_at(set, 0), "kernel");
    assert_int_equal(component_named("rapl")->num_native_events, 6);
    assert_described("rapl:::PACKAGE_ENERGY:PACKAGE1", "nJ", PAPI_VALUETYPE_RUNNING_SUM);
    assert_described("powercap:::ENERGY_UJ:ZONE0", "uJ", PAPI_VALUETYPE_RUNNING_SUM);
}

TEST(dies_of_one_package_are_told_apart)
{
    put_zone("intel-rapl:0", "package-0-die-0", RANGE);
    put_zone("intel-rapl:1", "package-0-die-1", RANGE);
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE0_DIE0 rapl:::PACKAGE_ENERGY:PACKAGE0_DIE1");
    put_number(1007, ZONES "intel-rapl:1/energy_uj");
    assert_reads(set, 0, 7000);
}

TEST(zones_are_numbered_in_hexadecimal)
{
    for (int zone = 0; zone < 18; zone++) {
        char folder[32], name[32];
        snprintf(folder, sizeof folder, "intel-rapl:%x", zone);
        snprintf(name, sizeof name, "package-%d", zone);
        put_zone(folder, name, RANGE);
    }
    put_zone("intel-rapl:b:a", "dram", RANGE);
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE10 rapl:::PACKAGE_ENERGY:PACKAGE16 "
                      "rapl:::DRAM_ENERGY:PACKAGE11 powercap:::ENERGY_UJ:ZONE10 "
                      "powercap:::ENERGY_UJ:ZONE16 powercap:::ENERGY_UJ:ZONE11_SUBZONE10");
    put_number(1001, ZONES "intel-rapl:a/energy_uj");
    put_number(1002, ZONES "intel-rapl:10/energy_uj");
    put_number(1003, ZONES "intel-rapl:b:a/energy_uj");
    assert_reads(set, 1000, 2000, 3000, 1, 2, 3);
    assert_int_equal(component_named("rapl")->num_native_events, 19);
}

TEST(one_of_amds_cores_does_not_pass_for_all)
{
    PAPI_event_info_t info;
    scratch_put("processor : 0\nvendor_id : AuthenticAMD", "proc/cpuinfo");
    put_zone("intel-rapl:0", "package-0", RANGE);
    put_zone("intel-rapl:0:0", "core", RANGE);
    assert_fails(PAPI_add_named_event(set_of(""), "rapl:::PP0_ENERGY:PACKAGE0"), PAPI_EATTR,
                 "one core's energy");
    assert_int_equal(component_named("rapl")->num_native_events, 1);
    assert_ok(PAPI_get_event_info(code_of("powercap:::ENERGY_UJ:ZONE0_SUBZONE0"), &info));
    assert_contains(info.long_descr, "one core of the package");
}

TEST(amds_dies_share_their_packages_counter)
{
    scratch_put("processor : 0\nvendor_id : AuthenticAMD", "proc/cpuinfo");
    put_zone("intel-rapl:0", "package-0-die-0", RANGE);
    put_zone("intel-rapl:1", "package-0-die-1", RANGE);
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE0");
    put_number(1007, ZONES "intel-rapl:0/energy_uj");
    put_number(1007, ZONES "intel-rapl:1/energy_uj");
    assert_reads(set, 7000);
    assert_int_equal(component_named("rapl")->num_native_events, 1);
}

TEST(mapped_registers_serve_where_there_are_no_others)
{
    put_zone("intel-rapl-mmio:0", "package-0", RANGE);
    put_zone("intel-rapl-mmio:0:0", "dram", RANGE);
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE0 rapl:::DRAM_ENERGY:PACKAGE0");
    put_number(1007, ZONES "intel-rapl-mmio:0:0/energy_uj");
    assert_reads(set, 0, 7000);
}

TEST(limits_are_levels_that_cannot_be_written)
{
    put_server();
    int set = started("powercap:::POWER_LIMIT_A_UW:ZONE0 powercap:::TIME_WINDOW_A_US:ZONE0 "
                      "powercap:::MAX_ENERGY_RANGE_UJ:ZONE0");
    assert_ok(PAPI_reset(set));
    assert_reads(set, 205000000, 999424, RANGE);
    assert_fails(PAPI_write(set, (long long[]){1, 2, 3}), PAPI_ENOSUPP, "cannot be set");
    assert_described("powercap:::POWER_LIMIT_A_UW:ZONE0", "uW", PAPI_VALUETYPE_ABSOLUTE);
}

TEST(energy_is_right_across_any_number_of_wraps)
{
    uint64_t seed = 1;
    long long used = 0;
    put_server();
    put_number(RANGE - 5, PACKAGE);
    int set = started("powercap:::ENERGY_UJ:ZONE0 rapl:::PACKAGE_ENERGY:PACKAGE0");
    for (int step = 0; step < 200; step++) {
        used += step < 10 ? 1 : (long long)(random_next(&seed) % RANGE);
        put_number((RANGE - 5 + (unsigned long long)used) % (RANGE + 1), PACKAGE);
        assert_reads(set, used, used * 1000);
    }
}

/* The second look cannot have begun before the file was last changed. */
static void wait_for_two_looks(void)
{
    int watch = inotify_init1(IN_CLOEXEC);
    struct inotify_event event;
    assert_true(inotify_add_watch(watch, PACKAGE, IN_CLOSE_NOWRITE) >= 0);
    for (int looks = 0; looks < 2; looks++) {
        assert_int_equal(poll(&(struct pollfd){watch, POLLIN, 0}, 1, 60000), 1);
        assert_int_equal(read(watch, &event, sizeof event), sizeof event);
    }
    close(watch);
}

TEST(wraps_between_two_readings_are_seen)
{
    put_zone("intel-rapl:0", "package-0", 9999);
    int set = started("powercap:::ENERGY_UJ:ZONE0");
    for (int step = 1; step <= 6; step++) {
        put_number((1000 + step * 7000ULL) % 10000, PACKAGE);
        wait_for_two_looks();
    }
    assert_reads(set, 42000);
}

static void count_across_wraps(void)
{
    int set = started("powercap:::ENERGY_UJ:ZONE0");
    for (int step = 1; step <= 2; step++) {
        put_number((1000 + step * 7000ULL) % 10000, PACKAGE);
        wait_for_two_looks();
    }
    assert_reads(set, 14000);
}

TEST(a_forked_child_watches_for_itself)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer cannot start a thread after a fork with threads");
    put_zone("intel-rapl:0", "package-0", 9999);
    put_zone("intel-rapl:1", "package-1", 9999);
    int set = started("powercap:::ENERGY_UJ:ZONE1");
    in_child(count_across_wraps);
    assert_reads(set, 0);
}

static _Atomic int suspended_seconds;

/* It stands in for the C library's. */
int clock_gettime(clockid_t clock, struct timespec *time) // NOLINT(readability-inconsistent-*)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += clock == CLOCK_BOOTTIME ? suspended_seconds : 0;
    return result;
}

TEST(a_suspension_that_could_hide_a_wrap_gives_an_error)
{
    long long value;
    put_server();
    int set = started("powercap:::ENERGY_UJ:ZONE0");
    suspended_seconds += 200;
    assert_reads(set, 0);
    suspended_seconds += 300;
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "may have wrapped unseen");
}

TEST(the_poller_opens_nothing_behind_the_programs_back)
{
    struct inotify_event event;
    put_zone("intel-rapl:0", "package-0", 9999);
    started("powercap:::ENERGY_UJ:ZONE0");
    int watch = inotify_init1(IN_CLOEXEC);
    assert_true(inotify_add_watch(watch, PACKAGE, IN_OPEN | IN_ACCESS) >= 0);
    for (int looks = 0; looks < 3; looks++) {
        assert_int_equal(read(watch, &event, sizeof event), sizeof event);
        assert_int_equal(event.mask, IN_ACCESS);
    }
    close(watch);
}

static void leave_only_the_poller(void)
{
    int set = set_of("powercap:::ENERGY_UJ:ZONE0");
    assert_ok(
        PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, (unsigned)sched_getcpu()}}));
    assert_ok(PAPI_start(set));
    pthread_exit(NULL);
}

TEST(the_poller_does_not_keep_a_program_alive)
{
    if (IS_SANITIZED)
        skip_because("a sanitizer has threads of its own");
    put_zone("intel-rapl:0", "package-0", 9999);
    fflush(NULL);
    in_child(leave_only_the_poller);
}

TEST(a_zone_that_goes_gives_an_error)
{
    long long value;
    put_server();
    int set = started("rapl:::PACKAGE_ENERGY:PACKAGE0");
    assert_int_equal(rename(ZONES "intel-rapl:0", "gone"), 0);
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "has gone");
    put_zone("intel-rapl:0", "package-0", RANGE);
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "removed while it was counted");
}

static void try_as_ordinary_user(void)
{
    int set = set_of("");
    become_ordinary_user();
    assert_fails(PAPI_add_named_event(set, "rapl:::PACKAGE_ENERGY:PACKAGE0"), PAPI_EPERM,
                 "may not read /sys/class/powercap/intel-rapl:0/energy_uj");
    assert_int_equal(component_named("rapl")->disabled, PAPI_EPERM);
    assert_contains(component_named("rapl")->disabled_reason, "root can allow it");
    assert_int_equal(component_named("powercap")->disabled, PAPI_EPERM);
}

TEST(energy_that_only_root_may_read_says_so)
{
    put_zone("intel-rapl:0", "package-0", RANGE);
    run_program((char *[]){"chmod", "-R", "a+rX", ".", NULL});
    assert_int_equal(chmod(PACKAGE, 0), 0);
    in_child(try_as_ordinary_user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(each_zone_gives_its_own_energy),
        TREE_TEST(dies_of_one_package_are_told_apart),
        TREE_TEST(zones_are_numbered_in_hexadecimal),
        TREE_TEST(one_of_amds_cores_does_not_pass_for_all),
        TREE_TEST(amds_dies_share_their_packages_counter),
        TREE_TEST(mapped_registers_serve_where_there_are_no_others),
        TREE_TEST(limits_are_levels_that_cannot_be_written),
        TREE_TEST(energy_is_right_across_any_number_of_wraps),
        TREE_TEST(wraps_between_two_readings_are_seen),
        TREE_TEST(a_forked_child_watches_for_itself),
        TREE_TEST(a_suspension_that_could_hide_a_wrap_gives_an_error),
        TREE_TEST(the_poller_opens_nothing_behind_the_programs_back),
        TREE_TEST(the_poller_does_not_keep_a_program_alive),
        TREE_TEST(a_zone_that_goes_gives_an_error),
        TREE_TEST(energy_that_only_root_may_read_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

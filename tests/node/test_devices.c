/* coretemp, infiniband, lustre, net, stealtime and cgroups, on recorded trees. The layouts are
 * those of the kernel's hwmon/sysfs-interface.rst, ABI/stable/sysfs-class-infiniband and
 * filesystems/proc.rst, and of Lustre's manual. */
#include "node/tree.h"

#define HWMON "sys/class/hwmon/"
#define PORT  "sys/class/infiniband/mlx5_0/ports/1/"
#define MOUNT "proc/fs/lustre/llite/scratch-ffff8800/"

TEST(an_absent_component_says_why)
{
    static const char *const absent[][3] = {
        {"net", "net:::lo:rx:bytes", "no network interface"},
        {"stealtime", "stealtime:::TOTAL", "/proc/stat"},
        {"powercap", "powercap:::ENERGY_UJ:ZONE0", "intel_rapl_msr"},
        {"rapl", "rapl:::PACKAGE_ENERGY:PACKAGE0", "intel_rapl_msr"},
        {"coretemp", "coretemp:::hwmon0:temp1_input", "/sys/class/hwmon has no sensor"},
        {"infiniband", "infiniband:::mlx5_0_1:port_xmit_data", "no adapter"},
        {"lustre", "lustre:::scratch_llread", "no Lustre file system"},
    };
    int set = set_of("");
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        assert_int_equal(component_named(absent[i][0])->disabled, PAPI_ENOSUPP);
        assert_int_equal(PAPI_num_cmp_hwctrs(PAPI_get_component_index(absent[i][0])), 0);
        assert_contains(component_named(absent[i][0])->disabled_reason, absent[i][2]);
        assert_fails(PAPI_add_named_event(set, absent[i][1]), PAPI_ENOEVNT, absent[i][2]);
    }
}

TEST(sensors_are_levels_in_the_kernels_units)
{
    PAPI_event_info_t info;
    scratch_put("coretemp", HWMON "hwmon1/name");
    scratch_put("Package id 0", HWMON "hwmon1/temp1_label");
    scratch_put("47000", HWMON "hwmon1/temp1_input");
    scratch_put("100000", HWMON "hwmon1/temp1_crit");
    scratch_put("-5500", HWMON "hwmon10/temp12_input");
    scratch_put("1184", HWMON "hwmon10/in0_input");
    scratch_put("2400", HWMON "hwmon10/fan2_input");
    scratch_put("900", HWMON "hwmon10/energy1_input");
    int set = started("coretemp:::hwmon1:temp1_input coretemp:::hwmon10:temp12_input "
                      "coretemp:::hwmon10:in0_input coretemp:::hwmon10:fan2_input "
                      "coretemp:::hwmon10:energy1_input");
    assert_reads(set, 47000, -5500, 1184, 2400, 0);
    put_number(41000, HWMON "hwmon1/temp1_input");
    put_number(950, HWMON "hwmon10/energy1_input");
    assert_reads(set, 41000, -5500, 1184, 2400, 50);
    assert_int_equal(component_named("coretemp")->num_native_events, 5);
    assert_described("coretemp:::hwmon1:temp1_input", "millidegrees C", PAPI_VALUETYPE_ABSOLUTE);
    assert_ok(PAPI_get_event_info(code_of("coretemp:::hwmon1:temp1_input"), &info));
    assert_string_equal(info.long_descr, "Temperature (coretemp: Package id 0)");
}

TEST(a_sensor_with_no_value_is_not_offered)
{
    scratch_put("", HWMON "hwmon0/temp1_input");
    scratch_put("", HWMON "hwmon0/temp2_input/is_a_directory");
    scratch_put("30000", HWMON "hwmon0/temp3_input");
    assert_fails(PAPI_add_named_event(set_of(""), "coretemp:::hwmon0:temp1_input"), PAPI_ENOEVNT,
                 "has no value");
    assert_int_equal(component_named("coretemp")->num_native_events, 1);
}

TEST(ports_count_from_the_start)
{
    put_number(9000000000000, PORT "counters/port_xmit_data");
    put_number(7, PORT "counters/port_rcv_packets");
    put_number(3, PORT "hw_counters/out_of_buffer");
    put_number(10, PORT "hw_counters/lifespan");
    int set = started("infiniband:::mlx5_0_1:port_xmit_data infiniband:::mlx5_0_1:port_rcv_packets "
                      "infiniband:::mlx5_0_1_ext:port_xmit_data "
                      "infiniband:::mlx5_0_1_ext:out_of_buffer");
    put_number(9005000000000, PORT "counters/port_xmit_data");
    put_number(19, PORT "counters/port_rcv_packets");
    put_number(4, PORT "hw_counters/out_of_buffer");
    assert_reads(set, 5000000000, 12, 5000000000, 1);
    assert_int_equal(component_named("infiniband")->num_native_events, 3);
    assert_described("infiniband:::mlx5_0_1:port_xmit_data", "4-byte words",
                     PAPI_VALUETYPE_RUNNING_SUM);
}

TEST(a_port_counter_that_sticks_or_is_reset_gives_an_error)
{
    long long value;
    put_number(100, PORT "counters/port_rcv_data");
    int set = started("infiniband:::mlx5_0_1:port_rcv_data");
    put_number(UINT32_MAX, PORT "counters/port_rcv_data");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "stuck");
    put_number(5, PORT "counters/port_rcv_data");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "was reset");
    put_number(500, PORT "counters/port_rcv_data");
    assert_fails(PAPI_stop(set, &value), PAPI_ECLOST, "was reset");
    assert_ok(PAPI_start(set));
    put_number(520, PORT "counters/port_rcv_data");
    assert_reads(set, 20);
}

TEST(an_older_drivers_sensors_are_in_its_device)
{
    PAPI_event_info_t info;
    long long value;
    scratch_put("power_meter", HWMON "hwmon3/device/name");
    scratch_put("Grace Power Socket 0", HWMON "hwmon3/device/power1_oem_info");
    scratch_put("85000000", HWMON "hwmon3/device/power1_average");
    scratch_put("50", HWMON "hwmon3/device/power1_average_interval");
    int set = started("coretemp:::hwmon3:power1_average");
    assert_reads(set, 85000000);
    assert_int_equal(component_named("coretemp")->num_native_events, 1);
    assert_ok(PAPI_get_event_info(code_of("coretemp:::hwmon3:power1_average"), &info));
    assert_contains(info.long_descr, "(power_meter: Grace Power Socket 0)");
    put_number(4294967295000, HWMON "hwmon3/device/power1_average");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "has no value");
}

TEST(a_faulty_sensor_gives_an_error)
{
    long long value;
    put_number(40000, HWMON "hwmon0/temp2_input");
    put_number(0, HWMON "hwmon0/temp2_fault");
    int set = started("coretemp:::hwmon0:temp2_input");
    assert_reads(set, 40000);
    put_number(1, HWMON "hwmon0/temp2_fault");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "reports a fault");
}

TEST(a_drivers_counter_is_right_across_wraps)
{
    const long long step = 3000000000, wrap = 1LL << 32;
    put_number(wrap - 6, PORT "hw_counters/rx_write_requests");
    put_number(wrap - 1, PORT "hw_counters/rq_num_oos");
    put_number(5, PORT "hw_counters/np_cnp_sent");
    /* The kernel adds what counters that are bound to queues have had. */
    put_number(wrap + 50, PORT "hw_counters/req_cqe_error");
    int set = started("infiniband:::mlx5_0_1_ext:rx_write_requests "
                      "infiniband:::mlx5_0_1_ext:rq_num_oos infiniband:::mlx5_0_1_ext:np_cnp_sent "
                      "infiniband:::mlx5_0_1_ext:req_cqe_error");
    put_number(10, PORT "hw_counters/rx_write_requests");
    put_number(0, PORT "hw_counters/rq_num_oos");
    put_number(5 + 3 * wrap, PORT "hw_counters/np_cnp_sent");
    put_number(70, PORT "hw_counters/req_cqe_error");
    assert_reads(set, 16, 1, 3 * wrap, 20);
    for (int steps = 1; steps <= 5; steps++) {
        put_number((10 + steps * step) % wrap, PORT "hw_counters/rx_write_requests");
        assert_reads(set, 16 + steps * step, 1, 3 * wrap, 20);
    }
}

TEST(a_drivers_counter_that_is_reset_is_not_taken_to_wrap)
{
    long long value;
    put_number(100000, PORT "hw_counters/out_of_buffer");
    int set = started("infiniband:::mlx5_0_1_ext:out_of_buffer");
    put_number(5, PORT "hw_counters/out_of_buffer");
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "was reset");
}

TEST(extended_counters_stand_in_for_narrow_ones)
{
    put_number(UINT32_MAX, PORT "counters/port_xmit_data");
    put_number(7, PORT "counters/port_rcv_data");
    put_number(8000000000, PORT "counters_ext/port_xmit_data_64");
    put_number(7, PORT "counters_ext/port_rcv_data_64");
    put_number(1, PORT "counters_ext/port_unicast_rcv_packets");
    int set =
        started("infiniband:::mlx5_0_1_ext:port_xmit_data_64 "
                "infiniband:::mlx5_0_1:port_xmit_data infiniband:::mlx5_0_1_ext:port_rcv_data "
                "infiniband:::mlx5_0_1_ext:port_unicast_rcv_packets");
    put_number(13000000000, PORT "counters_ext/port_xmit_data_64");
    put_number(UINT32_MAX, PORT "counters/port_rcv_data");
    put_number(6000000007, PORT "counters_ext/port_rcv_data_64");
    put_number(UINT32_MAX, PORT "counters_ext/port_unicast_rcv_packets");
    assert_reads(set, 5000000000, 5000000000, 6000000000, UINT32_MAX - 1);
    assert_int_equal(component_named("infiniband")->num_native_events, 4);
    assert_described("infiniband:::mlx5_0_1_ext:port_xmit_data_64", "4-byte words",
                     PAPI_VALUETYPE_RUNNING_SUM);
}

TEST(a_wide_counter_passes_the_narrow_ones_top)
{
    put_number(0, PORT "counters/unicast_xmit_packets");
    put_number(0, PORT "counters/port_xmit_packets");
    int set = started("infiniband:::mlx5_0_1:port_xmit_packets");
    put_number(UINT32_MAX, PORT "counters/port_xmit_packets");
    assert_reads(set, UINT32_MAX);
}

TEST(other_drivers_have_levels_and_counters_of_the_adapter)
{
    put_number(9, "sys/class/infiniband/bnxt_re0/ports/1/hw_counters/active_qps");
    put_number(0, "sys/class/infiniband/irdma0/ports/1/hw_counters/ip4InOctets");
    put_number(100, "sys/class/infiniband/efa_0/hw_counters/tx_bytes");
    int set = started("infiniband:::bnxt_re0_1_ext:active_qps infiniband:::efa_0_ext:tx_bytes");
    put_number(4, "sys/class/infiniband/bnxt_re0/ports/1/hw_counters/active_qps");
    put_number(350, "sys/class/infiniband/efa_0/hw_counters/tx_bytes");
    assert_reads(set, 4, 250);
    assert_described("infiniband:::irdma0_1_ext:ip4InOctets", "bytes", PAPI_VALUETYPE_RUNNING_SUM);
}

TEST(lustre_counts_bytes_and_not_calls)
{
    long long values[3];
    scratch_put("snapshot_time             1409777887.590578 secs.usecs\n"
                "read_bytes                10 samples [bytes] 1 4096 20000\n"
                "open                      3 samples [regs]",
                MOUNT "stats");
    scratch_put("hits                      90 samples [pages]\n"
                "read but discarded        4 samples [pages]",
                MOUNT "read_ahead_stats");
    int set = started("lustre:::scratch-ffff8800_llread lustre:::scratch-ffff8800_llwrite "
                      "lustre:::scratch-ffff8800_wrong_readahead");
    scratch_put("snapshot_time             1409777888.590578 secs.usecs\n"
                "read_bytes                12 samples [bytes] 1 4096 28192 99999999\n"
                "write_bytes               1 samples [bytes] 777 777 777 603729\n"
                "read                      12 samples [usecs] 1 50 300 9000",
                MOUNT "stats");
    scratch_put("read_but_discarded        9 samples [pages]", MOUNT "read_ahead_stats");
    assert_reads(set, 8192, 777, 5);
    assert_int_equal(rename(MOUNT, "unmounted"), 0);
    assert_fails(PAPI_read(set, values), PAPI_ECLOST, "has gone");
}

TEST(newer_lustre_is_found_in_debugfs)
{
    scratch_put("2.15.4", "sys/fs/lustre/version");
    scratch_put("read_bytes 1 samples [bytes] 5 5 5", "sys/kernel/debug/lustre/llite/home-1/stats");
    int set = started("lustre:::home-1_llread");
    scratch_put("read_bytes 2 samples [bytes] 5 6 11",
                "sys/kernel/debug/lustre/llite/home-1/stats");
    assert_reads(set, 6);
}

static void put_interfaces(const char *lines)
{
    char text[1024];
    snprintf(text, sizeof text,
             "Inter-|   Receive        |  Transmit\n face |bytes    packets|bytes    packets\n%s",
             lines);
    scratch_put(text, "proc/net/dev");
}

#define IDLE " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"

TEST(each_column_of_an_interface_has_its_name)
{
    put_interfaces("eth0.5:" IDLE "  eth0:" IDLE);
    int set = started("net:::eth0:rx:bytes net:::eth0:rx:packets net:::eth0:rx:errors "
                      "net:::eth0:rx:dropped net:::eth0:rx:fifo net:::eth0:rx:frame "
                      "net:::eth0:rx:compressed net:::eth0:rx:multicast net:::eth0:tx:bytes "
                      "net:::eth0:tx:packets net:::eth0:tx:errors net:::eth0:tx:dropped "
                      "net:::eth0:tx:fifo net:::eth0:tx:colls net:::eth0:tx:carrier "
                      "net:::eth0:tx:compressed net:::eth0.5:rx:bytes");
    put_interfaces("eth0.5:" IDLE "  eth0:12345678901 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16");
    assert_reads(set, 12345678901, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 0);
}

TEST(an_interface_may_have_an_odd_name)
{
    put_interfaces("a|b:" IDLE "b:" IDLE "ab:" IDLE);
    int set = started("net:::a|b:rx:bytes");
    put_interfaces("a|b: 1" IDLE "b: 20" IDLE "ab: 300" IDLE);
    assert_reads(set, 1);
}

TEST(interfaces_may_come_and_go)
{
    long long value;
    put_interfaces("lo:" IDLE);
    assert_int_equal(component_named("net")->num_native_events, 16);
    put_interfaces("lo:" IDLE "tun0:" IDLE);
    int set = started("net:::tun0:tx:bytes");
    assert_int_equal(component_named("net")->num_native_events, 32);
    put_interfaces("lo:" IDLE);
    assert_fails(PAPI_read(set, &value), PAPI_ECLOST, "net:::tun0:tx:bytes has no value");
    assert_int_equal(component_named("net")->num_native_events, 16);
}

TEST(stolen_time_is_in_microseconds_for_processors_from_one)
{
    long long tick = 1000000 / sysconf(_SC_CLK_TCK);
    scratch_put("cpu  1 1 1 1 1 1 1 30 1 1\ncpu0 1 1 1 1 1 1 1 10 1 1\ncpu1 1 1 1 1 1 1 1 5 1 1\n"
                "cpu11 1 1 1 1 1 1 1 15 1 1\nintr 5",
                "proc/stat");
    int set = started("stealtime:::TOTAL stealtime:::CPU1 stealtime:::CPU2 stealtime:::CPU12");
    scratch_put("cpu  9 9 9 9 9 9 9 37 9 9\ncpu0 9 9 9 9 9 9 9 11 9 9\ncpu1 9 9 9 9 9 9 9 7 9 9\n"
                "cpu11 9 9 9 9 9 9 9 19 9 9\nintr 5",
                "proc/stat");
    assert_reads(set, 7 * tick, tick, 2 * tick, 4 * tick);
}

/* The process's own /proc says which version holds, so both are laid out. */
TEST(a_cgroups_memory_is_in_kilobytes)
{
    put_number(8 << 20, "sys/fs/cgroup/memory.current");
    put_number(9 << 20, "sys/fs/cgroup/memory.peak");
    put_number(8 << 20, "sys/fs/cgroup/memory/memory.usage_in_bytes");
    put_number(9 << 20, "sys/fs/cgroup/memory/memory.max_usage_in_bytes");
    assert_reads(started("mem:::cgroup_usage mem:::cgroup_peak"), 8192, 9216);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(an_absent_component_says_why),
        TREE_TEST(sensors_are_levels_in_the_kernels_units),
        TREE_TEST(a_sensor_with_no_value_is_not_offered),
        TREE_TEST(ports_count_from_the_start),
        TREE_TEST(a_port_counter_that_sticks_or_is_reset_gives_an_error),
        TREE_TEST(an_older_drivers_sensors_are_in_its_device),
        TREE_TEST(a_faulty_sensor_gives_an_error),
        TREE_TEST(a_drivers_counter_is_right_across_wraps),
        TREE_TEST(a_drivers_counter_that_is_reset_is_not_taken_to_wrap),
        TREE_TEST(extended_counters_stand_in_for_narrow_ones),
        TREE_TEST(a_wide_counter_passes_the_narrow_ones_top),
        TREE_TEST(other_drivers_have_levels_and_counters_of_the_adapter),
        TREE_TEST(lustre_counts_bytes_and_not_calls),
        TREE_TEST(newer_lustre_is_found_in_debugfs),
        TREE_TEST(each_column_of_an_interface_has_its_name),
        TREE_TEST(an_interface_may_have_an_odd_name),
        TREE_TEST(interfaces_may_come_and_go),
        TREE_TEST(stolen_time_is_in_microseconds_for_processors_from_one),
        TREE_TEST(a_cgroups_memory_is_in_kilobytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

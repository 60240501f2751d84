add_test_programs(papi)

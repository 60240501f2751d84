add_test_programs(layers)

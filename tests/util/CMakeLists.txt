add_test_programs(papillon_util ${JANSSON_LIBRARY})

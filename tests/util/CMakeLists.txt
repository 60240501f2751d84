include_directories(SYSTEM ${JANSSON_INCLUDE_DIR})
add_test_programs(papillon_util ${JANSSON_LIBRARY})

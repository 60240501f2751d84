find_library(HWLOC_LIBRARY hwloc REQUIRED)
add_test_programs(layers ${HWLOC_LIBRARY})

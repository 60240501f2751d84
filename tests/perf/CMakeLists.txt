# Tests of the perf source on a fake kernel, whose object takes the place of kernel.c's in the archive.
add_library(fake_kernel OBJECT fake_kernel.c machines.c)
target_link_libraries(fake_kernel PUBLIC test_support entry_points layers)
add_test_programs(fake_kernel)
target_compile_definitions(perf_tables PRIVATE DIFFERENCES_PAGE="${PROJECT_SOURCE_DIR}/docs/reference/compatibility.md")

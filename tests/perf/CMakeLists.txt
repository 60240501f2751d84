# Tests of the perf source on a fake kernel, whose object takes the place of perf_syscall.c's in the archive.
add_library(fake_kernel OBJECT fake_kernel.c)
target_link_libraries(fake_kernel PRIVATE test_support layers)

# It is joined to the library as src/CMakeLists.txt joins that, so that the engine runs, but no name is hidden.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/on_fake_kernel.o)
set(one_text ${PROJECT_SOURCE_DIR}/src/api/one_text.ld)
add_custom_command(
  OUTPUT ${whole} DEPENDS $<TARGET_OBJECTS:fake_kernel> fake_kernel papillon_layers papillon_entry_points ${one_text}
  COMMAND ${CMAKE_LINKER} -r -T ${one_text} -o ${whole} $<TARGET_OBJECTS:fake_kernel>
          --whole-archive $<TARGET_FILE:papillon_entry_points> --no-whole-archive $<TARGET_FILE:papillon_layers>
          $<TARGET_FILE:papillon_util>
  VERBATIM)
add_library(library_on_fake_kernel STATIC ${whole})
set_target_properties(library_on_fake_kernel PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(library_on_fake_kernel PUBLIC layers)

add_library(fake_machines OBJECT machines.c)
target_link_libraries(fake_machines PUBLIC test_support library_on_fake_kernel)
add_test_programs(fake_machines)
target_link_libraries(perf_filter PRIVATE m)
target_link_libraries(perf_topdown PRIVATE m)
target_compile_definitions(perf_tables PRIVATE DIFFERENCES_PAGE="${PROJECT_SOURCE_DIR}/docs/reference/compatibility.md")

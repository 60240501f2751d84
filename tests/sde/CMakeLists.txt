add_test_programs(papi sde)

# This program links no libsde, and opens a library that does.
add_library(sde_plugin MODULE plugin.c)
target_link_libraries(sde_plugin PRIVATE sde)
add_test_program(sde_loading loading.c papi)
target_compile_definitions(sde_loading PRIVATE PLUGIN="$<TARGET_FILE:sde_plugin>")
add_dependencies(sde_loading sde_plugin)

# The cross-compiler is for C alone.
if(NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_test_program(sde_wrapper wrapper.cpp papi sde)
  set_target_properties(sde_wrapper PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
endif()

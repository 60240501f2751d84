add_test_programs(papi sde)

# libpapi must find a libsde that is part of the executable.
add_test_program(sde_static_with_shared_papi static.c papi sde_static)
add_test_program(sde_static_with_static_papi static.c papi_static sde_static)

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

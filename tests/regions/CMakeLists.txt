add_executable(one_region one_region.c)
target_link_libraries(one_region PRIVATE papi)

add_library(regions_support STATIC keeping.c reports.c)
target_include_directories(regions_support SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(regions_support PUBLIC test_support ${JANSSON_LIBRARY} PRIVATE papillon_util)
target_compile_definitions(regions_support PUBLIC ONE_REGION="$<TARGET_FILE:one_region>"
                           LIBRARY="$<TARGET_FILE:papi>" SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(regions_support one_region)
add_test_programs(regions_support papi)
target_link_libraries(regions_software_defined PRIVATE sde)
target_compile_definitions(regions_confined PRIVATE PAPILLON="$<TARGET_FILE:papillon>")
add_dependencies(regions_confined papillon)

add_test_program(regions_doubles doubles.c regions_support layers)
# It must not be linked with the library that it unloads.
add_test_program(regions_unloading unloading.c regions_support)

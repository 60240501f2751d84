if(NOT PAPILLON_ENGINE)
  add_skipped_test(engine_all "this build has no engine")
  # What a new back end would start from must compile for any processor. `make test-pmu` builds this.
  file(GLOB portable CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/model/*.c ${PROJECT_SOURCE_DIR}/src/engine/*.c
       ${PROJECT_SOURCE_DIR}/src/engine/translate/*.c ${PROJECT_SOURCE_DIR}/src/engine/replay/*.c
       ${PROJECT_SOURCE_DIR}/src/engine/runtime/*.c)
  add_library(engine_portable OBJECT EXCLUDE_FROM_ALL ${portable})
  target_include_directories(engine_portable PRIVATE ${PROJECT_SOURCE_DIR}/src)
  return()
endif()

file(GLOB differential CONFIGURE_DEPENDS differential/*.c)
add_library(engine_support STATIC hierarchy.c scenario.c ${differential})
target_link_libraries(engine_support PUBLIC test_support)
add_test_programs(engine_support papi)
target_include_directories(engine_addresses SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
target_link_libraries(engine_addresses PRIVATE ${ZYDIS_LIBRARY})

add_library(starter MODULE starter.c)
target_link_libraries(starter PRIVATE papi)
add_test_program(engine_late_loading late_loading.c)
target_compile_definitions(engine_late_loading PRIVATE STARTER="$<TARGET_FILE:starter>")
add_dependencies(engine_late_loading starter)

foreach(value 1 2)
  add_library(plugin_${value} MODULE plugin.c)
  target_compile_definitions(plugin_${value} PRIVATE VALUE=${value})
  target_link_options(plugin_${value} PRIVATE LINKER:-z,lazy)
  foreach(test engine_programs engine_changing_code engine_late_loading)
    target_compile_definitions(${test} PRIVATE PLUGIN_${value}="$<TARGET_FILE:plugin_${value}>")
    add_dependencies(${test} plugin_${value})
  endforeach()
endforeach()

enable_language(CXX)
add_library(destructors STATIC destructors.cpp)
target_include_directories(destructors PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(destructors PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
target_link_libraries(engine_unwinding PRIVATE destructors)

# The tests here that go below the public interface.
foreach(name decoder kernels)
  add_test_program(engine_${name} ${name}.c layers)
endforeach()

# The engine must tell the library's code from the program's when both are in one executable.
foreach(name single_step signals)
  add_test_program(engine_static_${name} test_${name}.c ${PROJECT_BINARY_DIR}/libpapi.a)
  target_link_directories(engine_static_${name} PRIVATE ${PROJECT_BINARY_DIR})
  add_dependencies(engine_static_${name} papi_code)
  set_target_properties(engine_static_${name} PROPERTIES LINK_DEPENDS ${PROJECT_BINARY_DIR}/papillon.o)
endforeach()

# Code at a fixed low address is translated differently.
add_test_program(engine_fixed_address test_instructions.c papi -no-pie)

# libsde, which instrumented libraries link. libpapi finds it at run time.
file(GLOB sde_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libsde/*.c)
add_library(sde SHARED ${sde_sources})
target_include_directories(sde PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sde PRIVATE papillon_util Threads::Threads)
set(sde_exports ${PROJECT_SOURCE_DIR}/src/libsde/exports.map)
# nodelete: libpapi holds pointers into it after the last instrumented library is closed.
# now: it is called from signal handlers.
target_link_options(sde PRIVATE LINKER:--version-script=${sde_exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(sde PROPERTIES VERSION 1.0 SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LINK_DEPENDS ${sde_exports})
offer_library(sde SDE)

if(PAPILLON_TESTS)
  add_test_folder(sde papi sde)

  # This program links no libsde, and opens a library that does.
  add_library(sde_plugin MODULE ${PROJECT_SOURCE_DIR}/tests/sde/plugin.c)
  target_link_libraries(sde_plugin PRIVATE sde)
  add_executable(sde_loading ${PROJECT_SOURCE_DIR}/tests/sde/loading.c)
  target_link_libraries(sde_loading PRIVATE test_support papi)
  target_compile_definitions(sde_loading PRIVATE PLUGIN="$<TARGET_FILE:sde_plugin>")
  add_dependencies(sde_loading sde_plugin)
  add_test(NAME sde_loading COMMAND sde_loading)
  set_tests_properties(sde_loading PROPERTIES TIMEOUT 120)
endif()

# The cross-compiler is for C alone.
if(PAPILLON_TESTS AND NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_executable(sde_wrapper ${PROJECT_SOURCE_DIR}/tests/sde/wrapper.cpp)
  target_link_libraries(sde_wrapper PRIVATE test_support papi sde)
  set_target_properties(sde_wrapper PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
  add_test(NAME sde_wrapper COMMAND sde_wrapper)
  set_tests_properties(sde_wrapper PROPERTIES TIMEOUT 120)
endif()

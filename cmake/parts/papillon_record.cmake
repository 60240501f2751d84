# `papillon record`, its agent, and the reading of recordings.
file(GLOB record_agent_sources CONFIGURE_DEPENDS cli/agent/record/*.c)
add_agent(record ${record_agent_sources})

set(symbols_folder ${PROJECT_SOURCE_DIR}/cli/papillon/symbols)
find_path(DW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(DW_LIBRARY dw)
find_library(ELF_LIBRARY elf)
if(DW_INCLUDE_DIR AND DW_LIBRARY AND ELF_LIBRARY)
  set(has_libdw ON)
  set(left_out ${symbols_folder}/symbols_absent.c)
  target_sources(papillon_commands PRIVATE cli/agent/record/cfi.c)
  target_include_directories(papillon_commands SYSTEM PRIVATE ${DW_INCLUDE_DIR})
  target_link_libraries(papillon_commands PUBLIC ${DW_LIBRARY} ${ELF_LIBRARY})
else()
  message(WARNING "libdw (the package libdw-dev) was not found, so `papillon report` will show a recording's "
                  "addresses, and not its functions and source lines. `papillon record` does not need it.")
  set(has_libdw OFF)
  file(GLOB left_out ${symbols_folder}/libdw/*.c)
endif()
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
target_link_libraries(papillon_commands PUBLIC ${CMAKE_DL_LIBS})

if(NOT PAPILLON_TESTS)
  return()
endif()

add_executable(record_workload tests/cli/record/workload.c)
target_link_libraries(record_workload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(record_uses_papi tests/cli/record/uses_papi.c)
target_link_libraries(record_uses_papi PRIVATE papi)
foreach(program record_workload record_uses_papi)
  target_compile_options(${program} PRIVATE -O2 -g -fomit-frame-pointer)
endforeach()
add_script_tests(record ${PROJECT_BINARY_DIR} ${has_libdw})
add_script_tests(profile ${PROJECT_BINARY_DIR} ${has_libdw})

# Only `make fuzz`, which configures for Clang, links this. It takes the library's archives, since
# libpapi.so does not load with libFuzzer's coverage in it.
add_executable(recording_fuzzer EXCLUDE_FROM_ALL tests/fuzz/recording_fuzzer.c)
target_link_libraries(recording_fuzzer PRIVATE papillon_commands papillon_common papillon_entry_points
                      papillon_layers -fsanitize=fuzzer)
target_link_options(recording_fuzzer PRIVATE LINKER:--as-needed)

add_executable(replay_recordings tests/fuzz/replay_recordings.c tests/fuzz/recording_fuzzer.c)
target_link_libraries(replay_recordings PRIVATE papillon_commands)
file(GLOB kept_recordings CONFIGURE_DEPENDS tests/fuzz/recordings/*)
add_test(NAME fuzz_recordings COMMAND replay_recordings ${kept_recordings})

if(NOT PAPILLON_ENGINE)
  add_skipped_test(attach_all "this build has no engine")
  return()
endif()

add_library(attach_support STATIC worker.c ${processor}/routines.S)
target_link_libraries(attach_support PUBLIC test_support papi)
add_dependencies(attach_support papillon_runtime)
add_test_programs(attach_support)

add_executable(attach_target target.c ${processor}/routines.S)
target_link_libraries(attach_target PRIVATE Threads::Threads)
foreach(test attach_counts attach_tracers)
  target_compile_definitions(${test} PRIVATE TARGET="$<TARGET_FILE:attach_target>")
  add_dependencies(${test} attach_target)
endforeach()

add_script_tests(attach command.sh $<TARGET_FILE:papillon> $<TARGET_FILE:attach_target>)

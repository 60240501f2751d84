# The tests of the utilities and of the papillon command, and the programs that they run.

# The tests in SCRIPT.sh, which gets the folder of the commands before any further arguments.
function(add_command_tests script)
  add_script_tests(${script} ${script}.sh ${PROJECT_BINARY_DIR}/bin ${ARGN})
endfunction()

function(add_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_library(cli_plugin MODULE plugin.c)
target_include_directories(cli_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_test(NAME cli_utilities COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/utilities.sh ${PROJECT_BINARY_DIR}/bin
                                    $<TARGET_FILE:cli_plugin>)
set_tests_properties(cli_utilities PROPERTIES TIMEOUT 120)

add_program(contained contained.c test_support)
add_program(stat_workload stat/workload.c Threads::Threads)
add_program(stat_counts_itself stat/counts_itself.c papi)
add_program(stat_static_workload stat/workload.c Threads::Threads -static)
add_program(report_workers report/workers.c Threads::Threads)
# Their counts are known, and a sanitizer would add to them.
foreach(program stat_workload stat_static_workload report_workers)
  target_compile_options(${program} PRIVATE -fno-sanitize=all)
  target_link_options(${program} PRIVATE -fno-sanitize=all)
endforeach()
add_program(node_regions stat/node_regions.c papi Threads::Threads)
add_program(report_phases report/phases.c papi Threads::Threads)
foreach(script stat storing thread_counts node report job diff groups list doctor)
  add_command_tests(${script} ${programs})
endforeach()

add_program(record_workload record/workload.c Threads::Threads ${CMAKE_DL_LIBS})
add_program(record_uses_papi record/uses_papi.c papi)
add_program(record_delicate record/delicate.c Threads::Threads)
add_test_program(record_task_poller record/test_task_poller.c commands)
add_program(record_tracer record/tracer.c)
add_program(record_without_ptrace record/without_ptrace.c test_support)
foreach(program record_workload record_uses_papi record_delicate)
  target_compile_options(${program} PRIVATE -O2 -g -fomit-frame-pointer)
endforeach()
get_target_property(has_libdw papillon_commands HAS_LIBDW)
add_command_tests(record ${programs} ${has_libdw})
add_command_tests(profile ${programs} ${has_libdw})

add_program(html_page html/page.c commands)
add_program(html_solver html/solver.c papi)
set(command ${PROJECT_SOURCE_DIR}/cli/papillon)
add_program(papillon_without_d3 "${command}/main.c;${command}/render/html/html.c" commands)
add_command_tests(html $<TARGET_FILE:html_page> $<TARGET_FILE:html_solver> $<TARGET_FILE:papillon_without_d3>)

# The tests compile these, with many ways of linking. The target is here for clang-tidy.
add_library(run_programs OBJECT EXCLUDE_FROM_ALL run/linked.c run/opener.c run/other_papi.c run/rates.c)
target_include_directories(run_programs PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_command_tests(run ${CMAKE_C_COMPILER})

add_command_tests(examples ${PROJECT_BINARY_DIR}/examples)

if(NOT CMAKE_CROSSCOMPILING)
  add_command_tests(completion ${PROJECT_SOURCE_DIR})
  add_command_tests(manual ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER})
  find_package(MPI QUIET COMPONENTS C)
  find_package(OpenMP QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND AND OpenMP_C_FOUND)
  add_program(mpi_program mpi_program.c papi MPI::MPI_C OpenMP::OpenMP_C)
endif()
add_command_tests(mpi ${programs}/mpi_program)

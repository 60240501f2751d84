# `papillon run`, and what it preloads from lib/papillon/.
add_library(papillon_agent_run MODULE cli/agent/run.c)
add_dependencies(papillon papillon_agent_run sde)
target_compile_definitions(papillon_agent_run PRIVATE PAPI_SONAME="$<TARGET_SONAME_FILE_NAME:papi>"
                           SDE_SONAME="$<TARGET_SONAME_FILE_NAME:sde>")
# Its dlopen needs a tail call in every kind of build.
target_compile_options(papillon_agent_run PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all)
target_link_libraries(papillon_agent_run PRIVATE ${CMAKE_DL_LIBS})
target_link_options(papillon_agent_run PRIVATE LINKER:-soname,libpapi.so.7.0,-z,now)
set_target_properties(papillon_agent_run PROPERTIES PREFIX "" OUTPUT_NAME run
                      LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon)
install(TARGETS papillon_agent_run LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)

# Names that no other PAPI has, for when the libraries cannot be preloaded by their paths.
foreach(library papi sde)
  set(link $<TARGET_FILE_DIR:papi>/papillon/lib${library}.so.papillon)
  add_custom_command(TARGET papillon_agent_run POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E
                     create_symlink ../$<TARGET_SONAME_FILE_NAME:${library}> ${link})
  install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
endforeach()

path_from_libraries(programs_from_libraries ${CMAKE_INSTALL_FULL_BINDIR})
path_from_libraries(manual_from_libraries ${CMAKE_INSTALL_FULL_MANDIR})
set_property(SOURCE cli/papillon/commands/run.c PROPERTY COMPILE_DEFINITIONS
             TO_PREFIX="${prefix_from_libraries}" TO_PROGRAMS="${programs_from_libraries}"
             TO_HEADERS="${headers_from_libraries}" TO_MANUAL="${manual_from_libraries}")

if(NOT PAPILLON_TESTS)
  return()
endif()

# The tests compile these, with many ways of linking. The target is here for clang-tidy.
add_library(run_programs OBJECT EXCLUDE_FROM_ALL tests/cli/run/linked.c tests/cli/run/opener.c
                                                 tests/cli/run/other_papi.c)
target_include_directories(run_programs PRIVATE include)
add_script_tests(run ${CMAKE_C_COMPILER})

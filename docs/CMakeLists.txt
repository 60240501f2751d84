install(FILES ../CHANGELOG.md ../LICENSE ../NOTICE ../README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ./ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN "*.sh" EXCLUDE)
install(PROGRAMS ../examples/gate.sh DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# The manual pages: sections 3 and 7 from docs/, and section 1 from each program's --help.
option(PAPILLON_MANUAL "Build the manual pages (needs lowdown and Python 3)" ${is_top_level})
set(PAPILLON_NATIVE_PROGRAMS "" CACHE PATH
    "In a cross-build, the bin folder of a native build, whose --help gives the commands' pages")
if(NOT PAPILLON_MANUAL)
  return()
endif()

find_program(PAPILLON_LOWDOWN lowdown)
find_package(Python3 3.7 QUIET COMPONENTS Interpreter)
if(NOT PAPILLON_LOWDOWN OR NOT Python3_FOUND OR NOT has_command)
  say_missing("The manual pages are left out, since they need lowdown, Python 3.7 or later and the `papillon` command. "
              "The same texts are in ${CMAKE_INSTALL_DOCDIR}/docs.")
  return()
endif()

set(manual ${PROJECT_BINARY_DIR}/man)
file(GLOB_RECURSE manual_inputs CONFIGURE_DEPENDS *.md ${PROJECT_SOURCE_DIR}/scripts/manual/*.py)
if(NOT CMAKE_CROSSCOMPILING)
  set(manual_programs --programs ${PROJECT_BINARY_DIR}/bin)
  file(GLOB manual_utilities CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/utilities/papi_*.c)
  list(TRANSFORM manual_utilities REPLACE "^.*/(.*)\\.c$" "\\1")
  list(APPEND manual_inputs papillon ${manual_utilities}
       ${PROJECT_SOURCE_DIR}/cli/papi_hl_output_writer.py)
elseif(PAPILLON_NATIVE_PROGRAMS)
  set(manual_programs --programs ${PAPILLON_NATIVE_PROGRAMS})
  list(APPEND manual_inputs ${PAPILLON_NATIVE_PROGRAMS}/papillon)
else()
  message(NOTICE "The commands' manual pages will be missing, since a cross-build cannot run them. "
                 "PAPILLON_NATIVE_PROGRAMS may name the bin folder of a native build.")
endif()

add_custom_command(
  OUTPUT ${manual}.stamp
  COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/scripts/manual/generate.py ${manual}
          --version ${PROJECT_VERSION} --lowdown ${PAPILLON_LOWDOWN} ${manual_programs}
  COMMAND ${CMAKE_COMMAND} -E touch ${manual}.stamp
  DEPENDS ${manual_inputs} ${PROJECT_SOURCE_DIR}/README.md
  COMMENT "Generating the manual pages"
  VERBATIM)
add_custom_target(papillon_manual ALL DEPENDS ${manual}.stamp)
install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR})

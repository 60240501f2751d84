# The page that `papillon report --html` writes. D3 is the same on every processor, so a cross-build
# takes the build machine's.
find_file(PAPILLON_D3 d3.min.js PATHS /usr/share/javascript/d3 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
          DOC "The script of D3 3.5")
find_file(PAPILLON_D3_LICENCE copyright PATHS /usr/share/doc/libjs-d3 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
          DOC "The licence of D3")
if(NOT EXISTS "${PAPILLON_D3}" OR NOT EXISTS "${PAPILLON_D3_LICENCE}")
  say_missing("D3 (libjs-d3) was not found, so `papillon report` cannot write HTML.")
  return()
endif()

file(GLOB script_files CONFIGURE_DEPENDS *.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${script_files} style.css ${PAPILLON_D3} ${PAPILLON_D3_LICENCE})
set(scripts "")
foreach(script_file ${script_files})
  file(READ ${script_file} script)
  string(APPEND scripts "${script}")
endforeach()
file(READ style.css style)
file(READ ${PAPILLON_D3} d3)
file(READ ${PAPILLON_D3_LICENCE} d3_licence)
string(REPLACE "&" "&amp;" d3_licence "${d3_licence}")
string(REPLACE "<" "&lt;" d3_licence "${d3_licence}")

set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
configure_file(page.html ${page} @ONLY)
set_source_files_properties(html.c TARGET_DIRECTORY papillon_commands
                            PROPERTIES OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS HTML_PAGE="${page}")
install(FILES ${PAPILLON_D3_LICENCE} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME d3-copyright)

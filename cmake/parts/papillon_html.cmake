# The page that `papillon report --html` writes. D3 is the same on every processor, so a cross-build
# takes the build machine's.
find_file(PAPILLON_D3 d3.min.js PATHS /usr/share/javascript/d3 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
          DOC "The script of D3 3.5")
find_file(PAPILLON_D3_LICENCE copyright PATHS /usr/share/doc/libjs-d3 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
          DOC "The licence of D3")
set(html_folder ${PROJECT_SOURCE_DIR}/cli/papillon/render/html)

function(embed_page)
  file(GLOB script_files CONFIGURE_DEPENDS ${html_folder}/*.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${script_files} ${html_folder}/style.css ${PAPILLON_D3} ${PAPILLON_D3_LICENCE})
  set(scripts "")
  foreach(script_file ${script_files})
    file(READ ${script_file} script)
    string(APPEND scripts "${script}")
  endforeach()
  file(READ ${html_folder}/style.css style)
  file(READ ${PAPILLON_D3} d3)
  file(READ ${PAPILLON_D3_LICENCE} d3_licence)
  string(REPLACE "&" "&amp;" d3_licence "${d3_licence}")
  string(REPLACE "<" "&lt;" d3_licence "${d3_licence}")

  set(page ${PROJECT_BINARY_DIR}/html/page.html)
  configure_file(${html_folder}/page.html ${page} @ONLY)
  set_source_files_properties(${html_folder}/html.c PROPERTIES OBJECT_DEPENDS ${page}
                              COMPILE_DEFINITIONS "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:WITHOUT_D3>>>:HTML_PAGE=\"${page}\">")
  install(FILES ${PAPILLON_D3_LICENCE} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME d3-copyright)
endfunction()

if(EXISTS "${PAPILLON_D3}" AND EXISTS "${PAPILLON_D3_LICENCE}")
  embed_page()
else()
  message(WARNING "D3 (the package libjs-d3) was not found, so `papillon report` cannot write HTML.")
endif()

if(PAPILLON_TESTS)
  add_executable(html_page tests/cli/html/page.c)
  target_link_libraries(html_page PRIVATE commands)
  add_executable(html_solver tests/cli/html/solver.c)
  target_link_libraries(html_solver PRIVATE papi)
  add_executable(papillon_without_d3 cli/papillon/main.c ${html_folder}/html.c)
  set_target_properties(papillon_without_d3 PROPERTIES WITHOUT_D3 ON)
  target_link_libraries(papillon_without_d3 PRIVATE commands)
  add_script_tests(html $<TARGET_FILE:html_page> $<TARGET_FILE:html_solver> $<TARGET_FILE:papillon_without_d3>)
endif()

# What `papillon run` preloads. It lives in lib/papillon/.
add_library(papillon_preload MODULE run.c)
add_dependencies(papillon papillon_preload sde)
target_compile_definitions(papillon_preload PRIVATE PAPI_SONAME="$<TARGET_SONAME_FILE_NAME:papi>"
                           SDE_SONAME="$<TARGET_SONAME_FILE_NAME:sde>")
# Its dlopen needs a tail call in every kind of build.
target_compile_options(papillon_preload PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all)
target_link_libraries(papillon_preload PRIVATE ${CMAKE_DL_LIBS})
target_link_options(papillon_preload PRIVATE LINKER:-z,now)
set_target_properties(papillon_preload PROPERTIES PREFIX "" OUTPUT_NAME run
                      LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon)
install(TARGETS papillon_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)

# A program that asks for a soname gets the library that is loaded already under it, wherever its own search would
# have led. So there is an empty one for each other version.
foreach(version ${other_versions})
  set(stand_in papillon_as_${version})
  add_library(${stand_in} MODULE stand_in.c)
  add_dependencies(papillon ${stand_in})
  target_compile_options(${stand_in} PRIVATE -fno-sanitize=all)
  target_link_options(${stand_in} PRIVATE -fno-sanitize=all -nostdlib LINKER:-soname,libpapi.so.${version})
  set_target_properties(${stand_in} PROPERTIES PREFIX "" OUTPUT_NAME as-${version}
                        LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon)
  install(TARGETS ${stand_in} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
endforeach()

# Names that no other PAPI has, for when the libraries cannot be preloaded by their paths.
foreach(library papi sde)
  set(link $<TARGET_FILE_DIR:papi>/papillon/lib${library}.so.papillon)
  add_custom_command(TARGET papillon_preload POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E
                     create_symlink ../$<TARGET_SONAME_FILE_NAME:${library}> ${link})
  install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
endforeach()

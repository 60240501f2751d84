# libpapi. Everything below the entry points is one archive, to which each layer adds its files. Tests of a
# single module link it directly.
add_library(papillon_layers STATIC)
target_include_directories(papillon_layers PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/data)
target_include_directories(papillon_layers SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(papillon_layers PUBLIC papillon_util Threads::Threads rt ${CMAKE_DL_LIBS} ${JANSSON_LIBRARY})
set_target_properties(papillon_layers PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

foreach(folder util base machine model engine sources events sets regions api libsde)
  add_subdirectory(${folder})
endforeach()

if(PAPILLON_STATIC_JANSSON)
  set(private_archives ${JANSSON_LIBRARY})
  # Its names are not hidden, and would clash with those of a program's own Jansson.
  set(hide_private_names --wildcard -G "PAPI*" -G "papi*")
  install(FILES ${CMAKE_SYSROOT}/usr/share/doc/libjansson-dev/copyright OPTIONAL
          DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME jansson-copyright)
endif()

# Both libraries are made of this one object, in which only the public names are global.
set(whole ${PROJECT_BINARY_DIR}/papillon.o)
set(one_text ${CMAKE_CURRENT_SOURCE_DIR}/api/one_text.ld)
add_custom_command(
  OUTPUT ${whole} DEPENDS papillon_util papillon_layers papillon_entry_points ${one_text}
  COMMAND ${CMAKE_LINKER} -r -T ${one_text} -o ${whole}
          --whole-archive $<TARGET_FILE:papillon_entry_points> $<TARGET_FILE:papillon_layers>
          --no-whole-archive $<TARGET_FILE:papillon_util> ${private_archives}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${hide_private_names} ${whole}
  VERBATIM)
add_custom_target(papillon_whole_object DEPENDS ${whole})

add_library(papi SHARED ${whole})
add_library(papi_code STATIC ${whole})
add_dependencies(papi papillon_whole_object papillon_fortran_headers)
add_dependencies(papi_code papillon_whole_object papillon_fortran_headers)
set_target_properties(papi papi_code PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(papi_code INTERFACE ${needed_libraries} pthread rt dl)
target_link_libraries(papi PRIVATE papillon_layers)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# nodelete: signal handlers and threads may still be in the library's code after dlclose.
# now: the engine must never find itself in the dynamic linker.
target_link_options(papi PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(papi PROPERTIES VERSION ${papi_version} SOVERSION 7.2 LINK_DEPENDS ${exports})

offer_library(papi PAPI)
offer_library(papi_code PAPI_static)
# A linker script, as glibc's libm.a is, so that a link line need name nothing else.
set(static_library ${PROJECT_BINARY_DIR}/libpapi.a)
file(GENERATE OUTPUT ${static_library} CONTENT "GROUP(libpapi_code.a ${needed_flags})\n")
install(FILES ${static_library} DESTINATION ${CMAKE_INSTALL_LIBDIR})
# Binaries that were linked against PAPI 7.0 ask for this name.
add_custom_command(TARGET papi POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                   $<TARGET_FILE_NAME:papi> $<TARGET_FILE_DIR:papi>/libpapi.so.7.0)
install(FILES $<TARGET_FILE_DIR:papi>/libpapi.so.7.0 DESTINATION ${CMAKE_INSTALL_LIBDIR})

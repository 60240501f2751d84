# libpapi. Everything below the entry points is one archive, to which each layer adds its files. Tests of a
# single module link it directly.
add_library(papillon_layers STATIC)
target_include_directories(papillon_layers PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                                                  ${PROJECT_SOURCE_DIR}/data)
target_link_libraries(papillon_layers PUBLIC papillon_util ${parts_of_libc})
set_target_properties(papillon_layers PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
# So that the keeper, of which the library holds a copy, can leave out most of it.
target_compile_options(papillon_layers PRIVATE $<$<COMPILE_LANGUAGE:C>:-ffunction-sections>)

foreach(folder util base machine model engine sources events sets regions api keeper libsde)
  add_subdirectory(${folder})
endforeach()

# Both libraries are made of the archive's one object.
add_archive(papi_static papi WHOLE papillon_entry_points papillon_layers papillon_keeper_image
            LAYOUT ${CMAKE_CURRENT_SOURCE_DIR}/api/one_text.ld)
add_dependencies(papi_static papillon_fortran_headers)
add_library(papi SHARED ${papi_static_object})
add_dependencies(papi papi_static papillon_keeper)
set_target_properties(papi PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(papi PRIVATE ${parts_of_libc})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
# nodelete: signal handlers and threads may still be in the library's code after dlclose.
# now: the engine must never find itself in the dynamic linker.
target_link_options(papi PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(papi PROPERTIES VERSION ${papi_version} SOVERSION 7.2 LINK_DEPENDS ${exports})

# For the libpfm that is installed beside it. `papillon run` loads libpapi by a link in a folder below.
set_target_properties(papi PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/..;${CMAKE_INSTALL_RPATH}")
target_link_options(papi PRIVATE LINKER:--enable-new-dtags)

offer_library(papi PAPI)
offer_library(papi_static PAPI_static)
# Binaries that were linked against another PAPI ask for these names. 5.7 is Debian's and Ubuntu's own.
set(other_versions 5 5.7 6.0 7.0 7.1 7.3)
set(other_versions ${other_versions} PARENT_SCOPE)
foreach(version ${other_versions})
  set(link $<TARGET_FILE_DIR:papi>/libpapi.so.${version})
  add_custom_command(TARGET papi POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:papi> ${link})
  install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endforeach()

foreach(folder common utilities papillon preload runtime)
  add_subdirectory(${folder})
endforeach()

if(NOT has_command)
  return()
endif()
# PAPI's script finds papillon beside itself.
configure_file(papi_hl_output_writer.py ${PROJECT_BINARY_DIR}/bin/papi_hl_output_writer.py COPYONLY)
install(PROGRAMS papi_hl_output_writer.py DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES completion/papillon.bash RENAME papillon
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

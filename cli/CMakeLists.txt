foreach(folder common utilities papillon agent)
  add_subdirectory(${folder})
endforeach()

# PAPI's script finds papillon beside itself.
configure_file(papi_hl_output_writer.py ${PROJECT_BINARY_DIR}/bin/papi_hl_output_writer.py COPYONLY)
install(PROGRAMS papi_hl_output_writer.py DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES completion/papillon.bash RENAME papillon
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

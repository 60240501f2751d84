if(PFM_INCLUDE_DIR)
  folder_sources(sources "/pfm_absent[.]c$")
  # Last, since another PAPI's headers may lie beside libpfm's.
  target_compile_options(papillon_layers PRIVATE -idirafter${PFM_INCLUDE_DIR})
else()
  folder_sources(sources "/pfm[.]c$")
endif()
target_sources(papillon_layers PRIVATE ${sources})

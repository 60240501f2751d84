if(NOT PAPILLON_ENGINE)
  target_sources(papillon_layers PRIVATE absent.c)
  return()
endif()

folder_sources(sources "(^|/)absent[.]c$")
target_sources(papillon_layers PRIVATE ${sources})
target_compile_definitions(papillon_layers PUBLIC PAPILLON_ENGINE
                           ENGINE_ENTRY_STUB="engine/${processor}/entry_stub.h")

# Only the engine drives the models.
if(PAPILLON_ENGINE)
  folder_sources(sources)
  target_sources(papillon_layers PRIVATE ${sources})
endif()

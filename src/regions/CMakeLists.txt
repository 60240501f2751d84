folder_sources(sources)
target_sources(papillon_layers PRIVATE ${sources})

pipeline_embed_text(preview.js kPreviewScript)
pipeline_library(preview
  SOURCES before_and_after.cpp preview_page.cpp samples.cpp ${CMAKE_CURRENT_BINARY_DIR}/preview.js.cpp
  PUBLIC pipeline_check
  PRIVATE pipeline_stages nlohmann_json::nlohmann_json)

pipeline_embed_text(viewer.html kViewerPage)
pipeline_embed_text(check.js kCheckScript)
pipeline_library(check
  SOURCES against.cpp array_comparison.cpp compare_paths.cpp comparison.cpp device_codecs.cpp golden_list.cpp
          golden_set.cpp memory_file.cpp rounding_error.cpp session.cpp ssim.cpp suite_reports.cpp views.cpp
          viewer_page.cpp ${CMAKE_CURRENT_BINARY_DIR}/check.js.cpp ${CMAKE_CURRENT_BINARY_DIR}/viewer.html.cpp
  PUBLIC pipeline_batch
  PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(ssim.cpp PROPERTIES COMPILE_OPTIONS -O3)

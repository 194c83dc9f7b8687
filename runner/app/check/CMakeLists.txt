# The page is edited as HTML and compiled in as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html PAGE)
file(CONFIGURE OUTPUT page_text.cpp @ONLY CONTENT [[
namespace pipeline {
extern const char* const kPageTemplate;
const char* const kPageTemplate = R"page(@PAGE@)page";
}
]])

pipeline_library(check
  SOURCES against.cpp array_comparison.cpp compare_paths.cpp comparison.cpp golden_set.cpp session.cpp ssim.cpp
          suite_reports.cpp views.cpp ${CMAKE_CURRENT_BINARY_DIR}/page_text.cpp
  PUBLIC pipeline_batch
  PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(ssim.cpp PROPERTIES COMPILE_OPTIONS -O3)

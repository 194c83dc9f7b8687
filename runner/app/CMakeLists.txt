# Pages are edited as HTML and JavaScript, and compiled in as strings. This makes FILE.cpp, which defines NAME.
function(pipeline_embed_text file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${file}.cpp @ONLY CONTENT [[
namespace pipeline {
extern const char* const @name@;
const char* const @name@ = R"page(@text@)page";
}
]])
endfunction()

add_subdirectory(report)
add_subdirectory(check)
add_subdirectory(preview)
add_subdirectory(plugin)
add_subdirectory(cluster)
add_subdirectory(library)
add_subdirectory(cli)

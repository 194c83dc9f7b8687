find_package(Freetype REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(lcms2 REQUIRED IMPORTED_TARGET GLOBAL lcms2)
pkg_check_modules(OpenColorIO REQUIRED IMPORTED_TARGET GLOBAL OpenColorIO>=2.1)

add_subdirectory(core)
add_subdirectory(profiles)
add_subdirectory(cpu)
add_subdirectory(shared)
add_subdirectory(denoise)

# A stage or a family of stages is one folder; its files are found by their endings.
set(families bilateral blur bm3d color convolve deinterlace geometry images managed motion nlm noise patches pca rank resize statistics temporal volume)
list(TRANSFORM families APPEND "/*" OUTPUT_VARIABLE patterns)
file(GLOB files CONFIGURE_DEPENDS ${patterns})
foreach(kind IN ITEMS sources cuda_sources simd_sources)
  set(${kind} ${files})
endforeach()
list(FILTER sources INCLUDE REGEX "/[^./]+\\.cpp$")
list(FILTER cuda_sources INCLUDE REGEX "\\.cu$")
list(FILTER simd_sources INCLUDE REGEX "\\.simd\\.cpp$")

pipeline_library(stages
  SOURCES builtin.cpp denoise/denoise.cpp ${sources}
  CUDA_SOURCES ${cuda_sources}
  PUBLIC pipeline_core
  PRIVATE pipeline_base pipeline_denoise pipeline_profiles pipeline_shared_operations Freetype::Freetype
          PkgConfig::OpenColorIO)
set_source_files_properties(images/font.cpp PROPERTIES
  COMPILE_DEFINITIONS "PIPELINE_FONT=\"${CMAKE_CURRENT_SOURCE_DIR}/images/font/DejaVuSans.ttf\"")
pipeline_simd_sources(pipeline_stages ${simd_sources})

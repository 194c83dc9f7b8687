add_subdirectory(core)
add_subdirectory(cpu)
add_subdirectory(shared)
add_subdirectory(denoise)

# A stage or a family of stages is one folder; its files are found by their endings.
set(families bilateral blur bm3d color convolve geometry nlm noise patches rank resize temporal volume)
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
  PRIVATE pipeline_denoise pipeline_shared_operations)
pipeline_simd_sources(pipeline_stages ${simd_sources})

pipeline_library(cuda
  SOURCES bands.cpp constant_cache.cpp cuda_backend.cpp decoder_card.cpp device.cpp jpeg_batch.cpp
          resident_backend.cpp run_job.cpp short_turns.cpp stream_context.cpp survey.cpp table_cache.cpp transfer.cpp
  CUDA_SOURCES strided_copy.cu
  PUBLIC pipeline_chain
  PRIVATE pipeline_cuda_codecs)

# Tell survey.cpp which cards can run this build, so that it need not start a context to find out.
set(architectures ${PIPELINE_CUDA_ARCHITECTURES})
if(architectures STREQUAL "native")
  set(architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
elseif(architectures MATCHES "^all")
  set(architectures 75)
endif()
set(machine_code 0)
set(oldest_ptx 9999)
foreach(architecture IN LISTS architectures)
  string(REGEX MATCH "^[0-9]+" number "${architecture}")
  if(number AND NOT architecture MATCHES "virtual")
    string(APPEND machine_code ",${number}")
  endif()
  if(number LESS oldest_ptx AND NOT architecture MATCHES "real")
    set(oldest_ptx ${number})
  endif()
endforeach()
set_source_files_properties(survey.cpp PROPERTIES COMPILE_DEFINITIONS
  "PIPELINE_CUDA_MACHINE_CODE=${machine_code};PIPELINE_CUDA_OLDEST_PTX=${oldest_ptx}")

# The static runtime loads the driver on first use, so the program starts on a machine that has none.
pipeline_library(cuda_runtime SOURCES context_scope.cpp error.cpp owners.cpp stream_memory.cpp PUBLIC CUDA::cudart_static)

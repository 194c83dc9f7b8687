pipeline_library(cpu_kernels SOURCES isa.cpp rows.cpp stencil.cpp PUBLIC pipeline_core)
pipeline_simd_sources(pipeline_cpu_kernels rows.simd.cpp)

find_package(fmt REQUIRED)

add_executable(cpu_bench cpu_bench.cpp)
target_link_libraries(cpu_bench PRIVATE pipeline_stage_harness TBB::tbb)

if(TARGET CUDA::nppif)
  add_executable(kernel_bench kernel_bench.cpp npp_routes.cpp)
  target_link_libraries(kernel_bench PRIVATE
    pipeline_stage_harness pipeline_cuda pipeline_cuda_runtime CUDA::nppif CUDA::nppig fmt::fmt)
endif()

add_subdirectory(folders)

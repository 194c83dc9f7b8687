find_package(TBB REQUIRED)
pipeline_library(cpu SOURCES cpu_backend.cpp PUBLIC pipeline_backend pipeline_plan PRIVATE pipeline_cpu_kernels TBB::tbb)

find_package(TBB REQUIRED GLOBAL)

pipeline_library(chain
  SOURCES chain.cpp cpu_backend.cpp failure.cpp findings.cpp host_images.cpp pass_packer.cpp plan.cpp planner.cpp
          planner_channels.cpp span.cpp
  PUBLIC pipeline_frame
  PRIVATE pipeline_shared_operations TBB::tbb)
if(PIPELINE_WITH_CUDA)
  target_link_libraries(pipeline_chain PRIVATE CUDA::nvtx3)
endif()

pipeline_library(plan SOURCES plan.cpp planner.cpp PUBLIC pipeline_core PRIVATE pipeline_shared_operations)

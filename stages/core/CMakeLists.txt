pipeline_library(core SOURCES image.cpp parameters.cpp registry.cpp stage.cpp window.cpp)

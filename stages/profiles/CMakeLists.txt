pipeline_library(profiles
  SOURCES icc_profile.cpp standards.cpp
  PUBLIC pipeline_core PkgConfig::lcms2)

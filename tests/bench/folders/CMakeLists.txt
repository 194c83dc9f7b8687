add_executable(oiio_copy oiio_copy.cpp)
target_link_libraries(oiio_copy PRIVATE PkgConfig::OpenImageIO fmt::fmt Threads::Threads)

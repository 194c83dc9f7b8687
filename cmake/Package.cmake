# CPack's archive and .deb. packaging/bundle.py adds libraries and notices to the tree that CPack has staged.

# What bundle.py cannot learn from ldd: a file of each package that is compiled in.
set(compiled_in "${CLI11_DIR}/CLI11Config.cmake" "${nlohmann_json_DIR}/nlohmann_jsonConfig.cmake")
if(PIPELINE_WITH_CUDA)
  find_file(NVTX_HEADER nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  list(APPEND compiled_in "${CUDA_cudart_static_LIBRARY}" "${NVTX_HEADER}")
endif()
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/bundle.ini" CONTENT "[bundle]
program = $<TARGET_FILE:pipeline>
compiled_in = ${compiled_in}
")

if(SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [==[${Python_EXECUTABLE}]==]
    [==[${PROJECT_SOURCE_DIR}/packaging/bundle.py]==] [==[${PROJECT_BINARY_DIR}]==] \"\${CMAKE_INSTALL_PREFIX}\" --wheel)")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME "pipeline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "filters for frames, videos and volumes, on CUDA devices or the CPU")
set(CPACK_PACKAGE_CONTACT "none (built from source)" CACHE STRING "The .deb's maintainer: NAME <ADDRESS>")
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/packaging/before-packing.cmake")
set(CPACK_PIPELINE_BUILD "${PROJECT_BINARY_DIR}")

# Not plain "pipeline", which apt would replace with any other package of that name.
set(CPACK_DEBIAN_PACKAGE_NAME pipeline-filters)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Pushes files through a YAML chain of filters. Has the program, its C++ library
and plugin header, and configs to start from.")
if(OpenImageIO_LIBDIR MATCHES "^(/usr)?/lib")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else() # No Debian package has these libraries, so the .deb carries them as the archive does.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libc6)
endif()

include(CPack)

# What `cmake --install` puts where. Every path is below the prefix, so the whole tree can be moved.

include(CMakePackageConfigHelpers)

set(data share/pipeline)
set(documents share/doc/pipeline)
set(package lib/cmake/pipeline)
set(generated "${PROJECT_BINARY_DIR}/generated")

# All that is installed, without the tests.
add_custom_target(installable)
add_dependencies(installable pipeline libpipeline)
if(TARGET pipeline_mex)
  add_dependencies(installable pipeline_mex)
endif()

set_target_properties(pipeline libpipeline PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS pipeline DESTINATION bin)
install(TARGETS libpipeline pipeline_plugin_header EXPORT pipeline LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/pipeline DESTINATION include)

install(EXPORT pipeline NAMESPACE pipeline:: FILE pipeline-config.cmake DESTINATION ${package})
write_basic_package_version_file("${generated}/pipeline-config-version.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${generated}/pipeline-config-version.cmake" DESTINATION ${package})

# These come from the program, at install time so that an ordinary build does not pay for them.
install(CODE "
  set(program [==[$<TARGET_FILE:pipeline>]==])
  set(source [==[${PROJECT_SOURCE_DIR}]==])
  set(generated [==[${generated}]==])")
install(SCRIPT cmake/GenerateInstalled.cmake)
install(DIRECTORY "${generated}/configs" DESTINATION ${data})
install(FILES "${generated}/pipeline.schema.json" DESTINATION ${data})
install(FILES "${generated}/pipeline.1" DESTINATION share/man/man1)
install(FILES "${generated}/pipeline.bash" DESTINATION share/bash-completion/completions RENAME pipeline)
install(FILES "${generated}/_pipeline" DESTINATION share/zsh/site-functions)

install(DIRECTORY examples DESTINATION ${data}
  PATTERN build EXCLUDE PATTERN out EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN generate.py EXCLUDE)
install(DIRECTORY tests/golden/sets/ DESTINATION ${data}/goldens)
install(FILES README.md DESTINATION ${documents})
install(FILES stages/images/font/LICENSE DESTINATION ${documents} RENAME LICENSE.font)
install(DIRECTORY docs DESTINATION ${documents})

# CPack runs this once the files are staged.

set(prefix "${CPACK_TEMPORARY_DIRECTORY}")
set(flags "")
if(CPACK_GENERATOR STREQUAL "DEB")
  string(APPEND prefix "${CPACK_PACKAGING_INSTALL_PREFIX}")
  if(CPACK_DEBIAN_PACKAGE_SHLIBDEPS)
    set(flags --notices-only)
  endif()
  # Debian's zsh looks here.
  file(RENAME "${prefix}/share/zsh/site-functions" "${prefix}/share/zsh/vendor-completions")
endif()
execute_process(COMMAND python3 "${CMAKE_CURRENT_LIST_DIR}/bundle.py" "${CPACK_PIPELINE_BUILD}" "${prefix}" ${flags}
  COMMAND_ERROR_IS_FATAL ANY)

# Run by `cmake --install`, with `program`, `source` and `generated` set.

function(save_output name)
  execute_process(COMMAND "${program}" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${generated}/${name}" "${text}")
endfunction()
save_output(pipeline.schema.json schema)
save_output(pipeline.1 manual)
save_output(pipeline.bash completion bash)
save_output(_pipeline completion zsh)

# An installed config must not write beside itself.
file(REMOVE_RECURSE "${generated}/configs")
file(GLOB configs RELATIVE "${source}" "${source}/configs/*.yaml")
foreach(config IN LISTS configs)
  file(READ "${source}/${config}" text)
  string(REPLACE "../out/" "~/pipeline-out/" text "${text}")
  string(REPLACE "../tests/golden/sets/" "../goldens/" text "${text}")
  file(WRITE "${generated}/${config}" "${text}")
endforeach()

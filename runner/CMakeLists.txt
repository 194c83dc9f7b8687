add_subdirectory(plan)
add_subdirectory(backend)
add_subdirectory(cpu)
add_subdirectory(io)

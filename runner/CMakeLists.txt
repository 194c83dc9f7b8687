# Each layer uses only those before it; scripts/layers.py checks the includes.
add_subdirectory(base)
add_subdirectory(frame)
add_subdirectory(chain)
add_subdirectory(engine)
add_subdirectory(formats)
add_subdirectory(batch)
add_subdirectory(app)

pipeline_test(io SOURCES damage_test.cpp lanes_test.cpp LIBRARIES pipeline_io)

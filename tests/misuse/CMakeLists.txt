find_package(Python3 REQUIRED COMPONENTS Interpreter)
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
add_test(NAME misuse
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
                 ${CMAKE_CXX_COMPILER} ${flags} -I${PROJECT_SOURCE_DIR}/include)
set_tests_properties(misuse PROPERTIES TIMEOUT 300)

# Each header that users include must not expand their `min` and `max` macros, and must leave them
# defined. The preprocessor alone shows both, in a tenth of the time.
add_library(after_macros OBJECT)
set_target_properties(after_macros PROPERTIES UNITY_BUILD OFF)
target_compile_options(after_macros PRIVATE -E)
set(folder ${PROJECT_SOURCE_DIR}/include/crewpool)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.hpp ${folder}/durable/*.hpp)
foreach(header IN LISTS headers)
  cmake_path(GET header STEM name)
  if(TARGET crewpool::${name})
    configure_file(after_macros.cpp.in ${header}.cpp @ONLY)
    target_sources(after_macros PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
    target_link_libraries(after_macros PRIVATE crewpool::${name})
  endif()
endforeach()

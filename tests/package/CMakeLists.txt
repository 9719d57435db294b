# Installs this build, and builds and runs a program of its own against the installed package.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME package_installs
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME package_is_found_and_works
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer ${CMAKE_CURRENT_BINARY_DIR}/consumer
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                    -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    --test-command consumer)
set_tests_properties(package_installs PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(package_is_found_and_works PROPERTIES FIXTURES_REQUIRED installed)

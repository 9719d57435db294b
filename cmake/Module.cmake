# Defines crewpool::module from its source, also in the project that uses an installed crewpool,
# since a compiled module suits only the compiler and options that made it.

# Sets <result> to why this build cannot compile a module, or to nothing.
function(_crewpool_module_problem result)
  set(${result} "" PARENT_SCOPE)
  if(NOT CMAKE_GENERATOR MATCHES "^(Ninja|Visual Studio)")
    set(${result} "CMake cannot build modules with ${CMAKE_GENERATOR}: use -G Ninja" PARENT_SCOPE)
  endif()
endfunction()

function(_crewpool_add_module include_dir)
  add_library(crewpool_module STATIC EXCLUDE_FROM_ALL)
  add_library(crewpool::module ALIAS crewpool_module)
  target_sources(crewpool_module PUBLIC FILE_SET CXX_MODULES
                 BASE_DIRS ${include_dir} FILES ${include_dir}/crewpool/crewpool.cppm)
  target_compile_features(crewpool_module PUBLIC cxx_std_23)
  target_link_libraries(crewpool_module PUBLIC crewpool::crewpool crewpool::cron)
  set_target_properties(crewpool_module PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# Needs GCC on x86-64 Linux. The library's own sources and the scenarios make one shared library,
# the subject. The checker is the program, and supplies all that the subject calls.

get_target_property(library_sources crewpool SOURCES)
list(REMOVE_ITEM library_sources platform/cgroup.cpp)
list(TRANSFORM library_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(scenarios scenarios/support.cpp scenarios/checker.cpp scenarios/pool.cpp
  scenarios/futures.cpp scenarios/timers.cpp scenarios/trees.cpp scenarios/parts.cpp
  scenarios/sweeps.cpp scenarios/strands.cpp scenarios/slabs.cpp scenarios/endings.cpp
  scenarios/workers.cpp scenarios/forks.cpp scenarios/waiting.cpp)
set(protocols scenarios/settling.cpp scenarios/cancellation.cpp scenarios/async_bodies.cpp
  scenarios/drains.cpp scenarios/flow.cpp scenarios/locks.cpp scenarios/hand_offs.cpp)

add_library(model_subject SHARED ${library_sources} ${scenarios} ${protocols})
get_target_property(unity crewpool UNITY_BUILD)
set_target_properties(model_subject PROPERTIES UNITY_BUILD ${unity} UNITY_BUILD_MODE GROUP
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
set_source_files_properties(${library_sources} PROPERTIES UNITY_GROUP library)
set_source_files_properties(${scenarios} PROPERTIES UNITY_GROUP scenarios)
set_source_files_properties(${protocols} PROPERTIES UNITY_GROUP protocols)
target_compile_features(model_subject PUBLIC cxx_std_23)
target_include_directories(model_subject PUBLIC .
  PRIVATE seam ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(model_subject PRIVATE -Og -g1 -fsanitize=thread
  --param=tsan-instrument-func-entry-exit=0 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checker/system_hooks.cpp)
file(READ checker/system_hooks.cpp hooks)
string(REGEX MATCHALL " __wrap_[A-Za-z0-9_]+" wraps "${hooks}")
list(TRANSFORM wraps REPLACE " __wrap_" "LINKER:--wrap=")
target_link_options(model_subject PRIVATE ${wraps} LINKER:-Bsymbolic,-z,norelro,-z,now)
# Without the static libgcc, which has a __wrap_pthread_create of its own.
target_link_options(model_subject PRIVATE -nodefaultlibs)
target_link_libraries(model_subject PRIVATE stdc++ m -l:libgcc_s.so.1 c)

add_executable(model_checker checker/atomics.cpp checker/compiler_hooks.cpp checker/image.cpp
  checker/late_loads.cpp checker/main.cpp checker/memory.cpp checker/mutants.cpp checker/relacy.cpp
  checker/report.cpp checker/system_hooks.cpp checker/threads.cpp)
# Relacy switches stacks with longjmp, which a fortified C library refuses.
target_compile_options(model_checker PRIVATE -O2 -U_FORTIFY_SOURCE)
target_link_options(model_checker PRIVATE LINKER:--no-as-needed)
target_link_libraries(model_checker PRIVATE model_subject)

find_package(Threads REQUIRED)

set(back_end portable)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CREWPOOL_PORTABLE)
  set(back_end linux)
endif()

add_library(crewpool
  adapt/event_loop.cpp
  adapt/loop_executor.cpp
  adapt/operation.cpp
  adapt/pool_handle.cpp
  platform/cgroup.cpp
  platform/clock.cpp
  platform/cpus.cpp
  platform/fork.cpp
  platform/origin.cpp
  platform/os_${back_end}.cpp
  platform/recycler.cpp
  platform/sanitizer.cpp
  platform/slab_depot.cpp
  platform/spare_threads.cpp
  platform/thread_exit.cpp
  platform/unwind.cpp
  task/context.cpp
  task/error_sink.cpp
  task/task.cpp
  future/async_body.cpp
  future/callback.cpp
  future/combinator.cpp
  future/coroutine_start.cpp
  future/coroutine_state.cpp
  future/current_task.cpp
  future/executor_hooks.cpp
  future/future_set.cpp
  future/group.cpp
  future/input.cpp
  future/job.cpp
  future/pending_set.cpp
  future/places.cpp
  future/promise.cpp
  future/result.cpp
  future/shield.cpp
  future/state.cpp
  future/step.cpp
  future/suspension.cpp
  future/task_group.cpp
  future/wait.cpp
  future/wait_helper.cpp
  future/when_all.cpp
  future/when_any.cpp
  pool/admission.cpp
  pool/block_store.cpp
  pool/custom_order.cpp
  pool/delivery.cpp
  pool/fork_join/caller.cpp
  pool/fork_join/deque.cpp
  pool/fork_join/deque_set.cpp
  pool/fork_join/fork.cpp
  pool/fork_join/pieces.cpp
  pool/fork_join/team.cpp
  pool/invoke.cpp
  pool/lifecycle.cpp
  pool/limits.cpp
  pool/monitor.cpp
  pool/pool.cpp
  pool/pool_executor.cpp
  pool/pool_parts.cpp
  pool/priority_queue.cpp
  pool/slot_queue.cpp
  pool/submission.cpp
  pool/task_runner.cpp
  pool/task_wrapper.cpp
  pool/thread_pool.cpp
  pool/wait_for_graph.cpp
  pool/work_queue.cpp
  pool/worker_lender.cpp
  pool/worker_loop.cpp
  pool/worker_monitor.cpp
  pool/worker_set.cpp
  schedule/cadence.cpp
  schedule/delay_queue.cpp
  schedule/dispatcher.cpp
  schedule/inboxes.cpp
  schedule/jitter.cpp
  schedule/manual_clock.cpp
  schedule/pool_client.cpp
  schedule/scheduler.cpp
  schedule/scheduler_drain.cpp
  schedule/scheduler_handle.cpp
  schedule/series.cpp
  schedule/shutdown_within.cpp
  schedule/sleep.cpp
  schedule/steady_sleep.cpp
  schedule/timekeeper.cpp
  schedule/timeout.cpp
  schedule/timer.cpp
  schedule/timer_queue.cpp
  schedule/timer_store.cpp
  schedule/timetable.cpp
  flow/capacity.cpp
  flow/channel.cpp
  flow/strand_hooks.cpp
  flow/strand_table.cpp
  flow/strands.cpp
  flow/map_counter.cpp
  flow/rate_limiter.cpp
  flow/retry.cpp
  flow/semaphore.cpp
  flow/serial_executor.cpp
  flow/waiter_queue.cpp
  observe/core_thread.cpp
  observe/dump.cpp
  observe/format.cpp
  observe/histogram.cpp
  observe/probe.cpp
  observe/text.cpp
  observe/watchdog.cpp
  observe/watchdog_rules.cpp)
if(back_end STREQUAL "linux")
  target_sources(crewpool PRIVATE platform/thread_settings_linux.cpp)
endif()
target_compile_features(crewpool PUBLIC cxx_std_23)
target_include_directories(crewpool
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
# A task's path crosses several files, so they are compiled as one, and their calls inlined.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(crewpool PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_compile_options(crewpool PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
target_link_libraries(crewpool PUBLIC Threads::Threads)
crewpool_hide_internals(crewpool CORE)
crewpool_export(crewpool crewpool)
crewpool_pkg_config(crewpool LIBS -pthread)
if(CREWPOOL_INSTALL)
  install(EXPORT crewpool-targets NAMESPACE crewpool:: DESTINATION ${package_dir})
endif()

add_subdirectory(adapt)
add_subdirectory(cron)
add_subdirectory(durable)
add_subdirectory(prometheus)
add_subdirectory(trace)

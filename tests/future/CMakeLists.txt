crewpool_test(future_test
  SOURCES async_body_test.cpp batch_test.cpp callable_test.cpp cancellation_test.cpp
          continuation_test.cpp coroutine_test.cpp coroutine_start_test.cpp executor_test.cpp
          coroutine_depth_test.cpp graceful_end_test.cpp last_owner_test.cpp timeout_test.cpp
  LIBRARIES test_support)

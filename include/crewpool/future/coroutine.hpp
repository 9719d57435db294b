#pragma once

// Coroutines that return a Future, and what they can await.

#include <crewpool/future/detail/coroutine_promise.hpp>
#include <crewpool/future/detail/suspension.hpp>
#include <crewpool/future/shield.hpp>

namespace crewpool {

/// `co_await future` takes its result as get() does. A coroutine goes on on its executor, or if it
/// has none, wherever the future settles. It uses up the future, so no other thread may be using
/// that. Also throws Cancelled if the coroutine is cancelled or its pool has ended.
template <class T>
detail::FutureAwaiter<T> operator co_await(Future<T>&& future) {
  return detail::FutureAwaiter<T>(future);
}

/// The same for a named future, which is left without its state.
template <class T>
detail::FutureAwaiter<T> operator co_await(Future<T>& future) {
  return detail::FutureAwaiter<T>(future);
}

/// The same for a copy of a shared future's result. No cancellation passes through it.
template <class T>
detail::FutureAwaiter<T> operator co_await(const SharedFuture<T>& shared) {
  Future<T> reader = shared.future();
  return detail::FutureAwaiter<T>(reader);
}

/// `co_await resume_on(executor)` goes on at the back of its queue, even if that is full, and stays
/// on it from then on. It throws Cancelled if a pool is shut down first, and Rejected if that can
/// get no thread, or an executor of yours refuses. Thread-safe.
template <Executor E>
[[nodiscard]] detail::HopAwaiter<E> resume_on(E& executor) {
  return detail::HopAwaiter<E>(executor);
}

}  // namespace crewpool

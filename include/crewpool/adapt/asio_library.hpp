// The Asio that the adapter is compiled for, as detail::asio: Boost's, or under
// CREWPOOL_STANDALONE_ASIO, the one without Boost. What depends on it lies in an inline namespace,
// so that the files of one program may use both.
#pragma once

// Before Asio: Boost 1.74 uses these without including them.
#include <exception>
#include <utility>

#ifdef CREWPOOL_STANDALONE_ASIO
#define CREWPOOL_ASIO_NAMESPACE standalone_asio
#include <asio/any_io_executor.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/dispatch.hpp>
#include <asio/error.hpp>
#include <asio/execution.hpp>
#include <asio/execution_context.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/system_error.hpp>
#include <asio/this_coro.hpp>
#include <asio/use_awaitable.hpp>
#if __has_include(<asio/execution/inline_exception_handling.hpp>)
#define CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
#endif
#include <asio/version.hpp>
#if ASIO_VERSION >= 101900
#define CREWPOOL_ASIO_HAS_CANCELLATION
#include <asio/associated_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#endif
#else
#define CREWPOOL_ASIO_NAMESPACE boost_asio
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/version.hpp>
#include <boost/system/system_error.hpp>
#if __has_include(<boost/asio/execution/inline_exception_handling.hpp>)
#define CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
#endif
#if BOOST_ASIO_VERSION >= 102000
#define CREWPOOL_ASIO_HAS_CANCELLATION
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#endif
#endif

#if defined(BOOST_ASIO_HAS_CO_AWAIT) || defined(ASIO_HAS_CO_AWAIT)  // not with Clang and Boost 1.74
#define CREWPOOL_ASIO_HAS_COROUTINES
#endif

namespace crewpool::detail {
#ifdef CREWPOOL_STANDALONE_ASIO
namespace asio = ::asio;
namespace asio_errors = ::asio;
#else
namespace asio = boost::asio;
namespace asio_errors = boost::system;
#endif
}  // namespace crewpool::detail

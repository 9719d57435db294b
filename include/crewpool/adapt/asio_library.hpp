// The Asio that the adapter is compiled for, as detail::asio: Boost's, or under
// CREWPOOL_STANDALONE_ASIO, the one without Boost.
#pragma once

#include <utility>  // before Asio: Boost 1.74 uses std::exchange without including this

#ifdef CREWPOOL_STANDALONE_ASIO
#include <asio/execution.hpp>
#include <asio/execution_context.hpp>
#if __has_include(<asio/execution/inline_exception_handling.hpp>)
#define CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
#endif
#else
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#if __has_include(<boost/asio/execution/inline_exception_handling.hpp>)
#define CREWPOOL_ASIO_HAS_INLINE_EXCEPTION_HANDLING
#endif
#endif

namespace crewpool::detail {
#ifdef CREWPOOL_STANDALONE_ASIO
namespace asio = ::asio;
#else
namespace asio = boost::asio;
#endif
}  // namespace crewpool::detail

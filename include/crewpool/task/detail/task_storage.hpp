#pragma once

// How a Task holds its body.

#include <crewpool/platform/build_check.hpp>
#include <crewpool/platform/recycler.hpp>
#include <crewpool/task/callable.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace crewpool {

class Task;

namespace detail {

class JobRef;
struct TaskAccess;

// Stands in for a body that returns a Future. Defined with the futures.
template <class F, Calls How>
class AsyncCall;
template <class R>
concept IsFuture = requires { typename R::IsCrewpoolFuture; };

template <>
inline constexpr bool can_be_empty<Task> = true;

// A base for the bodies of work that was accepted earlier, such as a continuation. No policy for a
// full pool may block, refuse or discard it.
struct Accepted {};

// A base for bodies that can be withdrawn without their queue knowing. `commit()` ends that chance,
// and is false if it came too late; the body then does nothing.
struct Withdrawable {};

// A base for bodies that can be moved by copying their bytes and forgetting the original.
struct BytewiseMovable {};

// A body that begins with a pointer to its job says so in a constant `prefetches`. A worker then
// fetches that job a few tasks ahead.
enum class Prefetch : std::uint8_t { nothing, small_job, large_job };

struct alignas(std::max_align_t) TaskStorage {
  std::array<std::byte, 48> bytes;

  template <class F>
  F& as() noexcept {
    return *std::launder(reinterpret_cast<F*>(bytes.data()));
  }
};

// What a task does with the body in its storage. A null operation has nothing to do beyond bytes.
struct TaskOps {
  void (*invoke)(TaskStorage&);
  void (*relocate)(TaskStorage& from, TaskStorage& to) noexcept;
  void (*destroy)(TaskStorage&) noexcept;
  bool (*commit)(TaskStorage&) noexcept;
  bool is_job;
  bool is_accepted;
  bool takes_token;
  bool is_async;
  Prefetch prefetches;

  void move(TaskStorage& from, TaskStorage& to) const noexcept {
    if (relocate != nullptr) return relocate(from, to);
    // Bytes that the body does not use are copied too, which GCC would warn our users about.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
    std::memcpy(&to, &from, sizeof to);
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
  }
};

template <class F>
inline constexpr Prefetch prefetches_of = Prefetch::nothing;
template <class F>
  requires std::same_as<decltype(F::prefetches), const Prefetch>
inline constexpr Prefetch prefetches_of<F> = F::prefetches;

// NOLINTBEGIN(modernize-avoid-c-style-cast): clang-tidy takes the substitution of `How` for one
template <class F, Calls How, class Body>
inline constexpr TaskOps ops_of{
    .invoke = [](TaskStorage& storage) { static_cast<void>(detail::call<How>(storage.as<F>())); },
    .relocate = std::is_trivially_copyable_v<F> || std::is_base_of_v<BytewiseMovable, F>
                    ? nullptr
                    : +[](TaskStorage& from, TaskStorage& to) noexcept {
                        ::new (&to) F(std::move(from.as<F>()));
                        from.as<F>().~F();
                      },
    .destroy = std::is_trivially_destructible_v<F>
                   ? nullptr
                   : +[](TaskStorage& storage) noexcept { storage.as<F>().~F(); },
    .commit = [] {
      if constexpr (std::is_base_of_v<Withdrawable, F>) {
        return +[](TaskStorage& storage) noexcept { return storage.as<F>().commit(); };
      } else {
        return nullptr;
      }
    }(),
    .is_job = std::is_base_of_v<JobRef, std::conditional_t<std::is_class_v<F>, F, Accepted>>,
    .is_accepted = std::is_base_of_v<Accepted, F>,
 .takes_token = TakesStopToken<Body>,
    .is_async = IsFuture<CallResult<How, Body>>,
    .prefetches = prefetches_of<F>};
// NOLINTEND(modernize-avoid-c-style-cast)

template <class F, std::size_t Size = sizeof(F), std::size_t Alignment = alignof(F)>
concept FitsInline = Size <= sizeof(TaskStorage) && Alignment <= alignof(TaskStorage) &&
                     std::is_nothrow_move_constructible_v<F>;

// AddressSanitizer cannot watch a queue's slot or an uninstrumented worker's stack, so under it a
// user's captures go on the heap.
#if defined(CREWPOOL_ADDRESS_SANITIZER) && !defined(CREWPOOL_OWN_BUILD)
template <class F>
concept StoredInline =
    FitsInline<F> && (!std::is_class_v<F> || std::is_base_of_v<Accepted, F> ||
                      std::is_base_of_v<Withdrawable, F> || std::is_base_of_v<BytewiseMovable, F>);
#else
template <class F>
concept StoredInline = FitsInline<F>;
#endif

// Asking libc++ whether std::ref(task) can be copied would come back to this question.
template <class F>
concept TaskBody =
    !std::same_as<std::remove_cvref_t<F>, Task> &&
    (std::same_as<std::remove_cvref_t<F>, std::reference_wrapper<Task>> || Callable<F>);

// Stands in for a body that does not fit.
template <class F, Calls How>
class Boxed : BytewiseMovable {
 public:
  template <class G>
  Boxed(std::in_place_t, G&& body) : box_(std::make_unique<Box>(std::forward<G>(body))) {}
  void operator()() { static_cast<void>(detail::call<How>(box_->body)); }

 private:
  struct Box : Recycled {
    explicit Box(const F& from) : body(from) {}
    explicit Box(F& from) : body(from) {}
    explicit Box(F&& from) : body(std::move(from)) {}
    F body;
  };
  std::unique_ptr<Box> box_;
};

// Makes a Task that will be called only once.
struct OneShot {};

// A task that is built only once it has a place, so that a refused body is never moved from.
class LazyTask {
 public:
  template <class Build>
  explicit LazyTask(const Build* build) noexcept
      : build_(build), call_([](const void* f) { return (*static_cast<const Build*>(f))(); }) {}
  Task operator()() const;

 private:
  const void* build_;
  Task (*call_)(const void*);
};

}  // namespace detail
}  // namespace crewpool

#pragma once

#include <crewpool/flow/stats.hpp>
#include <crewpool/platform/export.hpp>
#include <crewpool/pool/thread_pool.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace crewpool {

/// How to make a SerialExecutor or a KeyedExecutor. A plain value.
struct SerialOptions {
  /// Tasks that may wait, over all keys. At least 1.
  std::size_t capacity = 65'536;
  /// `block` or `reject`. Under `block`, the pool's own workers go past the capacity instead.
  WhenFull when_full = WhenFull::block;
};

namespace detail {

class Strands;

// All three executors, with keys as numbers.
class CREWPOOL_API StrandExecutor {
 public:
  // With a concurrency, the only key is 0.
  StrandExecutor(ThreadPool& pool, const SerialOptions& options,
                 std::optional<std::size_t> concurrency = {});
  void set_concurrency(std::size_t concurrency) const;
  std::shared_ptr<FlowSource> source() const;

  template <class F>
  Future<detail::BodyValue<F>> submit(std::size_t key, F&& body) {
    require_body(body);
    Future<detail::BodyValue<F>> future;
    post(key, make_job<ExecutorJob>(std::forward<F>(body), future, hooks(key)));
    return future;
  }

  template <class F>
  bool try_execute(std::size_t key, F&& body) {
    require_body(body);
    const auto build = [&] { return Task(OneShot{}, std::forward<F>(body)); };
    return offer(key, LazyTask(&build));
  }

  void post(std::size_t key, Task&& task);
  Ref<ExecutorHooks> hooks(std::size_t key) const;
  // For a serial executor: those of the place that the caller holds on it, if any.
  Ref<ExecutorHooks> hooks_for_steps() const;
  std::size_t queued() const;
  std::size_t busy_keys() const;

 private:
  bool offer(std::size_t key, LazyTask build);

  std::shared_ptr<Strands> strands_;
};

}  // namespace detail

/// What a SerialExecutor and a LimitedExecutor have in common.
class OrderedExecutor {
 public:
  /// As ThreadPool::execute, after its earlier tasks.
  template <Callable F>
  void execute(F&& body) {
    strands_.post(0, Task(detail::OneShot{}, std::forward<F>(body)));
  }
  /// Never waits for room. When false, `body` is not moved from.
  template <Callable F>
  bool try_execute(F&& body) {
    return strands_.try_execute(0, std::forward<F>(body));
  }
  /// As ThreadPool::submit, after its earlier tasks.
  template <Callable F>
  Future<detail::BodyValue<F>> submit(F&& body) {
    return strands_.submit(0, std::forward<F>(body));
  }

  /// Tasks that have not started.
  std::size_t queued() const { return strands_.queued(); }

  /// @cond MISUSE
  void execute(detail::BadBody<>);
  void try_execute(detail::BadBody<>);
  void submit(detail::BadBody<>);
  /// @endcond

 protected:
  /// @cond INTERNAL
  explicit OrderedExecutor(detail::StrandExecutor strands) noexcept
      : strands_(std::move(strands)) {}
  const detail::StrandExecutor& strands() const noexcept { return strands_; }
  /// @endcond

 private:
  friend struct detail::ExecutorAccess;
  detail::Ref<detail::ExecutorHooks> crewpool_hooks() const { return strands_.hooks_for_steps(); }

  detail::StrandExecutor strands_;
};

/// Runs its tasks on a pool one at a time, in order, each seeing the writes of those before. It
/// holds no thread while it has no task, and takes turns with the pool's other work.
///
/// Every call is thread-safe, and throws as on ThreadPool. Copies share one order. Destroying it
/// does not wait, and its tasks still run. A task that returns a Future keeps its place until that
/// settles. If a task waits for a later one, that one fails with std::logic_error.
class SerialExecutor : public OrderedExecutor {
 public:
  /// Throws std::invalid_argument for a bad option.
  explicit SerialExecutor(ThreadPool& pool, const SerialOptions& options = {})
      : OrderedExecutor(detail::StrandExecutor(pool, options)) {}
};

/// A SerialExecutor for each key: the tasks of one key run in order, and keys run in parallel. A
/// key with no task uses no memory. Only a key's hash is kept, so keys with equal hashes share an
/// order. Thread safety and errors are those of SerialExecutor.
template <class Key, class Hash = std::hash<Key>>
  requires std::is_invocable_r_v<std::size_t, const Hash&, const Key&>
class KeyedExecutor {
 public:
  /// Throws std::invalid_argument for a bad option.
  explicit KeyedExecutor(ThreadPool& pool, const SerialOptions& options = {}, Hash hash = {})
      : strands_(pool, options), hash_(std::move(hash)) {}

  /// As ThreadPool::execute, after the earlier tasks of `key`.
  template <Callable F>
  void execute(const Key& key, F&& body) {
    const std::size_t strand = hash_(key);  // first: `body` may own the key
    strands_.post(strand, Task(detail::OneShot{}, std::forward<F>(body)));
  }
  /// Never waits for room. When false, `body` is not moved from.
  template <Callable F>
  bool try_execute(const Key& key, F&& body) {
    return strands_.try_execute(hash_(key), std::forward<F>(body));
  }
  /// As ThreadPool::submit, after the earlier tasks of `key`.
  template <Callable F>
  Future<detail::BodyValue<F>> submit(const Key& key, F&& body) {
    return strands_.submit(hash_(key), std::forward<F>(body));
  }

  /// Tasks that have not started.
  std::size_t queued() const { return strands_.queued(); }
  /// Keys that have a task waiting or running.
  std::size_t busy_keys() const { return strands_.busy_keys(); }

  /// @cond MISUSE
  void execute(const Key&, detail::BadBody<>);
  void try_execute(const Key&, detail::BadBody<>);
  void submit(const Key&, detail::BadBody<>);
  /// @endcond

 private:
  detail::StrandExecutor strands_;
  [[no_unique_address]] Hash hash_;
};

}  // namespace crewpool

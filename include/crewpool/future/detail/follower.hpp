#pragma once

// The state behind shield() and SharedFuture::future(): it takes or copies the result of another.

#include <crewpool/future/detail/holding.hpp>
#include <crewpool/future/future.hpp>
#include <crewpool/platform/export.hpp>

#include <memory>
#include <type_traits>

namespace crewpool::detail {

class CREWPOOL_API Follower : public FutureState, private Listener {
 public:
  // Takes over a reference.
  void follow(const std::shared_ptr<FutureBase>& source) noexcept;

 protected:
  virtual Result relay(FutureState& source) noexcept = 0;

 private:
  void notify() noexcept override;
  void on_stop(StateWord before) noexcept override;
  void list_inputs(Inputs& inputs) override;
  bool is_advancing() noexcept override { return true; }
  std::shared_ptr<FutureBase> source() noexcept;
  std::shared_ptr<FutureBase> take_source() noexcept;

  LockedWord lock_;  // guards source_
  // Not an Input: a shared future may have more readers than its word can count.
  std::shared_ptr<FutureBase> source_;
};

enum class Following { takes, copies };

template <class T, Following How>
class FollowerOf final : public Holding<T, Follower> {
 public:
  static Future<T> of(const std::shared_ptr<FutureBase>& source) {
    auto* follower = new FollowerOf;
    Future<T> future{Ref<FutureState>(follower)};
    follower->follow(source);
    return future;
  }

 private:
  Result relay(FutureState& source) noexcept override {
    if constexpr (How == Following::takes) {
      return this->store_result_from(source);
    } else {
      if (source.outcome() != Outcome::value) return source.copy_result();
      return this->store_result_of([&]() -> T {
        if constexpr (!std::is_void_v<T>) return static_cast<const Value<T>*>(source.read())->value;
      });
    }
  }
};

}  // namespace crewpool::detail

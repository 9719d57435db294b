#include <crewpool/future/detail/current_task.hpp>
#include <crewpool/future/shield.hpp>

#include <utility>

namespace crewpool::detail {

void Follower::follow(const std::shared_ptr<FutureBase>& source) noexcept {
  source_ = source;  // a copy: the listener may release it before listen() has returned
  FutureAccess::state(*source).listen(*this, Role::until_settled);
}

void Follower::notify() noexcept {
  if (!start()) {
    take_source();
    return unref();
  }
  Result result;
  {
    const TaskScope relaying(this);
    result = relay(FutureAccess::state(*take_source()));
  }
  finish(std::move(result));
}

// It leaves at once, so that cancelled readers do not pile up on a future that lives long.
void Follower::on_stop(StateWord /*before*/) noexcept {
  if (const auto from = source(); from && FutureAccess::state(*from).detach(*this)) notify();
}

void Follower::list_inputs(Inputs& inputs) {
  if (const auto from = source(); from && !settled()) {
    inputs.add_shared(another_ref(FutureAccess::state(*from)), Event::settled);
  }
}

std::shared_ptr<FutureBase> Follower::source() noexcept {
  lock_.lock();
  std::shared_ptr<FutureBase> copy = source_;
  lock_.unlock(0);
  return copy;
}

std::shared_ptr<FutureBase> Follower::take_source() noexcept {
  lock_.lock();
  std::shared_ptr<FutureBase> taken = std::move(source_);
  lock_.unlock(0);
  return taken;
}

}  // namespace crewpool::detail

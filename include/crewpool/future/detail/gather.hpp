#pragma once

// The states behind when_all().

#include <crewpool/future/detail/combinator.hpp>
#include <crewpool/platform/export.hpp>

#include <cstddef>
#include <tuple>
#include <vector>

namespace crewpool::detail {

// Listens to its inputs one after another, so it needs one listener however many there are: once
// for them to settle, and once more for any that then have yet to finish.
class CREWPOOL_API Gather : public Combinator, private Listener {
 public:
  // Takes over a reference.
  void begin(FutureList futures) noexcept;

 protected:
  using Combinator::Combinator;
  // Every input has a value.
  virtual Result store_values() noexcept = 0;

 private:
  void notify() noexcept override;
  bool listen_to_next(Role role) noexcept;
  Result store_result() noexcept;
  void list_inputs(Inputs& inputs) override;

  bool has_result_ = false;
  std::size_t next_ = 0;  // the input that it listens to
};

template <class T>
using VectorOf = std::conditional_t<std::is_void_v<T>, void, std::vector<Element<T>>>;

template <class T>
class GatherVector final : public Holding<VectorOf<T>, Gather> {
 public:
  using Type = VectorOf<T>;
  explicit GatherVector(FutureList futures) : Holding<Type, Gather>(futures) {}

 private:
  Result store_values() noexcept override {
    return this->store_result_of([&] {
      if constexpr (!std::is_void_v<T>) {
        Type values;
        values.reserve(this->inputs_.size());
        for (const Input& input : this->inputs_) values.push_back(take_element<T>(*input.peek()));
        return values;
      }
    });
  }
};

template <class... Ts>
class GatherTuple final : public Holding<std::tuple<Element<Ts>...>, Gather> {
 public:
  using Type = std::tuple<Element<Ts>...>;
  explicit GatherTuple(FutureList futures) : Holding<Type, Gather>(futures) {}

 private:
  Result store_values() noexcept override {
    auto next = this->inputs_.begin();
    // Braces evaluate from left to right.
    return this->store_result_of([&] { return Type{take_element<Ts>(*(next++)->peek())...}; });
  }
};

}  // namespace crewpool::detail

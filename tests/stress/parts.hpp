#pragma once

// Two pools and a scheduler, which end in a random order and in random ways.

#include <crewpool/crewpool.hpp>

#include <array>
#include <memory>

#include "stress/journey.hpp"
#include "stress/random.hpp"

namespace crewpool::stress {

class Parts {
 public:
  Parts(Random random, const std::shared_ptr<Logbook>& logbook);

  ThreadPool& pool(std::size_t index) const { return *pools_.at(index); }
  ThreadPool& any_pool(Random& random) const { return pool(random.below(pools_.size())); }
  Scheduler& scheduler() const { return *scheduler_; }
  // False if a destructor may end a part while work goes on, so that no body may refer to one.
  bool outlast_their_work() const { return outlast_their_work_; }

  void end();
  void destroy();

 private:
  template <class Action>
  void in_any_order(Action action);
  template <class Part>
  void end_one(std::unique_ptr<Part>& part, Random random) const;
  void end_together(Duration budget);

  Random random_;
  const Logbook::Ending ending_;
  const bool outlast_their_work_;
  std::array<std::unique_ptr<ThreadPool>, 2> pools_;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace crewpool::stress

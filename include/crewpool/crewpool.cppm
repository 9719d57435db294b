// `import crewpool;` gives the names of <crewpool/crewpool.hpp> and <crewpool/cron.hpp>. They stay
// attached to the global module, so files that import it and files that include them mix.
module;

#include <crewpool/crewpool.hpp>
#include <crewpool/cron.hpp>

export module crewpool;

export namespace crewpool {
using crewpool::Alert;
using crewpool::available_cpus;
using crewpool::bind_context;
using crewpool::Callable;
using crewpool::CallableWith;
using crewpool::Cancelled;
using crewpool::Channel;
using crewpool::ChannelItem;
using crewpool::CompletionQueue;
using crewpool::ContextLocal;
using crewpool::Cron;
using crewpool::CronDialect;
using crewpool::Deadline;
using crewpool::DelayQueue;
using crewpool::DelayQueueBase;
using crewpool::dump;
using crewpool::Duration;
using crewpool::Executor;
using crewpool::Expired;
using crewpool::FlowStats;
using crewpool::Future;
using crewpool::FutureBase;
using crewpool::Growth;
using crewpool::Histogram;
using crewpool::invoke_all;
using crewpool::invoke_any;
using crewpool::JobCounts;
using crewpool::JobInfo;
using crewpool::JobOptions;
using crewpool::KeyedExecutor;
using crewpool::LimitedExecutor;
using crewpool::LimitedOptions;
using crewpool::ManualClock;
using crewpool::MapCounter;
using crewpool::MapOptions;
using crewpool::MissedRuns;
using crewpool::OrderedExecutor;
using crewpool::parallel_for;
using crewpool::parallel_invoke;
using crewpool::parallel_map;
using crewpool::parallel_reduce;
using crewpool::parallel_sort;
using crewpool::PoolLimits;
using crewpool::PoolOptions;
using crewpool::PoolSnapshot;
using crewpool::PoolStats;
using crewpool::PoolTimings;
using crewpool::PriorityQueue;
using crewpool::Probe;
using crewpool::Promise;
using crewpool::QueuedTask;
using crewpool::RateLimiter;
using crewpool::RateOptions;
using crewpool::ready_future;
using crewpool::Rejected;
using crewpool::ResultOf;
using crewpool::resume_on;
using crewpool::retry;
using crewpool::RetryCounter;
using crewpool::RetryOptions;
using crewpool::RetryStats;
using crewpool::RunningTask;
using crewpool::RunState;
using crewpool::ScheduledFuture;
using crewpool::Scheduler;
using crewpool::SchedulerOptions;
using crewpool::SchedulerStats;
using crewpool::Semaphore;
using crewpool::Sending;
using crewpool::SerialExecutor;
using crewpool::SerialOptions;
using crewpool::SharedFuture;
using crewpool::shield;
using crewpool::shutdown_within;
using crewpool::sleep_for;
using crewpool::sleep_until;
using crewpool::SteadyTime;
using crewpool::Stoppable;
using crewpool::Task;
using crewpool::TaskGroup;
using crewpool::TaskOptions;
using crewpool::TaskQueue;
using crewpool::task_name_limit;
using crewpool::ThreadPool;
using crewpool::thread_limit;
using crewpool::TimedOut;
using crewpool::Trigger;
using crewpool::Trouble;
using crewpool::unbounded;
using crewpool::version_string;
using crewpool::WallTime;
using crewpool::Watchdog;
using crewpool::WatchdogOptions;
using crewpool::WatchdogRules;
using crewpool::WhenFull;
using crewpool::when_all;
using crewpool::when_any;
using crewpool::Winner;
using crewpool::WorkerSnapshot;
using crewpool::operator co_await;

namespace this_task {
using crewpool::this_task::scheduled_for;
}
}  // namespace crewpool

// The compiler looks these up in a file that has a coroutine.
export namespace std {
using std::coroutine_handle;
using std::coroutine_traits;
}  // namespace std

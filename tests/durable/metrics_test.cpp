#include <crewpool/durable/prometheus.hpp>

#include <prometheus/text_serializer.h>

#include "fixture.hpp"

namespace crewpool::test {
namespace {

using Metrics = InVirtualTime;

TEST_F(Metrics, AScrapeHasTheAgeOfTheOldestDueJob) {
  Jobs jobs(store, pool);
  const JobsCollector collector(jobs);
  const auto scrape = [&] { return prometheus::TextSerializer().Serialize(collector.Collect()); };
  jobs.enqueue_all({{"a\"b"}, {.name = "a\"b", .due = 1h}}).back().get();
  clock.advance(90s);
  EXPECT_TRUE(contains(scrape(), R"(crewpool_jobs_oldest_due_age_seconds{name="a\"b"} 90)"));
  EXPECT_TRUE(contains(scrape(), R"(crewpool_jobs_stored{name="a\"b",state="scheduled"} 1)"));
  EXPECT_TRUE(contains(scrape(), "crewpool_jobs_enqueued_total 2"));

  Session(folder + "/virtual.db").run("DROP TABLE crewpool_jobs");
  EXPECT_TRUE(contains(scrape(), "crewpool_jobs_store_up 0"));
}

}  // namespace
}  // namespace crewpool::test

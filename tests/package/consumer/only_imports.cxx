// A coroutine in a file that includes nothing.
import crewpool;

crewpool::Future<int> answer(crewpool::ThreadPool& pool) {
  co_await crewpool::resume_on(pool);
  crewpool::Semaphore semaphore(1);
  const auto permit = co_await semaphore.acquire();
  int left = 0;
  int right = 0;
  crewpool::parallel_invoke(pool, [&] { left = 20; }, [&] { right = 1; });
  co_return co_await pool.submit([&] { return left + right; }).then(pool, [](int n) {
    return 2 * n;
  });
}

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.IntConsumer;

/** Puts producers and workers in place before the clock starts, as in harness/threads.hpp. */
final class Threads {
  static final int DEFAULT_WORKERS = 2;

  static Measure.Stopwatch runProducers(int producers, IntConsumer produce)
      throws InterruptedException {
    Semaphore start = new Semaphore(0);
    List<Thread> others = new ArrayList<>();
    for (int i = 1; i < producers; i++) {
      int index = i;
      Runnable producer =
          () -> {
            start.acquireUninterruptibly();
            produce.accept(index);
          };
      others.add(Thread.ofPlatform().start(producer));
    }
    var stopwatch = new Measure.Stopwatch();
    start.release(others.size());
    produce.accept(0);
    for (Thread other : others) other.join();
    return stopwatch;
  }

  /** Keeps that many workers blocked until it is closed. */
  static final class HeldWorkers implements AutoCloseable {
    private final Semaphore released = new Semaphore(0);
    private final int workers;

    HeldWorkers(Executor pool, int workers) {
      this.workers = workers;
      Semaphore arrived = new Semaphore(0);
      for (int i = 0; i < workers; i++) {
        pool.execute(
            () -> {
              arrived.release();
              released.acquireUninterruptibly();
            });
      }
      arrived.acquireUninterruptibly(workers);
    }

    @Override
    public void close() {
      released.release(workers);
    }
  }
}

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.function.LongPredicate;

/** The rows of workloads/flow.hpp. Virtual threads stand for coroutines. */
final class FlowWorkloads {
  private static final int CONTENDING_THREADS = 4;
  private static final int CHANNEL_CAPACITY = 64;

  /** A boxed item for each number, so that no row pays for boxing. */
  private static final Long[] ITEMS = new Long[10_000];

  private final boolean fair;
  private final Semaphore semaphore;
  private final BlockingQueue<Long> channel;
  private long turns;

  private interface Runner {
    void run(int threads, IntConsumer body) throws InterruptedException;
  }

  FlowWorkloads(boolean fair) {
    System.setProperty("jdk.virtualThreadScheduler.parallelism", "" + Threads.DEFAULT_WORKERS);
    for (int i = 0; i < ITEMS.length; i++) ITEMS[i] = (long) i;
    this.fair = fair;
    semaphore = new Semaphore(1, fair);
    channel = new ArrayBlockingQueue<>(CHANNEL_CAPACITY, fair);
  }

  Map<String, Measure.Sample> rows() {
    return Map.of(
        "semaphore-try", () -> alone(_ -> semaphore.tryAcquire() && release()),
        "semaphore-alone", () -> alone(_ -> acquire() && release()),
        "semaphore-threads", this::semaphoreThreads,
        "semaphore-coroutines", this::semaphoreCoroutines,
        "channel-try", () -> alone(_ -> channel.offer(ITEMS[1]) && channel.poll() == 1),
        "channel-alone", () -> alone(_ -> send(1) && receive() == 1),
        "channel-threads", () -> passing(CONTENDING_THREADS / 2, Threads::runProducers),
        "channel-coroutines", () -> passing(4, FlowWorkloads::runVirtual),
        "limited-alone", () -> limited(1, Threads.DEFAULT_WORKERS, 100),
        "limited-threads", () -> limited(CONTENDING_THREADS, 4, 2));
  }

  private boolean acquire() {
    semaphore.acquireUninterruptibly();
    return true;
  }

  private boolean release() {
    semaphore.release();
    return true;
  }

  private boolean send(int item) {
    try {
      channel.put(ITEMS[item]);
      return true;
    } catch (InterruptedException interrupt) {
      throw new IllegalStateException(interrupt);
    }
  }

  private long receive() {
    try {
      return channel.take();
    } catch (InterruptedException interrupt) {
      throw new IllegalStateException(interrupt);
    }
  }

  private static void runVirtual(int threads, IntConsumer body) throws InterruptedException {
    List<Thread> started = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      int index = i;
      started.add(Thread.startVirtualThread(() -> body.accept(index)));
    }
    for (Thread thread : started) thread.join();
  }

  private static Map<String, Double> alone(LongPredicate operation) throws Exception {
    final int operations = 100_000;
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          for (int i = 0; i < operations; i++) {
            Measure.require(operation.test(i), "an operation failed");
          }
          return Map.of("time", stopwatch.wallPer(operations));
        });
  }

  private Map<String, Double> semaphoreThreads() throws Exception {
    final int betweenLooks = 64;
    return Measure.medianOf(
        () -> {
          turns = 0;
          var total = new AtomicLong();
          long end = System.nanoTime() + 30 * Measure.MILLISECOND;
          IntConsumer contender =
              _ -> {
                long done = 0;
                for (; System.nanoTime() < end || done == 0; done += betweenLooks) {
                  for (int i = 0; i < betweenLooks; i++) {
                    acquire();
                    ++turns;
                    release();
                  }
                }
                total.addAndGet(done);
              };
          var stopwatch = Threads.runProducers(CONTENDING_THREADS, contender);
          Measure.require(turns == total.get(), "two threads held one permit");
          return Map.of("time", stopwatch.wallPer((int) turns));
        });
  }

  private Map<String, Double> semaphoreCoroutines() throws Exception {
    final int threads = 100;
    final int times = 200;
    IntConsumer taker =
        _ -> {
          for (int i = 0; i < times; i++) {
            acquire();
            long before = turns;
            Thread.yield();
            turns = before + 1;
            release();
          }
        };
    return Measure.medianOf(
        () -> {
          turns = 0;
          var stopwatch = new Measure.Stopwatch();
          runVirtual(threads, taker);
          Measure.require(turns == threads * times, "two threads held one permit");
          return Map.of("time", stopwatch.wallPer(threads * times));
        });
  }

  private Map<String, Double> passing(int pairs, Runner runner) throws Exception {
    final int items = ITEMS.length;
    return Measure.medianOf(
        () -> {
          var total = new AtomicLong();
          var stopwatch = new Measure.Stopwatch();
          runner.run(
              2 * pairs,
              thread -> {
                long sum = 0;
                for (int i = 0; i < items; i++) {
                  if (thread < pairs) send(i);
                  else sum += receive();
                }
                total.addAndGet(sum);
              });
          Measure.require(total.get() == pairs * items * (items - 1L) / 2, "an item was lost");
          return Map.of("time", stopwatch.wallPer(pairs * items));
        });
  }

  /** The JDK has no such executor, so the submitter takes a permit, which its task gives back. */
  private Map<String, Double> limited(int producers, int workers, int limit) throws Exception {
    final int tasks = 40_000;
    var places = new Semaphore(limit, fair);
    try (var pool = new ForkJoinPool(workers)) {
      Runnable task =
          () -> {
            Tally.add(1);
            places.release();
          };
      IntConsumer producer =
          _ -> {
            for (int i = 0; i < tasks / producers; i++) {
              places.acquireUninterruptibly();
              pool.execute(task);
            }
          };
      return Measure.medianOf(
          () -> {
            var stopwatch = Threads.runProducers(producers, producer);
            Tally.await(tasks);
            return Map.of("time", stopwatch.wallPer(tasks));
          });
    }
  }
}

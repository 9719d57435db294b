import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** Counts finished tasks without disturbing them, as in harness/tally.hpp. */
final class Tally {
  /** Each count sits in the middle of an array, which keeps other data off its cache lines. */
  private static final int MIDDLE = 16;

  private static final long SHORTEST_NAP = 10 * Measure.MICROSECOND;
  private static final Queue<AtomicLongArray> COUNTERS = new ConcurrentLinkedQueue<>();
  private static final ThreadLocal<AtomicLongArray> MINE =
      ThreadLocal.withInitial(Tally::newCounter);

  private static long awaited = 0;

  static void add(long tasks) {
    AtomicLongArray mine = MINE.get();
    mine.setRelease(MIDDLE, mine.getPlain(MIDDLE) + tasks);
  }

  static void await(long tasks) {
    awaited += tasks;
    long start = System.nanoTime();
    long atStart = total();
    for (long done = atStart; done != awaited; done = total()) {
      Measure.require(done < awaited, "a task ran twice, or after it was cancelled");
      double rest = (double) (awaited - done) / (done - atStart + 1);
      long nap = (long) ((System.nanoTime() - start) * Math.min(rest, 1) / 2);
      LockSupport.parkNanos(Math.max(SHORTEST_NAP, nap));
    }
  }

  private static AtomicLongArray newCounter() {
    AtomicLongArray counter = new AtomicLongArray(2 * MIDDLE);
    COUNTERS.add(counter);
    return counter;
  }

  private static long total() {
    long sum = 0;
    for (AtomicLongArray counter : COUNTERS) sum += counter.getAcquire(MIDDLE);
    return sum;
  }
}

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;

/** The tasks that workloads hand to a pool, as in harness/tasks.hpp. */
final class Tasks {
  /** Captures 32 bytes. */
  record Tiny(long first, long second, long third, long count) implements Runnable {
    Tiny() {
      this(0, 0, 0, 1);
    }

    @Override
    public void run() {
      Tally.add(count);
    }
  }

  record Captures8(long count) implements Runnable {
    @Override
    public void run() {
      Tally.add(count);
    }
  }

  static class Captures48 implements Runnable {
    long a, b, c, d, e;
    long count = 1;

    @Override
    public void run() {
      Tally.add(count);
    }
  }

  /** Fields, since an array would cost a second allocation. */
  static final class Captures256 extends Captures48 {
    long f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12;
    long g0, g1, g2, g3, g4, g5, g6, g7, g8, g9, g10, g11, g12;
  }

  /** Higher levels start first. Ties are left unordered, which is the cheapest for a heap. */
  interface Ranked extends Runnable, Comparable<Ranked> {
    int level();

    @Override
    default int compareTo(Ranked other) {
      return Integer.compare(other.level(), level());
    }
  }

  record RankedTiny(int level, long first, long second, long third, long count) implements Ranked {
    RankedTiny(int level) {
      this(level, 0, 0, 0, 1);
    }

    @Override
    public void run() {
      Tally.add(count);
    }
  }

  record Noted(int level, List<Integer> order) implements Ranked {
    @Override
    public void run() {
      order.add(level);
    }
  }

  record Busy(int steps) implements Runnable {
    private static final int MIDDLE = 16;
    private static final ThreadLocal<long[]> CARRIED =
        ThreadLocal.withInitial(() -> new long[2 * MIDDLE]);

    static Busy lasting(long nanoseconds) {
      final int steps = 50_000;
      double[] trials = new double[31];
      Arrays.setAll(
          trials,
          _ -> {
            var stopwatch = new Measure.Stopwatch();
            compute(steps);
            return stopwatch.wallPer(steps);
          });
      return new Busy((int) (nanoseconds / Measure.quantile(trials, 0.5)));
    }

    private static void compute(int steps) {
      long[] carried = CARRIED.get();
      long state = carried[MIDDLE] | 1;
      for (int step = 0; step < steps; step++) state = (state ^ (state >>> 7)) * 0x2545F491;
      carried[MIDDLE] = state;
    }

    @Override
    public void run() {
      compute(steps);
      Tally.add(1);
    }
  }

  record Sleeping() implements Runnable {
    @Override
    public void run() {
      Measure.sleepUntil(System.nanoTime() + Measure.MILLISECOND);
      Tally.add(1);
    }
  }

  record Tree(Executor pool, int levels) implements Runnable {
    @Override
    public void run() {
      if (levels > 1) {
        pool.execute(new Tree(pool, levels - 1));
        pool.execute(new Tree(pool, levels - 1));
      }
      Tally.add(1);
    }
  }
}

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;

/** The rows of workloads/timers.hpp. */
record TimerWorkloads(IntFunction<ScheduledExecutorService> newTimers) {
  private static final int TIMER_COUNT = 500_000;

  Map<String, Measure.Sample> rows() {
    return Map.of(
        "timeouts", () -> timeouts(1),
        "firing", this::firing,
        "lateness", this::lateness,
        "timer-size", this::timerSize,
        "timer-threads-4", () -> timeouts(4),
        "timer-resets-4", () -> resets(4),
        "periodic", () -> Measure.medianOf(this::periodic));
  }

  private ScheduledExecutorService started() {
    var timers = newTimers.apply(Threads.DEFAULT_WORKERS);
    catchUp(timers);
    return timers;
  }

  private static long timeoutDelay(int index) {
    return Measure.scatter(index, 10 * Measure.SECOND, 60 * Measure.SECOND);
  }

  private static Future<?> set(ScheduledExecutorService timers, long delay) {
    return timers.schedule(new Tasks.Captures8(1), delay, NANOSECONDS);
  }

  private static Future<?>[] setTimeouts(ScheduledExecutorService timers, int count) {
    Future<?>[] slots = new Future<?>[count];
    for (int i = 0; i < count; i++) slots[i] = set(timers, timeoutDelay(i));
    return slots;
  }

  /** The JDK cannot move a timer, so each is cancelled and set anew. */
  private static void resetAll(
      ScheduledExecutorService timers, Future<?>[] slots, IntToLongFunction delay) {
    for (int i = 0; i < slots.length; i++) {
      Measure.require(slots[i].cancel(false), "a pending timer was not reset");
      slots[i] = set(timers, delay.applyAsLong(i));
    }
  }

  private static void cancelAll(Future<?>[] slots) {
    for (var slot : slots) Measure.require(slot.cancel(false), "a pending timer was not cancelled");
  }

  /** Waits on a future of its own, so that the caller cannot help to run the timer. */
  private static double latenessOf(ScheduledExecutorService timers, long delay) {
    var ran = new CompletableFuture<Long>();
    long due = System.nanoTime() + delay;
    timers.schedule(() -> ran.complete(System.nanoTime()), delay, NANOSECONDS);
    return ran.join() - due;
  }

  private static void catchUp(ScheduledExecutorService timers) {
    latenessOf(timers, Measure.MICROSECOND);
  }

  private Map<String, Double> timeouts(int producers) throws Exception {
    var timers = started();
    return Measure.medianOf(
        () -> {
          var stopwatch =
              Threads.runProducers(
                  producers, _ -> cancelAll(setTimeouts(timers, TIMER_COUNT / producers)));
          catchUp(timers);
          return Map.of("time", stopwatch.wallPer(TIMER_COUNT));
        });
  }

  private Map<String, Double> resets(int producers) throws Exception {
    final int pending = 100_000;
    final int share = pending / producers;
    final int passes = 4;
    var timers = started();
    Future<?>[][] shares = new Future<?>[producers][];
    return Measure.medianOf(
        () -> {
          var stopwatch =
              Threads.runProducers(
                  producers,
                  producer -> {
                    shares[producer] = setTimeouts(timers, share);
                    for (int pass = 1; pass <= passes; pass++) {
                      int first = pass * share;
                      resetAll(timers, shares[producer], i -> timeoutDelay(first + i));
                    }
                  });
          catchUp(timers);
          double time = stopwatch.wallPer(pending * (1 + passes));
          for (var slots : shares) resetAll(timers, slots, _ -> 0);
          Tally.await(pending);
          return Map.of("time", time);
        });
  }

  private Map<String, Double> firing() throws Exception {
    var timers = started();
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          for (int i = 0; i < TIMER_COUNT; i++) {
            set(timers, Measure.scatter(i, 0, 200 * Measure.MILLISECOND));
          }
          Tally.await(TIMER_COUNT);
          return Map.of("cpu", stopwatch.cpuPer(TIMER_COUNT));
        });
  }

  private Map<String, Double> lateness() {
    var timers = started();
    for (int i = 0; i < 10_000; i++) catchUp(timers); // Gets the path compiled.
    double[] late = new double[1_000];
    var stopwatch = new Measure.Stopwatch();
    Arrays.setAll(
        late,
        i -> latenessOf(timers, Measure.scatter(i, Measure.MILLISECOND, 2 * Measure.MILLISECOND)));
    return Map.of(
        "cpu", stopwatch.cpuPer(late.length),
        "median", Measure.quantile(late, 0.5),
        "p99", Measure.quantile(late, 0.99),
        "early", (double) Arrays.stream(late).filter(by -> by < 0).count());
  }

  private Map<String, Double> timerSize() throws Exception {
    var timers = started();
    double start = Measure.residentBytes();
    Future<?>[] slots = setTimeouts(timers, TIMER_COUNT);
    catchUp(timers);
    double bytes = Measure.residentBytes() - start;
    cancelAll(slots);
    return Map.of("pending", bytes / TIMER_COUNT);
  }

  private static final class PeriodicJob implements Runnable {
    static final int COUNTED_RUNS = 4;
    private int runs = 0;

    @Override
    public void run() {
      if (++runs <= COUNTED_RUNS) Tally.add(1);
    }
  }

  private Map<String, Double> periodic() {
    final int jobs = 100_000;
    final int runs = jobs * PeriodicJob.COUNTED_RUNS;
    final long period = 250 * Measure.MILLISECOND;
    try (var timers = started()) {
      var stopwatch = new Measure.Stopwatch();
      for (int i = 0; i < jobs; i++) {
        long initial = Measure.scatter(i, 0, period);
        timers.scheduleAtFixedRate(new PeriodicJob(), initial, period, NANOSECONDS);
      }
      Tally.await(runs);
      return Map.of("cpu", stopwatch.cpuPer(runs));
    }
  }
}

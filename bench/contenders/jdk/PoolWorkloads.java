import static java.util.Map.entry;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;

/** The rows of workloads/pool.hpp, pool_features.hpp and composition.hpp that Java can express. */
record PoolWorkloads(IntFunction<ExecutorService> newPool) {
  private static final int FLOOD_SIZE = 400_000;
  private static final int STEADY_SAMPLES = 5;
  private static final int PRIORITY_LEVELS = 3;
  private static final int WORKERS = Threads.DEFAULT_WORKERS;

  Map<String, Measure.Sample> rows() {
    return Map.ofEntries(
        entry("post-1x2", () -> post(1, 2, FLOOD_SIZE, Tasks.Tiny::new)),
        entry("post-4x2", () -> post(4, 2, FLOOD_SIZE, Tasks.Tiny::new)),
        entry("post-1x16", () -> post(1, 16, FLOOD_SIZE, Tasks.Tiny::new)),
        entry("futures", () -> futures(1_000, 20)),
        entry("round-trip", () -> futures(1, 1_000)),
        entry("work-1us", () -> realWork(Measure.MICROSECOND)),
        entry("work-10us", () -> realWork(10 * Measure.MICROSECOND)),
        entry("work-100us", () -> realWork(100 * Measure.MICROSECOND)),
        entry("trickle", this::trickle),
        entry("backlog", this::backlog),
        entry("continuations", this::continuations),
        entry("capture-8", () -> post(1, 2, FLOOD_SIZE, () -> new Tasks.Captures8(1))),
        entry("capture-48", () -> post(1, 2, FLOOD_SIZE, Tasks.Captures48::new)),
        entry("capture-256", () -> post(1, 2, FLOOD_SIZE, Tasks.Captures256::new)),
        entry("spawn-tree", this::spawnTree),
        entry("producers-16", () -> post(16, 2, FLOOD_SIZE, Tasks.Tiny::new)),
        entry("sleepers-200", this::sleepers),
        entry("load-50", () -> queueWait(0.5)),
        entry("load-90", () -> queueWait(0.9)),
        entry("cancel", this::submitThenCancel),
        entry("lifecycle", () -> Measure.medianOf(this::lifecycle)));
  }

  Map<String, Measure.Sample> smallQueueRow() {
    return Map.of("queue-16", () -> post(1, 2, 50_000, Tasks.Tiny::new));
  }

  Map<String, Measure.Sample> handOffRow() {
    return Map.of("hand-off", () -> post(1, 2, 10_000, Tasks.Tiny::new));
  }

  Map<String, Measure.Sample> threadsFirstRow() {
    Measure.Sample sample =
        () -> {
          try (var pool = newPool.apply(16)) {
            return Map.of("time", flood(pool, Tasks.Tiny::new, FLOOD_SIZE, 1));
          }
        };
    return Map.of("threads-first", () -> Measure.medianOf(sample));
  }

  Map<String, Measure.Sample> prioritiesRow() {
    return Map.of("priorities", this::priorities);
  }

  private ExecutorService staffed(int workers) {
    var pool = newPool.apply(workers);
    new Threads.HeldWorkers(pool, workers).close();
    return pool;
  }

  private static double flood(
      ExecutorService pool, Supplier<Runnable> newTask, int tasks, int producers)
      throws InterruptedException {
    var stopwatch =
        Threads.runProducers(
            producers,
            _ -> {
              for (int left = tasks / producers; left > 0; left--) pool.execute(newTask.get());
            });
    Tally.await(tasks);
    return stopwatch.wallPer(tasks);
  }

  private Map<String, Double> post(
      int producers, int workers, int tasks, Supplier<Runnable> newTask) throws Exception {
    var pool = staffed(workers);
    return Measure.medianOf(() -> Map.of("time", flood(pool, newTask, tasks, producers)));
  }

  private Map<String, Double> futures(int batch, int batches) throws Exception {
    var pool = staffed(WORKERS);
    List<Future<Integer>> results = new ArrayList<>();
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          for (int round = 0; round < batches; round++) {
            for (int i = 0; i < batch; i++) {
              int value = i;
              results.add(pool.submit(() -> value));
            }
            for (int i = 0; i < batch; i++) {
              Measure.require(results.get(i).get() == i, "a future gave the wrong result");
            }
            results.clear();
          }
          int tasks = batch * batches;
          return Map.of("time", stopwatch.wallPer(tasks), "cpu", stopwatch.cpuPer(tasks));
        });
  }

  private Map<String, Double> realWork(long length) throws Exception {
    var pool = staffed(WORKERS);
    int tasks = (int) (80 * Measure.MILLISECOND / length);
    return Measure.medianOf(
        () -> {
          var task = Tasks.Busy.lasting(length);
          double time = flood(pool, () -> task, tasks, 1);
          return Map.of("time", time, "efficiency", 100.0 * length / WORKERS / time);
        },
        STEADY_SAMPLES);
  }

  private static double[] pacedWaits(
      ExecutorService pool, Runnable task, int tasks, IntToLongFunction gap) {
    double[] waits = new double[tasks];
    long arrival = System.nanoTime();
    for (int i = 0; i < tasks; i++) {
      arrival += gap.applyAsLong(i);
      Measure.sleepUntil(arrival);
      int index = i;
      long submitted = System.nanoTime();
      pool.execute(
          () -> {
            waits[index] = System.nanoTime() - submitted;
            task.run();
          });
    }
    Tally.await(tasks);
    return waits;
  }

  /** Paced tasks are too few to get their own code compiled, so many quick ones go first. */
  private ExecutorService warmedForPacing(Runnable task) {
    var pool = staffed(WORKERS);
    for (int i = 0; i < 200; i++) pacedWaits(pool, task, 100, _ -> 10 * Measure.MICROSECOND);
    return pool;
  }

  private Map<String, Double> trickle() throws Exception {
    final int tasks = 100;
    var task = new Tasks.Tiny();
    var pool = warmedForPacing(task);
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          double[] waits = pacedWaits(pool, task, tasks, _ -> Measure.MILLISECOND);
          return Map.of("cpu", stopwatch.cpuPer(tasks), "wake", Measure.quantile(waits, 0.5));
        });
  }

  private Map<String, Double> queueWait(double load) throws Exception {
    final long length = 200 * Measure.MICROSECOND;
    double meanGap = length / (WORKERS * load);
    IntToLongFunction gap = i -> (long) (meanGap * -Math.log1p(-Measure.scatter(i)));
    var pool = warmedForPacing(new Tasks.Busy(1_000));
    return Measure.medianOf(
        () -> {
          double[] waits = pacedWaits(pool, Tasks.Busy.lasting(length), 1_000, gap);
          return Map.of("p99", Measure.quantile(waits, 0.99));
        },
        STEADY_SAMPLES);
  }

  private Map<String, Double> sleepers() throws Exception {
    final int tasks = 10_000;
    var pool = staffed(200);
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          double time = flood(pool, Tasks.Sleeping::new, tasks, 1);
          return Map.of("time", time, "cpu", stopwatch.cpuPer(tasks));
        },
        STEADY_SAMPLES);
  }

  private void requirePriorityOrder() {
    final int tasks = 30 * PRIORITY_LEVELS;
    List<Integer> order = new ArrayList<>();
    try (var pool = newPool.apply(1);
        var _ = new Threads.HeldWorkers(pool, 1)) {
      for (int i = 0; i < tasks; i++) pool.execute(new Tasks.Noted(i % PRIORITY_LEVELS, order));
    }
    Measure.require(order.size() == tasks, "a task was lost");
    Measure.require(
        order.reversed().equals(order.stream().sorted().toList()),
        "a task overtook one of higher priority");
  }

  private Map<String, Double> priorities() throws Exception {
    requirePriorityOrder();
    var pool = staffed(WORKERS);
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          for (int i = 0; i < FLOOD_SIZE; i++) {
            pool.execute(new Tasks.RankedTiny((int) (Measure.scatter(i) * PRIORITY_LEVELS)));
          }
          Tally.await(FLOOD_SIZE);
          return Map.of("time", stopwatch.wallPer(FLOOD_SIZE));
        });
  }

  private Map<String, Double> backlog() throws Exception {
    final int tasks = 1_000_000;
    var pool = staffed(WORKERS);
    double start = Measure.residentBytes();
    double queued;
    try (var _ = new Threads.HeldWorkers(pool, WORKERS)) {
      for (int i = 0; i < tasks; i++) pool.execute(new Tasks.Tiny());
      queued = Measure.residentBytes() - start;
    }
    Tally.await(tasks);
    Thread.sleep(50);
    double drained = Math.max(0, Measure.residentBytes() - start);
    return Map.of("queued", queued / tasks, "drained", drained / tasks);
  }

  private Map<String, Double> continuations() throws Exception {
    final int chains = 20;
    final int steps = 1_000;
    var pool = staffed(WORKERS);
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          for (int chain = 0; chain < chains; chain++) {
            var last = CompletableFuture.supplyAsync(() -> 1, pool);
            for (int step = 1; step < steps; step++) last = last.thenApplyAsync(n -> n + 1, pool);
            Measure.require(last.get() == steps, "a chain skipped a step");
          }
          return Map.of("time", stopwatch.wallPer(chains * steps));
        });
  }

  private Map<String, Double> spawnTree() throws Exception {
    final int levels = 18;
    final int tasks = (1 << levels) - 1;
    var pool = staffed(WORKERS);
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          pool.execute(new Tasks.Tree(pool, levels));
          Tally.await(tasks);
          return Map.of("time", stopwatch.wallPer(tasks));
        });
  }

  private Map<String, Double> submitThenCancel() throws Exception {
    final int tasks = 50_000;
    var pool = staffed(WORKERS);
    List<Future<?>> results = new ArrayList<>();
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          try (var _ = new Threads.HeldWorkers(pool, WORKERS)) {
            for (int i = 0; i < tasks; i++) results.add(pool.submit(new Tasks.Tiny()));
            for (var result : results) {
              Measure.require(result.cancel(false), "a queued task was not cancelled");
            }
            results.clear();
          }
          pool.submit(() -> {}).get();
          return Map.of("time", stopwatch.wallPer(tasks));
        });
  }

  private Map<String, Double> lifecycle() throws Exception {
    var stopwatch = new Measure.Stopwatch();
    try (var pool = newPool.apply(WORKERS)) {
      for (int i = 0; i < WORKERS; i++) pool.execute(() -> {});
      Measure.require(pool.submit(() -> true).get(), "a future gave the wrong result");
    }
    return Map.of("time", stopwatch.wallPer(1));
  }
}

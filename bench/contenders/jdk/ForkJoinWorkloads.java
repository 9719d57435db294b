import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.RecursiveTask;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The main rows of workloads/fork_join.hpp, as recursive tasks and parallel streams. */
@SuppressWarnings("serial")
final class ForkJoinWorkloads {
  private final ForkJoinPool pool = new ForkJoinPool(2);

  Map<String, Measure.Sample> rows() {
    return Map.of(
        "fib", () -> timeOf(() -> pool.invoke(new Fib(28)) == 317_811),
        "queens", () -> timeOf(() -> pool.invoke(new Queens(0, 0, 0)) == 2_680),
        "quicksort", this::quicksort,
        "short-loops", this::shortLoops,
        "parallel-for", this::increments);
  }

  private static Map<String, Double> timeOf(Callable<Boolean> run) throws Exception {
    return Measure.medianOf(
        () -> {
          var stopwatch = new Measure.Stopwatch();
          Measure.require(run.call(), "a computation gave the wrong result");
          return Map.of("time", stopwatch.wallPer(1));
        });
  }

  private static final class Fib extends RecursiveTask<Integer> {
    private final int n;

    Fib(int n) {
      this.n = n;
    }

    @Override
    protected Integer compute() {
      if (n < 2) return n;
      var second = new Fib(n - 2).fork();
      return new Fib(n - 1).compute() + second.join();
    }
  }

  private static final class Queens extends RecursiveTask<Integer> {
    private static final int ROW = (1 << 11) - 1;
    private final int columns;
    private final int left;
    private final int right;

    Queens(int columns, int left, int right) {
      this.columns = columns;
      this.left = left;
      this.right = right;
    }

    @Override
    protected Integer compute() {
      if (columns == ROW) return 1;
      int free = ROW & ~(columns | left | right);
      var children = new Queens[Integer.bitCount(free)];
      for (int i = 0; free != 0; free &= free - 1) {
        int queen = free & -free;
        children[i++] = new Queens(columns | queen, (left | queen) << 1, (right | queen) >> 1);
      }
      invokeAll(children);
      int solutions = 0;
      for (Queens child : children) solutions += child.join();
      return solutions;
    }
  }

  private static final class Quicksort extends RecursiveAction {
    private final int[] values;
    private final int first;
    private final int last;

    Quicksort(int[] values, int first, int last) {
      this.values = values;
      this.first = first;
      this.last = last;
    }

    @Override
    protected void compute() {
      if (last - first <= 64) {
        Arrays.sort(values, first, last);
        return;
      }
      swap(first + (last - first) / 2, last - 1);
      int pivot = values[last - 1];
      int low = first;
      for (int high = last - 2; ; swap(low++, high--)) {
        while (low <= high && values[low] < pivot) ++low;
        while (low <= high && values[high] >= pivot) --high;
        if (low > high) break;
      }
      swap(low, last - 1);
      invokeAll(new Quicksort(values, first, low), new Quicksort(values, low + 1, last));
    }

    private void swap(int a, int b) {
      int held = values[a];
      values[a] = values[b];
      values[b] = held;
    }
  }

  private Map<String, Double> quicksort() throws Exception {
    int[] values = new int[1_000_000];
    Measure.Sample sample =
        () -> {
          Arrays.setAll(values, i -> (int) (Measure.scatter(i) * 0x1p31));
          var stopwatch = new Measure.Stopwatch();
          pool.invoke(new Quicksort(values, 0, values.length));
          double time = stopwatch.wallPer(1);
          Measure.require(
              IntStream.range(1, values.length).allMatch(i -> values[i - 1] <= values[i]),
              "a sort left its values out of order");
          return Map.of("time", time);
        };
    return Measure.medianOf(sample, 5);
  }

  /** A parallel stream runs on the pool of the task that starts it. */
  private void parallelFor(int count, IntConsumer body) {
    pool.submit(() -> IntStream.range(0, count).parallel().forEach(body)).join();
  }

  private Map<String, Double> shortLoops() throws Exception {
    final int loops = 2_000;
    float[] x = new float[20_000];
    float[] y = new float[x.length];
    Arrays.fill(x, 1);
    return Measure.medianOf(
        () -> {
          Arrays.fill(y, 0);
          var stopwatch = new Measure.Stopwatch();
          for (int loop = 0; loop < loops; ++loop) parallelFor(x.length, i -> y[i] += 2 * x[i]);
          var figures = Map.of("time", stopwatch.wallPer(loops), "cpu", stopwatch.cpuPer(loops));
          for (float sum : y) Measure.require(sum == 2 * loops, "a loop gave the wrong sums");
          return figures;
        });
  }

  private Map<String, Double> increments() throws Exception {
    int[] counts = new int[1_000_000];
    return Measure.medianOf(
        () -> {
          int passes = counts[0] + 1;
          var stopwatch = new Measure.Stopwatch();
          parallelFor(counts.length, i -> ++counts[i]);
          double time = stopwatch.wallPer(1);
          for (int seen : counts) {
            Measure.require(seen == passes, "a loop missed or repeated an index");
          }
          return Map.of("time", time, "cpu", stopwatch.cpuPer(1));
        });
  }
}

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;

/** Clocks, memory and statistics, as in harness/measure.hpp and harness/scatter.hpp. */
final class Measure {
  static final long MICROSECOND = 1_000;
  static final long MILLISECOND = 1_000_000;
  static final long SECOND = 1_000_000_000;

  /** Long enough for the optimising compiler to have finished with the hot paths. */
  private static final long WARM_UP_TIME = 500 * MILLISECOND;

  static long samplingTime = 150 * MILLISECOND;

  interface Sample {
    Map<String, Double> take() throws Exception;
  }

  static final class Stopwatch {
    private final long cpuStart = ProcessCpu.now();
    private final long wallStart = System.nanoTime();

    double wallPer(int operations) {
      return (double) (System.nanoTime() - wallStart) / operations;
    }

    double cpuPer(int operations) {
      return (double) (ProcessCpu.now() - cpuStart) / operations;
    }
  }

  /** The JDK's own figure moves in 10 ms ticks, so this asks the C library. */
  private static final class ProcessCpu {
    private static final int CLOCK_PROCESS_CPUTIME_ID = 2;
    private static final MemorySegment TIMESPEC = Arena.global().allocate(ValueLayout.JAVA_LONG, 2);

    @SuppressWarnings("restricted")
    private static final MethodHandle CLOCK_GETTIME =
        Linker.nativeLinker()
            .downcallHandle(
                Linker.nativeLinker().defaultLookup().findOrThrow("clock_gettime"),
                FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT, ValueLayout.ADDRESS));

    static long now() {
      try {
        CLOCK_GETTIME.invokeExact(CLOCK_PROCESS_CPUTIME_ID, TIMESPEC);
      } catch (Throwable error) {
        throw new IllegalStateException(error);
      }
      return TIMESPEC.getAtIndex(ValueLayout.JAVA_LONG, 0) * SECOND
          + TIMESPEC.getAtIndex(ValueLayout.JAVA_LONG, 1);
    }
  }

  static double residentBytes() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmRSS:")) return 1024.0 * Long.parseLong(line.split("\\s+")[1]);
    }
    throw new IOException("/proc/self/status has no VmRSS");
  }

  static double quantile(double[] values, double fraction) {
    double[] sorted = Arrays.stream(values).sorted().toArray();
    double rank = fraction * (sorted.length - 1);
    double below = sorted[(int) Math.floor(rank)];
    double above = sorted[(int) Math.ceil(rank)];
    return below + (above - below) * (rank - Math.floor(rank));
  }

  static Map<String, Double> medianOf(Sample sample) throws Exception {
    return medianOf(sample, 1);
  }

  static Map<String, Double> medianOf(Sample sample, int fewest) throws Exception {
    repeatFor(WARM_UP_TIME, 1, sample);
    List<Map<String, Double>> samples = repeatFor(samplingTime, fewest, sample);
    Map<String, Double> medians = new TreeMap<>();
    for (String metric : samples.getFirst().keySet()) {
      double[] values = samples.stream().mapToDouble(figures -> figures.get(metric)).toArray();
      medians.put(metric, quantile(values, 0.5));
    }
    return medians;
  }

  private static List<Map<String, Double>> repeatFor(long time, int fewest, Sample sample)
      throws Exception {
    List<Map<String, Double>> samples = new ArrayList<>();
    long end = System.nanoTime() + time;
    do {
      samples.add(sample.take());
    } while (samples.size() < fewest || System.nanoTime() < end);
    return samples;
  }

  static double scatter(long index) {
    final long goldenRatio = 0x9E3779B97F4A7C15L;
    long bits = (index + 1) * goldenRatio;
    bits = (bits ^ (bits >>> 32)) * goldenRatio;
    return (bits >>> 11) * 0x1p-53;
  }

  static long scatter(long index, long low, long high) {
    return low + (long) ((high - low) * scatter(index));
  }

  static void sleepUntil(long deadline) {
    while (System.nanoTime() < deadline) LockSupport.parkNanos(deadline - System.nanoTime());
  }

  static void require(boolean holds, String complaint) {
    if (!holds) throw new IllegalStateException(complaint);
  }
}

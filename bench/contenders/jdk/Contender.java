import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The Java peers. After the peer's name comes the command line of contender.hpp. */
final class Contender {
  private static final long PATIENCE = 60 * Measure.SECOND;

  public static void main(String[] arguments) throws Exception {
    Map<String, Measure.Sample> rows = new TreeMap<>();
    rowSets(arguments[0]).forEach(rows::putAll);
    run(rows, arguments);
  }

  static void run(Map<String, Measure.Sample> rows, String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((_, error) -> fail(error.toString()));
    if (arguments.length == 1) {
      System.out.println("OpenJDK " + System.getProperty("java.version") + " " + arguments[0]);
      rows.keySet().forEach(System.out::println);
      return;
    }

    Measure.Sample row = rows.get(arguments[1]);
    Measure.require(row != null, "no such row; run without arguments for a list");
    if (arguments.length > 2) {
      Measure.samplingTime = (long) (Double.parseDouble(arguments[2]) * Measure.SECOND);
    }
    Thread.ofPlatform().daemon().start(Contender::giveUpInTime);
    Map<String, Double> figures = row.take();
    Tally.await(0);
    figures.forEach((metric, value) -> System.out.println(metric + " " + value));
    System.exit(0); // Idle workers would keep the process alive.
  }

  private static List<Map<String, Measure.Sample>> rowSets(String executor) {
    return switch (executor) {
      case "ForkJoinPool" ->
          List.of(
              new PoolWorkloads(ForkJoinPool::new).rows(),
              new TimerWorkloads(ForkJoinPool::new).rows(),
              new ForkJoinWorkloads().rows());
      case "ThreadPoolExecutor" ->
          List.of(
              new PoolWorkloads(Executors::newFixedThreadPool).rows(),
              // Below its core size, it starts a thread for each task.
              new PoolWorkloads(Executors::newFixedThreadPool).threadsFirstRow(),
              new PoolWorkloads(n -> blocking(n, new ArrayBlockingQueue<>(16))).smallQueueRow(),
              new PoolWorkloads(n -> blocking(n, new SynchronousQueue<>())).handOffRow(),
              new PoolWorkloads(n -> blocking(n, new PriorityBlockingQueue<>())).prioritiesRow());
      case "ScheduledThreadPoolExecutor" ->
          List.of(new TimerWorkloads(Contender::scheduled).rows());
      case "fair Semaphore and ArrayBlockingQueue" -> List.of(new FlowWorkloads(true).rows());
      case "unfair Semaphore and ArrayBlockingQueue" -> List.of(new FlowWorkloads(false).rows());
      default -> throw new IllegalArgumentException("no such executor: " + executor);
    };
  }

  /** The JDK has no policy that blocks, so the rejection handler waits for room. */
  private static ThreadPoolExecutor blocking(int workers, BlockingQueue<Runnable> queue) {
    return new ThreadPoolExecutor(
        workers,
        workers,
        0,
        TimeUnit.SECONDS,
        queue,
        (task, _) -> {
          try {
            queue.put(task);
          } catch (InterruptedException interrupt) {
            throw new RejectedExecutionException(interrupt);
          }
        });
  }

  /** Without this policy, cancelled timers pile up until they fall due. */
  private static ScheduledThreadPoolExecutor scheduled(int workers) {
    var timers = new ScheduledThreadPoolExecutor(workers);
    timers.setRemoveOnCancelPolicy(true);
    return timers;
  }

  private static void giveUpInTime() {
    Measure.sleepUntil(System.nanoTime() + PATIENCE + Measure.samplingTime);
    fail("the row did not finish");
  }

  private static void fail(String complaint) {
    System.err.println(complaint);
    System.exit(1);
  }
}

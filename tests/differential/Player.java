// Plays the commands of scenarios.txt on the JDK's executors. player.cpp is its twin.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

public final class Player {
  private record Run(Thread thread, CompletableFuture<Boolean> succeeds) {}

  private final Thread caller = Thread.currentThread();
  private final List<Thread> threads = new CopyOnWriteArrayList<>();
  private final ConcurrentSkipListMap<Integer, Run> running = new ConcurrentSkipListMap<>();
  private final List<Map.Entry<Integer, Future<?>>> futures = new ArrayList<>();
  private final List<Integer> onCaller = new ArrayList<>();
  private ThreadPoolExecutor pool;
  private volatile boolean makesThreads = true;
  private int tasks;
  private int turnedAway;

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    var player = new Player();
    for (String line; (line = input.readLine()) != null;) {
      String[] words = line.trim().split(" ");
      if (words[0].equals("pool") || words[0].equals("scheduler")) {
        if (player.pool != null) player.pool.shutdownNow();
        player = new Player();
      }
      System.out.println(player.answer(words));
    }
  }

  private String answer(String[] words) {
    Object result;
    try {
      result = act(words);
    } catch (RejectedExecutionException refusal) {
      result = "rejected";
    } catch (IllegalArgumentException refusal) {
      result = "invalid";
    }
    if (words[0].equals("pool")) return "result=" + result;
    await(this::atRest);
    String state = pool.isTerminated() ? "terminated" : pool.isShutdown() ? "shutdown" : "running";
    String answer = "result=" + result + " state=" + state + " running=" + listed(running.keySet())
        + " queued=" + pool.getQueue().size() + " on_caller=" + listed(onCaller);
    if (pool instanceof ScheduledThreadPoolExecutor) return answer;
    return answer + " threads=" + pool.getPoolSize() + " completed=" + pool.getCompletedTaskCount();
  }

  private Object act(String[] words) {
    int number = words.length > 1 ? Integer.parseInt(words[1]) : 0;
    switch (words[0]) {
      case "pool" -> makePool(number, Integer.parseInt(words[2]), Integer.parseInt(words[3]), words[4]);
      case "scheduler" -> pool = new ScheduledThreadPoolExecutor(number, this::makeThread);
      case "submit", "execute" -> submit(words[0].equals("submit"));
      case "schedule" -> keep(scheduler().schedule(task(), number, TimeUnit.HOURS));
      case "repeat" -> keep(scheduler().scheduleWithFixedDelay(task(), number, 1, TimeUnit.HOURS));
      case "finish", "fail" -> end(number, words[0].equals("finish"));
      case "cancel", "cancel_and_purge" -> {
        return cancel(number, !words[0].equals("cancel"));
      }
      case "resize" -> resize(number, Integer.parseInt(words[2]));
      case "prestart" -> {
        return pool.prestartAllCoreThreads();
      }
      case "keep_delayed" -> scheduler().setExecuteExistingDelayedTasksAfterShutdownPolicy(number > 0);
      case "keep_periodic" -> scheduler().setContinueExistingPeriodicTasksAfterShutdownPolicy(number > 0);
      case "shutdown" -> pool.shutdown();
      case "shutdown_now" -> {
        List<Runnable> unrun = pool.shutdownNow();
        await(pool::isTerminated);
        if (!(pool instanceof ScheduledThreadPoolExecutor)) unrun.forEach(Runnable::run);
        return unrun.size();
      }
      case "no_more_threads" -> makesThreads = false;
      case "threads_made" -> {
        return threads.size();
      }
      case "futures" -> {
        return listed(futures.stream().map(entry -> outcome(entry.getValue())).toList());
      }
      default -> throw new AssertionError("no such command: " + words[0]);
    }
    return "ok";
  }

  private void makePool(int core, int max, int capacity, String policyName) {
    RejectedExecutionHandler policy = Map.of(
        "reject", new ThreadPoolExecutor.AbortPolicy(),
        "caller_runs", new ThreadPoolExecutor.CallerRunsPolicy(),
        "discard", new ThreadPoolExecutor.DiscardPolicy(),
        "discard_oldest", new ThreadPoolExecutor.DiscardOldestPolicy()).get(policyName);
    BlockingQueue<Runnable> queue = capacity == 0
        ? new SynchronousQueue<>()
        :
        new LinkedBlockingQueue<>(capacity < 0 ? Integer.MAX_VALUE : capacity);
        pool = new ThreadPoolExecutor(
            core, max, 1, TimeUnit.HOURS, queue, this::makeThread, (task, full) -> {
              turnedAway = tasks;
              policy.rejectedExecution(task, full);
            });
    }

    private Thread makeThread(Runnable body) {
      if (!makesThreads) return null;
      var thread = new Thread(body);
      thread.setDaemon(true);
      thread.setUncaughtExceptionHandler((dying, error) -> {});
      threads.add(thread);
      return thread;
    }

    private ScheduledThreadPoolExecutor scheduler() { return (ScheduledThreadPoolExecutor) pool; }

    private Runnable task() {
      int id = ++tasks;
      return () -> {
        if (Thread.currentThread() == caller) {
          onCaller.add(id);
          return;
        }
        var run = new Run(Thread.currentThread(), new CompletableFuture<>());
        running.put(id, run);
        try {
          if (!run.succeeds().get()) throw new IllegalStateException("as scripted");
        } catch (InterruptedException | ExecutionException stopped) {
          // It returns.
        } finally {
          running.remove(id);
        }
      };
    }

    private void keep(Future<?> future) { futures.add(Map.entry(tasks, future)); }

    private void submit(boolean withFuture) {
      if (withFuture) {
        keep(pool.submit(task()));
      } else {
        pool.execute(task());
      }
      // A task that is handed off shows nowhere until it starts.
      if (pool.getQueue() instanceof SynchronousQueue) {
        await(() -> turnedAway == tasks || running.containsKey(tasks));
      }
    }

    private void end(int nth, boolean succeeds) {
      List<Integer> ids = List.copyOf(running.keySet());
      if (ids.isEmpty()) return;
      int id = ids.get(nth % ids.size());
      running.get(id).succeeds().complete(succeeds);
      await(() -> !running.containsKey(id));
    }

    private boolean cancel(int nth, boolean purges) {
      if (futures.isEmpty()) return false;
      var entry = futures.get(nth % futures.size());
      // Only a task that is queued or running: one that was dropped has settled in crewpool alone.
      boolean live =
          running.containsKey(entry.getKey()) || pool.getQueue().contains(entry.getValue());
      boolean cancelled = live && entry.getValue().cancel(true);
      if (purges) pool.purge();
      await(() -> !running.containsKey(entry.getKey()));
      return cancelled;
    }

    // One at a time, in whichever order keeps the core within the max.
    private void resize(int core, int max) {
      if (max >= pool.getMaximumPoolSize() || core > max) pool.setMaximumPoolSize(max);
      pool.setCorePoolSize(core);
      pool.setMaximumPoolSize(max);
    }

    private static String outcome(Future<?> future) {
      if (!future.isDone()) return "pending";
      try {
        future.get();
        return "done";
      } catch (CancellationException cancelled) {
        return "cancelled";
      } catch (InterruptedException | ExecutionException failed) {
        return "failed";
      }
    }

    // Each thread is in a task, or parked on the queue with no reason to wake.
    private boolean atRest() {
      List<Thread> busy = running.values().stream().map(Run::thread).toList();
      List<Thread> alive = threads.stream().filter(Thread::isAlive).toList();
      Runnable first = pool.getQueue().peek();
      boolean due =
          first instanceof Delayed job ? job.getDelay(TimeUnit.NANOSECONDS) <= 0 : first != null;
      // A thread that a shutdown has woken may park again, for the queue's lock, on its way out.
      // Only a scheduler's can still be waiting for a job, which another has taken since.
      boolean mustLeave = pool.isShutdown() && first == null
          && (busy.isEmpty() || !(pool instanceof ScheduledThreadPoolExecutor));
      boolean mayIdle = !due && alive.size() <= pool.getMaximumPoolSize() && !mustLeave;
      return alive.stream().allMatch(
                 thread -> busy.contains(thread) || (mayIdle && isParked(thread)))
          && alive.equals(threads.stream().filter(Thread::isAlive).toList());
    }

    private static boolean isParked(Thread thread) {
      if (thread.isInterrupted()) return false;
      List<String> calls =
          Arrays.stream(thread.getStackTrace()).map(StackTraceElement::getMethodName).toList();
      return calls.indexOf("park") == 0 && calls.contains("getTask")
          && !calls.contains("lockInterruptibly");
    }

    private static void await(BooleanSupplier condition) {
      for (long start = System.nanoTime(); !condition.getAsBoolean();
           LockSupport.parkNanos(20_000)) {
        if (System.nanoTime() - start > TimeUnit.MINUTES.toNanos(2))
          throw new AssertionError("it hangs");
      }
    }

    private static String listed(Collection<?> items) {
      return items.stream().map(Object::toString).collect(Collectors.joining(","));
    }
  }

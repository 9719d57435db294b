import java.text.ParseException;
import java.util.Date;
import java.util.Map;
import java.util.TimeZone;
import java.util.function.UnaryOperator;
import org.quartz.CronExpression;
import org.springframework.scheduling.support.CronSequenceGenerator;

/** The row of crewpool_cron.cpp, on Quartz or Spring. */
final class CronContender {
  private record Case(String expression, long totalWait) {}

  private static final Case[] CASES = {
    new Case("0 */5 6-22 * * ?", 4_216_696L),
    new Case("0 30 9 ? * MON-FRI", 80_772_496L),
    new Case("0 0 12 1 * ?", 1_329_551_296L),
    new Case("0 10,40 8,18 15 JAN,APR,JUL,OCT ?", 3_956_738_296L),
  };
  private static final int STARTS = 1_000;

  public static void main(String[] arguments) throws Exception {
    Measure.Sample row = () -> Measure.medianOf(() -> nextRuns(arguments[0]));
    Contender.run(Map.of("cron-next", row), arguments);
  }

  private static UnaryOperator<Date> parse(String peer, String expression) throws ParseException {
    var zone = TimeZone.getTimeZone("Europe/Amsterdam");
    if (peer.startsWith("Spring")) return new CronSequenceGenerator(expression, zone)::next;
    var cron = new CronExpression(expression);
    cron.setTimeZone(zone);
    return cron::getNextValidTimeAfter;
  }

  private static Map<String, Double> nextRuns(String peer) throws ParseException {
    double time = 0;
    for (Case each : CASES) {
      var next = parse(peer, each.expression());
      var stopwatch = new Measure.Stopwatch();
      long total = 0;
      for (int i = 0; i < STARTS; i++) {
        long start = 1_704_067_200 + (long) (Measure.scatter(i) * 315_360_000);
        total += next.apply(new Date(start * 1_000)).getTime() / 1_000 - start;
      }
      time += stopwatch.wallPer(STARTS * CASES.length);
      Measure.require(total == each.totalWait(), "a next run was wrong");
    }
    return Map.of("time", time);
  }
}

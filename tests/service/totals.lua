-- For wrk: prints its totals as one line of JSON. A status above 399 counts as `refused`.
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"responses": %d, "refused": %d, "lost": %d, "p50": %d, "p99": %d, "max": %d}\n',
    summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99), latency.max))
end

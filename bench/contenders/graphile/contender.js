#!/usr/bin/env node
// graphile-worker on the rows of crewpool_durable.cpp, with the batching that its guide to
// performance describes. harness/contender.hpp has the command line.
import { setTimeout as sleep } from "node:timers/promises";
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import peer from "./node_modules/graphile-worker/package.json" with { type: "json" };

const options = {
  connectionString: process.env.CREWPOOL_POSTGRES,
  logger: new Logger(() => () => {}),
  noHandleSignals: true,
};
const batching = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };

const now = () => Number(process.hrtime.bigint());
const startWorker = (job, worker) =>
  run({ ...options, taskList: { job }, preset: { worker: { concurrentJobs: 24, maxPoolSize: 25, ...worker } } });

async function throughput(utils, count) {
  const query = (sql) => utils.withPgClient((client) => client.query(sql));
  await query("TRUNCATE graphile_worker._private_jobs");
  const start = now();
  for (let sent = 0; sent < count; sent += 1000) {
    await utils.addJobs(
      Array.from({ length: 1000 }, (_, at) => ({ identifier: "job", payload: { id: sent + at } })),
    );
  }
  const enqueued = now();

  // Without statistics it drains at less than half the speed. The time for them is not counted.
  await query("ANALYZE graphile_worker._private_jobs");
  const analyzed = now();
  let runs = 0;
  const all = Promise.withResolvers();
  const runner = await startWorker(() => {
    if (++runs === count) all.resolve();
  }, batching);
  await all.promise;
  while ((await query("SELECT 1 FROM graphile_worker._private_jobs ORDER BY id DESC LIMIT 1")).rowCount > 0);
  const drained = now();
  await runner.stop();
  if (runs !== count) throw new Error("a job ran twice");
  return { enqueue: (enqueued - start) / count, drain: (drained - analyzed) / count };
}

const rows = {
  async durable(utils) {
    await throughput(utils, 10_000);
    return throughput(utils, 100_000);
  },

  async "durable-latency"(utils) {
    let started;
    const runner = await startWorker(() => started.resolve(now()), batching);
    const waits = [];
    for (let id = 0; id < 400; ++id) {
      await sleep(10);
      started = Promise.withResolvers();
      const start = now();
      await utils.addJob("job", { id });
      waits.push((await started.promise) - start);
    }
    await runner.stop();
    const warm = waits.slice(100).sort((a, b) => a - b);
    return { median: warm[150], p99: warm[297] };
  },
};

const row = process.argv[2];
if (row === undefined) {
  console.log([`graphile-worker ${peer.version}, Node.js ${process.versions.node}`, ...Object.keys(rows)].join("\n"));
} else {
  if (!options.connectionString) throw new Error("CREWPOOL_POSTGRES is not set");
  setTimeout(() => process.exit(1), 120_000).unref(); // a lost job would keep it waiting for ever
  const utils = await makeWorkerUtils(options);
  await utils.migrate();
  for (const [metric, value] of Object.entries(await rows[row](utils))) console.log(metric, value);
  await utils.release();
}

# Prometheus alert rules for the metrics of crewpool::PrometheusCollector. List this file under
# `rule_files`. The thresholds suit a service whose tasks take seconds at most.
groups:
  - name: crewpool
    rules:
      # A pool with no queue has nothing waiting, so for it, all threads busy is enough.
      - alert: CrewpoolPoolSaturated
        expr: |
          (
            crewpool_pool_active_threads >= crewpool_pool_threads and crewpool_pool_queued_tasks > 0
            or
            crewpool_pool_active_threads >= crewpool_pool_max_threads and crewpool_pool_queue_capacity == 0
          ) unless crewpool_pool_paused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} has had no free thread for 15 minutes.
          description: Give it more threads if the CPUs have room, or else less work.

      - alert: CrewpoolQueueNearlyFull
        expr: crewpool_pool_queued_tasks / (crewpool_pool_queue_capacity > 0) >= 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The queue of pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full.
          description: Once it is full, submitters wait or their tasks are rejected.

      # A pool that is shutting down rejects tasks as a matter of course.
      - alert: CrewpoolTasksRejected
        expr: increase(crewpool_pool_tasks_rejected_total[5m]) > 0 and crewpool_pool_running == 1
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} is rejecting tasks.
          description: Its threads and its queue were both at their limits in the last 5 minutes.

      - alert: CrewpoolThreadStartsFailing
        expr: increase(crewpool_pool_thread_start_failures_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} cannot start threads.
          description: Check the process's limits on threads and memory.

      # Needs PoolOptions::metrics.
      - alert: CrewpoolTaskStuck
        expr: crewpool_pool_longest_running_task_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: A task of pool {{ $labels.pool }} has run for {{ $value | humanizeDuration }}.
          description: crewpool::dump() names the task and its thread.

      - alert: CrewpoolPoolStalled
        expr: |
          crewpool_pool_queued_tasks > 0
          and increase(crewpool_pool_tasks_completed_total[5m]) == 0
          unless crewpool_pool_paused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tasks wait in pool {{ $labels.pool }}, and none ends.
          description: Every worker is stuck, perhaps on work that is queued behind it.

      - alert: CrewpoolRunsMissed
        expr: increase(crewpool_scheduler_runs_missed_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs of scheduler {{ $labels.scheduler }} are missing runs.
          description: A job takes longer than its period, or its pool has no free thread.

      # The rest need crewpool::durable::JobsCollector. Every replica reports the same store, so
      # these leave out the instance.
      - alert: CrewpoolDurableJobsOld
        expr: |
          max without (instance) (crewpool_jobs_oldest_due_age_seconds unless crewpool_jobs_paused == 1) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A durable job named {{ $labels.name }} has been due for {{ $value | humanizeDuration }}.
          description: No replica has a handler for it, or they cannot keep up.

      - alert: CrewpoolDurableJobsDead
        expr: max without (instance, state) (crewpool_jobs_stored{state="dead"}) > 0
        labels: {severity: warning}
        annotations:
          summary: Durable jobs named {{ $labels.name }} have used up their attempts.
          description: crewpool-jobs can list them with their errors, and retry or prune them.

      - alert: CrewpoolJobStoreDown
        expr: crewpool_jobs_store_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The database of durable jobs does not answer.
          description: Nothing can be enqueued or claimed here until it does.

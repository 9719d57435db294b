# For `promtool test rules`. Each test has series that must raise its alert, and near misses.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: saturation, with a queue or without
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_active_threads{pool="backlog"}', values: '2+0x20'}
      - {series: 'crewpool_pool_threads{pool="backlog"}', values: '2+0x20'}
      - {series: 'crewpool_pool_max_threads{pool="backlog"}', values: '8+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="backlog"}', values: '5+0x20'}
      - {series: 'crewpool_pool_active_threads{pool="handoff"}', values: '4+0x20'}
      - {series: 'crewpool_pool_max_threads{pool="handoff"}', values: '4+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="handoff"}', values: '0+0x20'}
      - {series: 'crewpool_pool_active_threads{pool="can_grow"}', values: '3+0x20'}
      - {series: 'crewpool_pool_threads{pool="can_grow"}', values: '3+0x20'}
      - {series: 'crewpool_pool_max_threads{pool="can_grow"}', values: '4+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="can_grow"}', values: '0+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="can_grow"}', values: '0+0x20'}
      - {series: 'crewpool_pool_active_threads{pool="keeps_up"}', values: '2+0x20'}
      - {series: 'crewpool_pool_threads{pool="keeps_up"}', values: '2+0x20'}
      - {series: 'crewpool_pool_max_threads{pool="keeps_up"}', values: '2+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="keeps_up"}', values: '9+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="keeps_up"}', values: '5+0x9 0 5+0x9'}
      - {series: 'crewpool_pool_active_threads{pool="paused"}', values: '0+0x20'}
      - {series: 'crewpool_pool_threads{pool="paused"}', values: '0+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="paused"}', values: '5+0x20'}
      - {series: 'crewpool_pool_paused{pool="paused"}', values: '1+0x20'}
    alert_rule_test:
      - {eval_time: 14m, alertname: CrewpoolPoolSaturated, exp_alerts: []}
      - eval_time: 15m
        alertname: CrewpoolPoolSaturated
        exp_alerts:
          - exp_labels: {pool: backlog, severity: warning}
            exp_annotations:
              summary: Pool backlog has had no free thread for 15 minutes.
              description: Give it more threads if the CPUs have room, or else less work.
          - exp_labels: {pool: handoff, severity: warning}
            exp_annotations:
              summary: Pool handoff has had no free thread for 15 minutes.
              description: Give it more threads if the CPUs have room, or else less work.

  - name: a queue that stays nearly full
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_queued_tasks{pool="full"}', values: '90+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="full"}', values: '100+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="roomy"}', values: '89+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="roomy"}', values: '100+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="handoff"}', values: '1+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="handoff"}', values: '0+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="unbounded"}', values: '1000000+0x20'}
      - {series: 'crewpool_pool_queue_capacity{pool="unbounded"}', values: 'Inf Inf Inf Inf Inf Inf'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CrewpoolQueueNearlyFull, exp_alerts: []}
      - eval_time: 5m
        alertname: CrewpoolQueueNearlyFull
        exp_alerts:
          - exp_labels: {pool: full, severity: warning}
            exp_annotations:
              summary: The queue of pool full is 90% full.
              description: Once it is full, submitters wait or their tasks are rejected.

  - name: rejections, but not old ones, a restart or a shutdown
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_tasks_rejected_total{pool="web"}', values: '7+0x4 8+0x15'}
      - {series: 'crewpool_pool_running{pool="web"}', values: '1+0x20'}
      - {series: 'crewpool_pool_tasks_rejected_total{pool="restarted"}', values: '7+0x4 0+0x15'}
      - {series: 'crewpool_pool_running{pool="restarted"}', values: '1+0x20'}
      - {series: 'crewpool_pool_tasks_rejected_total{pool="closing"}', values: '0+1x20'}
      - {series: 'crewpool_pool_running{pool="closing"}', values: '0+0x20'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CrewpoolTasksRejected, exp_alerts: []}
      - eval_time: 5m
        alertname: CrewpoolTasksRejected
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web is rejecting tasks.
              description: Its threads and its queue were both at their limits in the last 5 minutes.
      - {eval_time: 11m, alertname: CrewpoolTasksRejected, exp_alerts: []}

  - name: threads that fail to start
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_thread_start_failures_total{pool="web"}', values: '1+0x4 2+0x15'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CrewpoolThreadStartsFailing, exp_alerts: []}
      - eval_time: 5m
        alertname: CrewpoolThreadStartsFailing
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: Pool web cannot start threads.
              description: Check the process's limits on threads and memory.
      - {eval_time: 11m, alertname: CrewpoolThreadStartsFailing, exp_alerts: []}

  - name: a stuck task, until it ends
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_longest_running_task_seconds{pool="web"}', values: '0+60x6 0'}
    alert_rule_test:
      - {eval_time: 5m, alertname: CrewpoolTaskStuck, exp_alerts: []}
      - eval_time: 6m
        alertname: CrewpoolTaskStuck
        exp_alerts:
          - exp_labels: {pool: web, severity: warning}
            exp_annotations:
              summary: A task of pool web has run for 6m 0s.
              description: crewpool::dump() names the task and its thread.
      - {eval_time: 7m, alertname: CrewpoolTaskStuck, exp_alerts: []}

  - name: a standstill, but not an idle, slow or paused pool
    interval: 1m
    input_series:
      - {series: 'crewpool_pool_queued_tasks{pool="stuck"}', values: '3+0x20'}
      - {series: 'crewpool_pool_tasks_completed_total{pool="stuck"}', values: '9+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="idle"}', values: '0+0x20'}
      - {series: 'crewpool_pool_tasks_completed_total{pool="idle"}', values: '9+0x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="slow"}', values: '3+0x20'}
      - {series: 'crewpool_pool_tasks_completed_total{pool="slow"}', values: '0+1x20'}
      - {series: 'crewpool_pool_queued_tasks{pool="paused"}', values: '3+0x20'}
      - {series: 'crewpool_pool_tasks_completed_total{pool="paused"}', values: '9+0x20'}
      - {series: 'crewpool_pool_paused{pool="paused"}', values: '1+0x20'}
    alert_rule_test:
      - {eval_time: 5m, alertname: CrewpoolPoolStalled, exp_alerts: []}
      - eval_time: 6m
        alertname: CrewpoolPoolStalled
        exp_alerts:
          - exp_labels: {pool: stuck, severity: critical}
            exp_annotations:
              summary: Tasks wait in pool stuck, and none ends.
              description: Every worker is stuck, perhaps on work that is queued behind it.

  - name: missed runs
    interval: 1m
    input_series:
      - {series: 'crewpool_scheduler_runs_missed_total{scheduler="chores"}', values: '2+0x4 3+0x20'}
    alert_rule_test:
      - {eval_time: 4m, alertname: CrewpoolRunsMissed, exp_alerts: []}
      - eval_time: 18m
        alertname: CrewpoolRunsMissed
        exp_alerts:
          - exp_labels: {scheduler: chores, severity: warning}
            exp_annotations:
              summary: Jobs of scheduler chores are missing runs.
              description: A job takes longer than its period, or its pool has no free thread.
      - {eval_time: 21m, alertname: CrewpoolRunsMissed, exp_alerts: []}

  - name: durable jobs
    interval: 1m
    input_series:
      - {series: 'crewpool_jobs_oldest_due_age_seconds{instance="a", name="mail"}', values: '0+60x30'}
      - {series: 'crewpool_jobs_oldest_due_age_seconds{instance="b", name="mail"}', values: '0+60x30'}
      - {series: 'crewpool_jobs_oldest_due_age_seconds{instance="a", name="held"}', values: '0+60x30'}
      - {series: 'crewpool_jobs_paused{instance="a", name="held"}', values: '1+0x30'}
      - {series: 'crewpool_jobs_stored{instance="a", name="mail", state="due"}', values: '9+0x30'}
      - {series: 'crewpool_jobs_stored{instance="a", name="mail", state="dead"}', values: '0+0x4 1+0x9'}
      - {series: 'crewpool_jobs_stored{instance="b", name="mail", state="dead"}', values: '0+0x4 1+0x9'}
      - {series: 'crewpool_jobs_store_up{instance="a"}', values: '1 0 0 1+0x9'}
      - {series: 'crewpool_jobs_store_up{instance="b"}', values: '1 0+0x9'}
    alert_rule_test:
      - {eval_time: 20m, alertname: CrewpoolDurableJobsOld, exp_alerts: []}
      - eval_time: 21m
        alertname: CrewpoolDurableJobsOld
        exp_alerts:
          - exp_labels: {name: mail, severity: warning}
            exp_annotations:
              summary: A durable job named mail has been due for 21m 0s.
              description: No replica has a handler for it, or they cannot keep up.
      - {eval_time: 4m, alertname: CrewpoolDurableJobsDead, exp_alerts: []}
      - eval_time: 5m
        alertname: CrewpoolDurableJobsDead
        exp_alerts:
          - exp_labels: {name: mail, severity: warning}
            exp_annotations:
              summary: Durable jobs named mail have used up their attempts.
              description: crewpool-jobs can list them with their errors, and retry or prune them.
      - {eval_time: 5m, alertname: CrewpoolJobStoreDown, exp_alerts: []}
      - eval_time: 6m
        alertname: CrewpoolJobStoreDown
        exp_alerts:
          - exp_labels: {instance: b, severity: critical}
            exp_annotations:
              summary: The database of durable jobs does not answer.
              description: Nothing can be enqueued or claimed here until it does.

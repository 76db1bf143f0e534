# Prometheus alert rules, for a scrape job named "dlrce". docs/operations.md describes the metrics.
groups:
  - name: dlrce
    rules:
      - alert: DlrceDown
        expr: up{job="dlrce"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server cannot be scraped. Check the process and the scraper's token.

      - alert: DlrceRestarting
        expr: changes(dlrce_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The server keeps restarting. If it is killed for memory, lower --memory-budget.

      - alert: DlrceServerErrors
        expr: >
          sum by (job, instance) (rate(dlrce_http_requests_total{status="5xx"}[5m]))
          / sum by (job, instance) (rate(dlrce_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests get a 5xx. The log gives each one's code.

      - alert: DlrceRefusingRequests
        expr: rate(dlrce_http_refusals_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests keep being refused at the limit on {{ $labels.resource }}.

      - alert: DlrceSlowReads
        expr: >
          histogram_quantile(0.99, rate(dlrce_http_duration_seconds_bucket{lane="light"}[5m])) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Light requests take seconds. The machine is short of CPU or its disk is slow.

      - alert: DlrceQueueNearlyFull
        expr: dlrce_jobs{status="queued"} / ignoring (status) dlrce_queue_limit > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The queue is over 80% full. Past --max-queued-jobs, new jobs get 429.

      - alert: DlrceJobWaitingLong
        expr: time() - (dlrce_oldest_queued_job_timestamp_seconds > 0) > 3600
        labels: {severity: warning}
        annotations:
          summary: A queued job is over an hour old. Check --workers and --memory-budget.

      - alert: DlrceJobFailed
        expr: time() - (dlrce_last_failed_job_timestamp_seconds > 0) < 900
        labels: {severity: info}
        annotations:
          summary: A job has just failed. GET /v1/jobs gives the reason.

      - alert: DlrceDiskNearlyFull
        expr: dlrce_disk_room_bytes / dlrce_disk_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Under 10% of the disk is left for new data. When none is, uploads get 507.

      - alert: DlrceErasureHeldUp
        expr: dlrce_erasure_held_up == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Deleted data is still on disk. Look for a stuck backup or a full disk.

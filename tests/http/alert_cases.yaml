# For: promtool test rules. Each alert is seen both quiet and firing.
rule_files: [../../deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: up{job="dlrce"}
        values: 1x10 0x10
    alert_rule_test:
      - {alertname: DlrceDown, eval_time: 14m}
      - alertname: DlrceDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, job: dlrce}
            exp_annotations:
              summary: The server cannot be scraped. Check the process and the scraper's token.

  - interval: 1m
    input_series:
      - series: dlrce_start_time_seconds
        values: 1x10 2 2 3 3 4 4
    alert_rule_test:
      - {alertname: DlrceRestarting, eval_time: 14m}
      - alertname: DlrceRestarting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The server keeps restarting. If it is killed for memory, lower --memory-budget.

  - interval: 1m
    input_series:
      - series: dlrce_http_requests_total{status="2xx"}
        values: 0+100x40
      - series: dlrce_http_requests_total{status="5xx"}
        values: 0+1x20 40+20x19
    alert_rule_test:
      - {alertname: DlrceServerErrors, eval_time: 20m}
      - alertname: DlrceServerErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of requests get a 5xx. The log gives each one's code.

  - interval: 1m
    input_series:
      - series: dlrce_http_refusals_total{resource="waiters"}
        values: 0 9x20 10+1x20
    alert_rule_test:
      - {alertname: DlrceRefusingRequests, eval_time: 16m}
      - alertname: DlrceRefusingRequests
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, resource: waiters}
            exp_annotations:
              summary: Requests keep being refused at the limit on waiters.

  - interval: 1m
    input_series:
      - series: dlrce_http_duration_seconds_bucket{lane="light",le="2.5"}
        values: 0+100x45
      - series: dlrce_http_duration_seconds_bucket{lane="light",le="10"}
        values: 0+100x20 2110+110x24
      - series: dlrce_http_duration_seconds_bucket{lane="light",le="+Inf"}
        values: 0+100x20 2110+110x24
    alert_rule_test:
      - {alertname: DlrceSlowReads, eval_time: 20m}
      - alertname: DlrceSlowReads
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, lane: light}
            exp_annotations:
              summary: Light requests take seconds. The machine is short of CPU or its disk is slow.

  - interval: 1m
    input_series:
      - series: dlrce_jobs{status="queued"}
        values: 70x15 90x15
      - series: dlrce_queue_limit
        values: 100x31
    alert_rule_test:
      - {alertname: DlrceQueueNearlyFull, eval_time: 15m}
      - alertname: DlrceQueueNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The queue is over 80% full. Past --max-queued-jobs, new jobs get 429.

  - interval: 1m
    input_series:
      - series: dlrce_oldest_queued_job_timestamp_seconds
        values: 0x70 4200x70
    alert_rule_test:
      - {alertname: DlrceJobWaitingLong, eval_time: 70m}
      - alertname: DlrceJobWaitingLong
        eval_time: 135m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A queued job is over an hour old. Check --workers and --memory-budget.

  - interval: 1m
    input_series:
      - series: dlrce_last_failed_job_timestamp_seconds
        values: 0x5 330x30
    alert_rule_test:
      - {alertname: DlrceJobFailed, eval_time: 30m}
      - alertname: DlrceJobFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: A job has just failed. GET /v1/jobs gives the reason.

  - interval: 1m
    input_series:
      - series: dlrce_disk_room_bytes
        values: 50x15 5x15
      - series: dlrce_disk_bytes
        values: 100x31
    alert_rule_test:
      - {alertname: DlrceDiskNearlyFull, eval_time: 15m}
      - alertname: DlrceDiskNearlyFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Under 10% of the disk is left for new data. When none is, uploads get 507.

  - interval: 1m
    input_series:
      - series: dlrce_erasure_held_up
        values: 1x30 0 1x70
    alert_rule_test:
      - {alertname: DlrceErasureHeldUp, eval_time: 70m}
      - alertname: DlrceErasureHeldUp
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Deleted data is still on disk. Look for a stuck backup or a full disk.

# Prometheus's configuration. The alert rules and the operations dashboard expect the job's name.
global:
  scrape_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: dlrce
    authorization:
      credentials_file: /run/secrets/dlrce_read_token
    static_configs:
      - targets: ["dlrce:8080"]

apiVersion: 1
providers:
  - name: dlrce
    folder: dlrce
    type: file
    options:
      path: /etc/grafana/dashboards

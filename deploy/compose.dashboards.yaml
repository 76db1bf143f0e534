# Adds Prometheus and Grafana to compose.yaml; see docs/dashboards.md. The tests check that these
# files agree with each other, but the containers have not been run.
#   docker compose -f deploy/compose.yaml -f deploy/compose.dashboards.yaml up
services:
  dlrce:
    environment:
      DLRCE_READ_TOKEN: ${DLRCE_READ_TOKEN:?Set DLRCE_READ_TOKEN to a second secret, for reading}

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    secrets: [dlrce_read_token]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.3.0
    environment:
      DLRCE_URL: http://dlrce:8080
      DLRCE_READ_TOKEN: ${DLRCE_READ_TOKEN}
      PROMETHEUS_URL: http://prometheus:9090
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set GRAFANA_PASSWORD for the user admin}
      GF_PLUGINS_PREINSTALL_SYNC: yesoreyeram-infinity-datasource@4.1.8
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

secrets:
  dlrce_read_token:
    environment: DLRCE_READ_TOKEN

volumes:
  prometheus:
  grafana:

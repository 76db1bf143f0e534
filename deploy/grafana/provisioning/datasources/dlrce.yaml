# Grafana fills in PROMETHEUS_URL, DLRCE_URL and DLRCE_READ_TOKEN from its environment.
apiVersion: 1
datasources:
  - name: dlrce metrics
    uid: dlrce-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    jsonData:
      timeInterval: 15s # the scrape interval, from which Grafana sizes the window of a rate

  - name: dlrce API
    uid: dlrce-api
    type: yesoreyeram-infinity-datasource
    access: proxy
    url: $DLRCE_URL
    jsonData:
      auth_method: bearerToken
      allowedHosts: [$DLRCE_URL/v1/models]
    secureJsonData:
      bearerToken: $DLRCE_READ_TOKEN

apiVersion: 1

# The dashboards name it by uid. Grafana takes the URL from its environment.
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      timeInterval: 1s

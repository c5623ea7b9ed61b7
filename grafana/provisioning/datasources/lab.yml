apiVersion: 1

# The dashboards name these by uid. Grafana takes the URLs from its environment.
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      timeInterval: 1s
  - name: Jaeger
    uid: jaeger
    type: jaeger
    access: proxy
    url: $JAEGER_URL

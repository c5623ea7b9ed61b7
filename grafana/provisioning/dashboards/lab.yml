apiVersion: 1

providers:
  - name: Cascade Lab
    type: file
    options:
      path: /etc/grafana/dashboards

# Grafana alone, for the stack that `cascade up` runs. That stack listens on loopback only, so Grafana
# joins the host's network to reach it.
name: cascade-lab-grafana

services:
  grafana:
    image: grafana/grafana:13.2.3
    user: "472:0"
    network_mode: host
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      PROMETHEUS_URL: ${PROMETHEUS_URL:-http://127.0.0.1:9090}
      NO_PROXY: "*"
    volumes:
      - ./grafana.ini:/etc/grafana/grafana.ini:ro
      - ./provisioning:/etc/grafana/provisioning:ro
      - ./dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 2s
      timeout: 2s
      retries: 60

# The whole lab in containers. docs/compose.md is the manual.
name: cascade-lab

# Docker copies its own proxy settings into every container. So each health check tells curl or wget to
# use no proxy: BusyBox's wget does not read no_proxy, and needs `-Y off`.
x-health: &health
  interval: 2s
  timeout: 2s
  retries: 60

# `secrets` builds this image. It is never pulled, since a registry's image of that name is not ours.
x-cascade: &cascade
  image: cascade-lab:local
  pull_policy: never
  user: "999:999"
  volumes: ["secrets:/run/cascade"]

x-service: &service
  <<: *cascade
  restart: on-failure
  stop_grace_period: 15s
  depends_on:
    postgres: { condition: service_healthy }

x-settings: &settings
  LISTEN_ADDRESS: 0.0.0.0
  LAB_MODE: throw-away
  PROFILE: fast
  DRAIN_MS: "0"
  ADMIN_TOKEN_FILE: /run/cascade/admin_token
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

services:
  # Runs once, and generates the passwords and tokens into a volume.
  secrets:
    <<: *cascade
    build: .
    command: [secrets, /run/cascade]
    environment:
      POSTGRES_ADDRESS: postgres:5432
      BOOKING_URL: http://booking:8080
      PAYMENT_URL: http://payment:8081
      PSP_URL: http://mock-psp:8082
      TOXIPROXY_URL: http://toxiproxy:8474
      CONSOLE_URL: http://console:8090
      PROMETHEUS_URL: http://prometheus:9090
      GRAFANA_URL: http://127.0.0.1:3000

  postgres:
    image: postgres:18.6
    user: "999:999"
    command: [-c, log_error_verbosity=terse]
    environment:
      POSTGRES_PASSWORD_FILE: /docker-entrypoint-initdb.d/postgres_password
    # The data is in memory and goes with the container, since experiments may corrupt it.
    tmpfs: ["/var/lib/postgresql:uid=999,gid=999"]
    volumes:
      # The image runs databases.sql from here, and ignores the other files.
      - { type: volume, source: secrets, target: /docker-entrypoint-initdb.d, read_only: true, volume: { nocopy: true } }
    expose: ["5432"]
    healthcheck:
      <<: *health
      # Over TCP, since the server that runs databases.sql listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
    depends_on:
      secrets: { condition: service_completed_successfully }

  booking:
    <<: *service
    command: [serve, booking]
    environment:
      <<: *settings
      PORT: "8080"
      DATABASE_URL_FILE: /run/cascade/booking_database_url
      PAYMENT_BASE_URL: http://toxiproxy:8666
      CLIENT_ID_HEADER: X-Client-Id
      PAYMENT_API_KEY_FILE: /run/cascade/payment_api_key
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8080/readyz"]

  payment:
    <<: *service
    command: [serve, payment]
    environment:
      <<: *settings
      PORT: "8081"
      DATABASE_URL_FILE: /run/cascade/payment_database_url
      PAYMENT_API_KEY_FILE: /run/cascade/payment_api_key
      PSP_BASE_URL: http://toxiproxy:8667
      PSP_API_KEY_FILE: /run/cascade/psp_api_key
      WEBHOOK_SECRET_FILE: /run/cascade/webhook_secret
    ports: ["127.0.0.1:8081:8081"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8081/readyz"]

  mock-psp:
    <<: *service
    command: [serve, mock-psp]
    environment:
      <<: *settings
      PORT: "8082"
      DATABASE_URL_FILE: /run/cascade/psp_database_url
      PSP_API_KEY_FILE: /run/cascade/psp_api_key
      WEBHOOK_URL: http://payment:8081/api/webhooks/psp
      WEBHOOK_SECRET_FILE: /run/cascade/webhook_secret
    ports: ["127.0.0.1:8082:8082"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8082/readyz"]

  toxiproxy:
    image: ghcr.io/shopify/toxiproxy:2.11.0
    user: "65534:65534"
    command: [-host=0.0.0.0, -port=8474, -config=/etc/toxiproxy/proxies.json]
    environment:
      LOG_LEVEL: error
    volumes: ["./toxiproxy:/etc/toxiproxy:ro"]
    ports: ["127.0.0.1:8474:8474"]
    expose: ["8666", "8667"]
    healthcheck:
      <<: *health
      test: [CMD, /toxiproxy-cli, list]

  console:
    <<: *cascade
    command: [console, --listen, "0.0.0.0:8090", --endpoints, /run/cascade/stack.json]
    ports: ["127.0.0.1:8090:8090"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8090/metrics"]
    depends_on: &chain
      booking: { condition: service_healthy }
      payment: { condition: service_healthy }
      mock-psp: { condition: service_healthy }
      toxiproxy: { condition: service_healthy }

  # docker compose run --rm scenario slow-psp
  scenario:
    <<: *cascade
    profiles: [on-request]
    entrypoint: [cascade, run, --attach, --state-dir, /run/cascade]
    command: [slow-psp]
    depends_on:
      <<: *chain
      prometheus: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.13.4
    user: "65534:65534"
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2d
      - --web.listen-address=0.0.0.0:9090
      - --web.cors.origin=none
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:13.2.3
    user: "472:0"
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      NO_PROXY: "*"
    volumes:
      - ./grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
    depends_on:
      prometheus: { condition: service_healthy }

  jaeger:
    image: jaegertracing/jaeger:2.20.0
    user: "10001:10001"
    ports: ["127.0.0.1:16686:16686"]
    expose: ["4318"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:16686/"]

volumes:
  secrets:

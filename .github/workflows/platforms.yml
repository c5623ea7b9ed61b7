# What `.ci/run` cannot do on one Linux machine: the other platforms, and a real Docker engine.
name: Platforms

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  demo:
    name: The archive, the demo and the tests, on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # The older Ubuntu, since an archive needs a C library as new as the one that it was built on.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Build the archive
        run: .ci/release
      - name: Play the demo from the archive, with whatever tools it has to install
        run: |
          tar -C "$RUNNER_TEMP" --strip-components 1 -xzf target/cascade-lab-*.tar.gz
          "$RUNNER_TEMP/cascade" demo
      - name: Play it on Homebrew's k6, which is 2.x
        if: runner.os == 'macOS'
        run: |
          brew install k6
          target/release/cascade doctor | grep -F "$(command -v k6)"
          target/release/cascade demo
      - run: cargo test --locked
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.runner }}
          path: |
            target/cascade-lab-*.tar.gz
            reports/

  compose:
    name: Compose and Grafana, on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --detach --wait
      - run: docker compose run --rm scenario slow-psp
      - name: An anonymous viewer gets data through Grafana, and Jaeger has the traces
        run: |
          query='{"from":"now-5m","to":"now","queries":[{"refId":"A","datasource":{"uid":"prometheus"},"expr":"http_slots_busy","range":true}]}'
          curl --fail-with-body --silent --json "$query" http://127.0.0.1:3000/api/ds/query |
            jq --exit-status '[.results.A.frames[].data.values[1][]] | max >= 200'
          curl --fail-with-body --silent http://127.0.0.1:16686/api/v3/services |
            jq --exit-status '.services | contains(["booking", "payment", "mock-psp"])'
      - name: Take a screenshot of each dashboard
        run: |
          npm ci --no-audit --no-fund
          npx playwright-core install --with-deps chromium
          for dashboard in cascade cascade-money; do
            npx playwright-core screenshot --viewport-size 1920,1200 --wait-for-timeout 10000 \
              "http://127.0.0.1:3000/d/$dashboard?from=now-6m&to=now" "reports/grafana-$dashboard.png"
          done
      - name: Keep the report and the logs
        if: ${{ !cancelled() }}
        run: |
          mkdir -p reports
          docker compose logs --no-color >reports/compose.log
          docker compose cp console:/run/cascade/reports .
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: compose-${{ matrix.runner }}
          path: reports/

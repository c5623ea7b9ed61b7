# The one image of the three services, the console and the scenario runner.

FROM rust:1.95.0-slim-trixie AS build
WORKDIR /src
COPY . .
# The two caches outlive this step, so after an edit only the lab's own crates are compiled again.
# Cargo goes by file times, and another checkout may have filled the cache, so our sources are touched.
# Compose supplies the tools, so the installer is left out.
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    find . -path ./target -prune -o -type f -exec touch {} + \
    && cargo build --release --locked --no-default-features --bin cascade \
    && cp target/release/cascade /cascade

FROM grafana/k6:1.2.3 AS k6

FROM debian:13.1-slim
# The certificates are for any https:// setting, and curl is for the health checks.
# 999 is also PostgreSQL's user, which reads the same secrets.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 999 -g 999 -m 700 /run/cascade
COPY --from=k6 /usr/bin/k6 /usr/local/bin/k6
COPY --from=build /cascade /usr/local/bin/cascade
USER 999:999
WORKDIR /run/cascade
ENTRYPOINT ["cascade"]

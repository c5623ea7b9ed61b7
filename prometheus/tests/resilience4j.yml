rule_files: [../rules/resilience4j.yml]
evaluation_interval: 1s

tests:
  - name: Exactly one state is 1
    interval: 1s
    input_series:
      - { series: 'circuit_breaker_state{name="psp"}', values: 0 1 2 }
    promql_expr_test:
      - expr: resilience4j_circuitbreaker_state
        eval_time: 0s
        exp_samples:
          - { labels: 'resilience4j_circuitbreaker_state{name="psp", state="closed"}', value: 1 }
          - { labels: 'resilience4j_circuitbreaker_state{name="psp", state="open"}', value: 0 }
          - { labels: 'resilience4j_circuitbreaker_state{name="psp", state="half_open"}', value: 0 }
      - expr: resilience4j_circuitbreaker_state == 1
        eval_time: 1s
        exp_samples:
          - { labels: 'resilience4j_circuitbreaker_state{name="psp", state="open"}', value: 1 }
      - expr: resilience4j_circuitbreaker_state == 1
        eval_time: 2s
        exp_samples:
          - { labels: 'resilience4j_circuitbreaker_state{name="psp", state="half_open"}', value: 1 }

  - name: Renamed metrics keep their values and labels
    interval: 1s
    input_series:
      - { series: 'circuit_breaker_failure_percent{name="payment"}', values: "35" }
      - { series: 'circuit_breaker_slow_percent{name="payment"}', values: "60" }
      - { series: 'bulkhead_available{name="payment"}', values: "5" }
      - { series: 'bulkhead_limit{name="payment"}', values: "32" }
      - { series: 'retry_calls_total{name="payment", kind="successful_with_retry"}', values: "7" }
    promql_expr_test:
      - expr: '{__name__=~"resilience4j_.*"}'
        eval_time: 0s
        exp_samples:
          - { labels: 'resilience4j_circuitbreaker_failure_rate{name="payment"}', value: 35 }
          - { labels: 'resilience4j_circuitbreaker_slow_call_rate{name="payment"}', value: 60 }
          - { labels: 'resilience4j_bulkhead_available_concurrent_calls{name="payment"}', value: 5 }
          - { labels: 'resilience4j_bulkhead_max_allowed_concurrent_calls{name="payment"}', value: 32 }
          - { labels: 'resilience4j_retry_calls_total{name="payment", kind="successful_with_retry"}', value: 7 }

  # The counts are powers of two, so each sum shows which outcomes are in it.
  - name: Each outcome of an attempt counts under the right kind
    interval: 1s
    input_series:
      - { series: 'dependency_attempts_total{name="psp", outcome="answered"}', values: "1" }
      - { series: 'dependency_attempts_total{name="psp", outcome="timed_out"}', values: "2" }
      - { series: 'dependency_attempts_total{name="psp", outcome="unreachable"}', values: "4" }
      - { series: 'dependency_attempts_total{name="psp", outcome="connection_lost"}', values: "8" }
      - { series: 'dependency_attempts_total{name="psp", outcome="broken"}', values: "16" }
      - { series: 'dependency_attempts_total{name="psp", outcome="tripped"}', values: "32" }
      - { series: 'dependency_attempts_total{name="psp", outcome="busy"}', values: "64" }
      - { series: 'dependency_attempts_total{name="psp", outcome="rejected"}', values: "128" }
      - { series: 'dependency_attempts_total{name="psp", outcome="bulkhead_full"}', values: "256" }
      - { series: 'dependency_attempts_total{name="psp", outcome="circuit_open"}', values: "512" }
      - { series: 'dependency_attempts_total{name="psp", outcome="deadline_spent"}', values: "1024" }
    promql_expr_test:
      - expr: '{__name__=~"resilience4j_.*"}'
        eval_time: 0s
        exp_samples:
          - { labels: 'resilience4j_circuitbreaker_calls_seconds_count{name="psp", kind="successful"}', value: 1 }
          - { labels: 'resilience4j_circuitbreaker_calls_seconds_count{name="psp", kind="failed"}', value: 62 }
          - { labels: 'resilience4j_circuitbreaker_calls_seconds_count{name="psp", kind="ignored"}', value: 448 }
          - { labels: 'resilience4j_circuitbreaker_not_permitted_calls_total{name="psp", kind="not_permitted"}', value: 512 }
          - { labels: 'resilience4j_timelimiter_calls_total{name="psp", kind="successful"}', value: 1 }
          - { labels: 'resilience4j_timelimiter_calls_total{name="psp", kind="timeout"}', value: 2 }
          - { labels: 'resilience4j_timelimiter_calls_total{name="psp", kind="failed"}', value: 252 }

  - name: Failed calls are 0 before the first, in each replica
    interval: 1s
    input_series:
      - { series: 'dependency_attempts_total{instance="a", outcome="answered"}', values: "9" }
      - { series: 'dependency_attempts_total{instance="b", outcome="broken"}', values: "3" }
    promql_expr_test:
      - expr: resilience4j_timelimiter_calls_total{kind="failed"}
        eval_time: 0s
        exp_samples:
          - { labels: 'resilience4j_timelimiter_calls_total{instance="a", kind="failed"}', value: 0 }
          - { labels: 'resilience4j_timelimiter_calls_total{instance="b", kind="failed"}', value: 3 }

# Prometheus alert rules. They expect onlevel's scrape job to be named "onlevel".
groups:
  - name: onlevel
    rules:
      - alert: OnlevelDown
        expr: up{job="onlevel"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer on /metrics."

      - alert: OnlevelStalled
        expr: >-
          sum by (instance) (onlevel:num_requests_running) > 0
          and sum by (instance) (rate(onlevel:generation_tokens_total[2m])) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has replies open but sends no tokens."
          description: A model may still be downloading, or the LLM service may hang.

      - alert: OnlevelCallsFailing
        expr: >-
          sum by (instance) (rate(onlevel:calls_total{method!="Status", code=~"INTERNAL|UNAVAILABLE|FAILED_PRECONDITION"}[5m]))
          / sum by (instance) (rate(onlevel:calls_total{method!~"Metrics|Status|Predict"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.instance }} fail."
          description: The log gives each failed call's code and request id.

      - alert: OnlevelCallsTimingOut
        expr: >-
          sum by (instance) (rate(onlevel:calls_total{method=~"Generate|Rewrite|Score", code="DEADLINE_EXCEEDED"}[5m]))
          / sum by (instance) (rate(onlevel:calls_total{method=~"Generate|Rewrite|Score"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.instance }} run out of time."
          description: The server is slower than its callers' deadlines, or they leave replies unread.

      - alert: OnlevelReplicaStalled
        expr: sum by (instance, callee) (increase(onlevel:replica_stalls_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.callee }} replica left a call from {{ $labels.instance }} unanswered."
          description: The log's "stalled" line has its address. If its steps are just slow, raise stall_s.

      - alert: OnlevelRefusingReplies
        expr: >-
          sum by (instance, key) (rate(onlevel:key_calls_total{method=~"Generate|ChatCompletions|Responses|Rewrite", code="RESOURCE_EXHAUSTED"}[5m]))
          / sum by (instance, key) (rate(onlevel:key_calls_total{method=~"Generate|ChatCompletions|Responses|Rewrite"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $value | humanizePercentage }} of the replies for the key {{ $labels.key }}."
          description: The key is at its own limit, or the server is full. Add replicas, or raise max_replies if tokens still come fast.

      - alert: OnlevelSlowFirstToken
        expr: >-
          histogram_quantile(0.9, sum by (instance, le) (rate(onlevel:time_to_first_token_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One reply in ten waits over {{ $value | humanizeDuration }} for its first token."

      - alert: OnlevelSlowPredictor
        expr: >-
          histogram_quantile(0.99, sum by (instance, predictor, le) (rate(onlevel:predictor_latency_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.predictor }} predictor takes {{ $value | humanizeDuration }} at p99."
          description: Every token waits for it. Add predictor replicas.

      - alert: OnlevelRepliesTooHard
        expr: >-
          sum by (level) (rate(onlevel:miss_rate_sum{method="fudge"}[30m]))
          / sum by (level) (rate(onlevel:miss_rate_count{method="fudge"}[30m])) > 0.1
          and sum by (level) (increase(onlevel:miss_rate_count{method="fudge"}[30m])) >= 20
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the words in {{ $labels.level }} replies are above the level."
          description: Check that the model knows the language, and the λ that apps send.

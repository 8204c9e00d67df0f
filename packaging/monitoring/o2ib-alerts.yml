# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for "o2ibctl export". They assume a scrape at least once a minute.
groups:
  - name: o2ib
    rules:
      - alert: O2ibInterfaceDown
        expr: lustre_o2ib_ni_up == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.nid }} is down"
          description: "Run 'o2ibctl doctor' on {{ $labels.instance }}."

      - alert: O2ibTimeouts
        expr: increase(lustre_o2ib_timeouts_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Messages time out on {{ $labels.nid }}"
          description: "Find the peer with 'o2ibctl peers' on {{ $labels.instance }}, and run 'o2ibctl why' on it."

      # Races, restarts and agreeing on a depth each cost a reject, once.
      - alert: O2ibRejects
        expr: |
          rate(lustre_o2ib_rejects_sent_total[2m]) + rate(lustre_o2ib_rejects_received_total[2m])
            > rate(lustre_o2ib_connect_races_total[2m]) + rate(lustre_o2ib_connections_opened_total[2m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Requests to connect keep being rejected, by or to {{ $labels.nid }}"
          description: "Find the peer with 'o2ibctl peers' on {{ $labels.instance }}. 'o2ibctl ping' decodes its reject."

      - alert: O2ibReconnects
        expr: |
          (rate(lustre_o2ib_connections_lost_total[2m]) + rate(lustre_o2ib_connect_failures_total[2m])) * 60 > 6
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "More than 6 connections a minute are lost or fail on {{ $labels.nid }}"
          description: "Find the peers with 'o2ibctl peers' on {{ $labels.instance }}."

      # Short waits are how flow control works, however many there are.
      - alert: O2ibCreditStarvation
        expr: |
          max without (of) (lustre_o2ib_ni_longest_shortage_seconds{of=~".*_credit"}) > 5
        labels:
          severity: warning
        annotations:
          summary: "A peer of {{ $labels.nid }} has returned no credit for over 5 s"
          description: "Find the peer with 'o2ibctl conns' on {{ $labels.instance }}. Look at its LNet and what is above it."

      - alert: O2ibPoolFailures
        expr: |
          increase(lustre_o2ib_pool_growth_failures_total[5m]) > 0
            or increase(lustre_o2ib_pool_buffer_growth_failures_total[5m]) > 0
            or increase(lustre_o2ib_registration_failures_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Memory cannot be allocated or registered on {{ or $labels.device $labels.nid }}"
          description: "Run 'o2ibctl pools' and 'o2ibctl doctor' on {{ $labels.instance }}."

      - alert: O2ibDriverGone
        expr: lustre_o2ib_driver_up == 0 and max_over_time(lustre_o2ib_driver_up[1h]) == 1
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "The driver was unloaded on {{ $labels.instance }}, or replaced by stock's"
          description: "The other alerts are blind there. 'o2ibctl doctor' says what is loaded."

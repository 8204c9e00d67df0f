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

      # Where this node's own link or device ended it, the peer has nothing to do with it.
      - alert: O2ibPeerLost
        expr: |
          min without (cause) (
            lustre_o2ib_peer_fault_age_seconds{cause!~"link_down|device_removed|address_moved"}
          ) < 300
            and ignoring (peer_nid, peer_host, peer_group) lustre_o2ib_ni_faulted_peers <= 10
        labels:
          severity: warning
        annotations:
          summary: >-
            The connection between {{ $labels.nid }} and {{ $labels.peer_nid }}
            {{- with $labels.peer_host }} ({{ . }}){{ end }}{{ with $labels.peer_group }} in {{ . }}{{ end }} failed
          description: "Run 'o2ibctl why {{ $labels.peer_nid }}' on {{ $labels.instance }}."

      # One alert in place of thousands. The counter still shows it if the peers are back already.
      - alert: O2ibManyPeersLost
        expr: |
          lustre_o2ib_ni_faulted_peers > 10 or increase(lustre_o2ib_connections_lost_total[5m]) > 100
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.nid }} has lost many connections
            {{- range printf "topk(3, lustre_o2ib_group_faulted_peers{instance=%q,nid=%q})" $labels.instance $labels.nid | query | sortByLabel "peer_group" -}}
            ; {{ .Value }} peers in {{ .Labels.peer_group }}{{ end }}
          description: "'o2ibctl cluster why' says whether it is {{ $labels.instance }} or they."

      # Lustre counts evictions, and does not say whom. A peer that was lost before is the likely one.
      - alert: O2ibEviction
        expr: sum without (target) (increase(lustre_o2ib_target_evictions_total[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            Lustre has evicted a client on {{ $labels.instance }}
            {{- range $i, $peer := printf "bottomk(3, lustre_o2ib_peer_fault_age_seconds{instance=%q})" $labels.instance | query | sortByLabel "peer_nid" -}}
            {{ if $i }},{{ else }}; lost shortly before:{{ end }} {{ $peer.Labels.peer_nid }}
            {{- with $peer.Labels.peer_host }} ({{ . }}){{ end }}{{ end }}
          description: "'dmesg | o2ibctl postmortem -' on {{ $labels.instance }} names the client."

      # Retries make a little loss good on any busy fabric. The counters are the port's, and name no peer.
      - alert: O2ibPacketLoss
        expr: |
          sum without (device, port, kind, counter) (
            increase(lustre_o2ib_port_events_total{kind=~"retry|discard"}[5m])
          ) > 20 + (increase(lustre_o2ib_sent_messages_total[5m]) + increase(lustre_o2ib_received_messages_total[5m])) / 1000
        labels:
          severity: warning
        annotations:
          summary: "Packets are lost to or from the port of {{ $labels.nid }}"
          description: "Run 'o2ibctl why' on {{ $labels.instance }}. Other users of the port count too."

      # A sign lasts for 30 s, so these look back over two scrapes.
      - alert: O2ibPeerSlow
        expr: |
          max without (pace) (max_over_time(lustre_o2ib_peer_slow[2m]))
            unless ignoring (peer_nid, peer_host, peer_group, pace)
              max_over_time(lustre_o2ib_ni_slow_peers{pace="starved"}[2m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            The path between {{ $labels.nid }} and {{ $labels.peer_nid }}
            {{- with $labels.peer_host }} ({{ . }}){{ end }}{{ with $labels.peer_group }} in {{ . }}{{ end }} is slow, or stalls
          description: "Run 'o2ibctl why {{ $labels.peer_nid }}' on {{ $labels.instance }}."

      - alert: O2ibNodeStarved
        expr: max_over_time(lustre_o2ib_ni_slow_peers{pace="starved"}[2m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The driver runs late on {{ $labels.instance }}, for want of a CPU"
          description: "Run 'o2ibctl why' there."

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

      - alert: O2ibMessagesHeld
        expr: lustre_o2ib_ni_longest_hold_seconds > 5
        labels:
          severity: warning
        annotations:
          summary: "LNet, or what is above it, has held messages that came to {{ $labels.nid }} for over 5 s"
          description: "Run 'o2ibctl why' on {{ $labels.instance }}."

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

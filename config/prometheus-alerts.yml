# Prometheus alert rules for Lograft. docs/monitoring.md says how to use them.
# They take each scrape job for one cluster, and expect its name to begin with "lograft".
groups:
  - name: lograft
    rules:
      - alert: LograftNodeUnreachable
        expr: up{job=~"lograft.*"} == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped.'
          description: The node is down or cut off, or it refuses the password of the scraper.

      - alert: LograftNodeNotReady
        expr: lograft_ready == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Node {{ $labels.node_id }} is running, but not ready.
          description: Its /ready says why.

      - alert: LograftBrokerDown
        expr: max by (job, broker) (lograft_cluster_broker_live) == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Broker {{ $labels.broker }} is down.
          description: Start it, or drain and unregister it if it is gone for good.

      - alert: LograftNoController
        expr: max by (job) (lograft_raft_has_leader) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The cluster has no controller.
          description: No leader can fail over until most of the voters are back.

      - alert: LograftVoterBehind
        expr: max by (job, voter) (lograft_raft_voter_lag_seconds) > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Voter {{ $labels.voter }} is not keeping up with the controller.
          description: The quorum has one voter less to spare.

      - alert: LograftFrequentElections
        expr: max by (job) (changes(lograft_raft_term[15m])) > 5
        labels: { severity: warning }
        annotations:
          summary: There were {{ $value }} elections in 15 minutes.
          description: Look for a stalled voter, or a bad network between the voters.

      - alert: LograftPartitionsOffline
        expr: max by (job) (lograft_cluster_offline_partitions) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} partitions have no leader.'
          description: They cannot be read or written. Start the brokers that hold them.

      - alert: LograftPartitionsUnderMinIsr
        expr: max by (job) (lograft_cluster_under_min_isr_partitions) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} partitions are below min.insync.replicas.'
          description: They commit no writes. Start the brokers that hold them.

      - alert: LograftPartitionsUnderReplicated
        expr: max by (job) (lograft_cluster_under_replicated_partitions) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} partitions have a replica that is out of sync.'
          description: Stop no other broker until it has caught up.

      - alert: LograftBookieDown
        expr: max by (job, bookie) (lograft_cluster_bookie_live) == 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Bookie {{ $labels.bookie }} is down.
          description: Start it, or decommission it if it is gone for good.

      - alert: LograftLedgersUnreadable
        expr: max by (job) (lograft_cluster_unreadable_ledger_partitions) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} ledger partitions may have records that cannot be read.'
          description: Start the bookies that are down.

      - alert: LograftLedgersUnwritable
        expr: max by (job) (lograft_cluster_unwritable_ledger_partitions) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} ledger partitions cannot be written.'
          description: Start the bookies that are down, or make room on those that are full.

      - alert: LograftLedgersUnderReplicated
        expr: max by (job) (lograft_cluster_under_replicated_ledgers) > 0 or max by (job) (lograft_bookie_damaged_ledgers) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} ledgers are still short of a copy.'
          description: Their repair needs a bookie that is up and has room.

      - alert: LograftDiskLow
        expr: lograft_disk_free_bytes / lograft_disk_capacity_bytes < 0.15
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Node {{ $labels.node_id }} has {{ $value | humanizePercentage }} free in {{ $labels.directory }}.
          description: Shorten retention, delete topics or grow the disk.

      - alert: LograftDiskFull
        expr: lograft_disk_full == 1
        labels: { severity: critical }
        annotations:
          summary: Node {{ $labels.node_id }} refuses writes for lack of space.
          description: Writes resume by themselves once there is room.

      - alert: LograftEventLoopBusy
        expr: rate(lograft_event_loop_delay_seconds_sum[5m]) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is late with its work {{ $value | humanizePercentage }} of the time.'
          description: It is short of processor time, or its machine is swapping.

      - alert: LograftProduceSlow
        expr: histogram_quantile(0.99, rate(lograft_request_duration_seconds_bucket{api="Produce"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One write in a hundred takes over a second on node {{ $labels.node_id }}.
          description: Look at its disk, and at those of its followers.

      - alert: LograftGroupLagging
        expr: max by (job, group, topic) (lograft_group_lag_seconds) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The group {{ $labels.group }} is {{ $value | humanizeDuration }} behind in {{ $labels.topic }}.
          description: Its consumers are slow or gone. Delete a group that is no longer used.

      - alert: LograftCertificateExpiring
        expr: lograft_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.listener }} on node {{ $labels.node_id }} has under 14 days left.
          description: Replace its keystore file. The node loads it without a restart.

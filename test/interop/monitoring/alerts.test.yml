# For `promtool test rules`. Each alert is looked at just before it is due, and again when it is. Samples are a minute apart.
rule_files: [../../../config/prometheus-alerts.yml]
evaluation_interval: 30s
tests:
  - name: a node that cannot be scraped, and no target of another job
    interval: 1m
    input_series:
      - series: up{job="lograft", instance="a"}
        values: 1 0x5
      - series: up{job="other", instance="b"}
        values: 0x6
    alert_rule_test:
      - { alertname: LograftNodeUnreachable, eval_time: 1m30s }
      - alertname: LograftNodeUnreachable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, instance: a }
            exp_annotations:
              summary: a cannot be scraped.
              description: The node is down or cut off, or it refuses the password of the scraper.

  - name: a long recovery
    interval: 1m
    input_series:
      - series: lograft_ready{job="lograft", node_id="1"}
        values: 0x20
      - series: lograft_ready{job="lograft", node_id="2"}
        values: 1x20
    alert_rule_test:
      - { alertname: LograftNodeNotReady, eval_time: 9m }
      - alertname: LograftNodeNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, node_id: '1' }
            exp_annotations:
              summary: Node 1 is running, but not ready.
              description: Its /ready says why.

  - name: one alert for a broker, however many nodes see it
    interval: 1m
    input_series:
      - series: lograft_cluster_broker_live{job="lograft", node_id="1", broker="1"}
        values: 1x6
      - series: lograft_cluster_broker_live{job="lograft", node_id="1", broker="3"}
        values: 1 0x5
      - series: lograft_cluster_broker_live{job="lograft", node_id="2", broker="1"}
        values: 1x6
      - series: lograft_cluster_broker_live{job="lograft", node_id="2", broker="3"}
        values: 1 0x5
    alert_rule_test:
      - { alertname: LograftBrokerDown, eval_time: 1m30s }
      - alertname: LograftBrokerDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, broker: '3' }
            exp_annotations:
              summary: Broker 3 is down.
              description: Start it, or drain and unregister it if it is gone for good.

  - name: one node that is cut off is not a cluster without a controller
    interval: 1m
    input_series:
      - series: lograft_raft_has_leader{job="lograft", node_id="1"}
        values: 0x10
      - series: lograft_raft_has_leader{job="lograft", node_id="2"}
        values: 1x4 0x5
    alert_rule_test:
      - { alertname: LograftNoController, eval_time: 4m }
      - alertname: LograftNoController
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical }
            exp_annotations:
              summary: The cluster has no controller.
              description: No leader can fail over until most of the voters are back.

  - name: a voter stays behind through a change of controller
    interval: 1m
    input_series:
      - series: lograft_raft_voter_lag_seconds{job="lograft", node_id="1", voter="3"}
        values: 60x2 stale
      - series: lograft_raft_voter_lag_seconds{job="lograft", node_id="2", voter="3"}
        values: _ _ _ Inf Inf Inf
      - series: lograft_raft_voter_lag_seconds{job="lograft", node_id="2", voter="2"}
        values: 0x5
    alert_rule_test:
      - { alertname: LograftVoterBehind, eval_time: 4m }
      - alertname: LograftVoterBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, voter: '3' }
            exp_annotations:
              summary: Voter 3 is not keeping up with the controller.
              description: The quorum has one voter less to spare.

  - name: six elections
    interval: 1m
    input_series:
      - series: lograft_raft_term{job="lograft", node_id="1"}
        values: 1+1x6
    alert_rule_test:
      - { alertname: LograftFrequentElections, eval_time: 5m }
      - alertname: LograftFrequentElections
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning }
            exp_annotations:
              summary: There were 6 elections in 15 minutes.
              description: Look for a stalled voter, or a bad network between the voters.

  - name: offline partitions are not added up over the nodes
    interval: 1m
    input_series:
      - series: lograft_cluster_offline_partitions{job="lograft", node_id="1"}
        values: 0 2x40
      - series: lograft_cluster_offline_partitions{job="lograft", node_id="2"}
        values: 0 2x40
    alert_rule_test:
      - { alertname: LograftPartitionsOffline, eval_time: 1m }
      - alertname: LograftPartitionsOffline
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical }
            exp_annotations:
              summary: 2 partitions have no leader.
              description: They cannot be read or written. Start the brokers that hold them.

  - name: partitions below their minimum
    interval: 1m
    input_series:
      - series: lograft_cluster_under_min_isr_partitions{job="lograft", node_id="1"}
        values: 0 2x40
      - series: lograft_cluster_under_min_isr_partitions{job="lograft", node_id="2"}
        values: 0 2x40
    alert_rule_test:
      - { alertname: LograftPartitionsUnderMinIsr, eval_time: 1m }
      - alertname: LograftPartitionsUnderMinIsr
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical }
            exp_annotations:
              summary: 2 partitions are below min.insync.replicas.
              description: They commit no writes. Start the brokers that hold them.

  - name: a replica has ten minutes to catch up
    interval: 1m
    input_series:
      - series: lograft_cluster_under_replicated_partitions{job="lograft", node_id="1"}
        values: 0 2x40
      - series: lograft_cluster_under_replicated_partitions{job="lograft", node_id="2"}
        values: 0 2x40
    alert_rule_test:
      - { alertname: LograftPartitionsUnderReplicated, eval_time: 10m }
      - alertname: LograftPartitionsUnderReplicated
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning }
            exp_annotations:
              summary: 2 partitions have a replica that is out of sync.
              description: Stop no other broker until it has caught up.

  - name: a bookie goes down
    interval: 1m
    input_series:
      - series: lograft_cluster_bookie_live{job="lograft", node_id="1", bookie="1"}
        values: 1x6
      - series: lograft_cluster_bookie_live{job="lograft", node_id="1", bookie="3"}
        values: 1 0x5
    alert_rule_test:
      - { alertname: LograftBookieDown, eval_time: 1m30s }
      - alertname: LograftBookieDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, bookie: '3' }
            exp_annotations:
              summary: Bookie 3 is down.
              description: Start it, or decommission it if it is gone for good.

  - name: unreadable ledgers
    interval: 1m
    input_series:
      - series: lograft_cluster_unreadable_ledger_partitions{job="lograft", node_id="1"}
        values: 0 2x40
      - series: lograft_cluster_unreadable_ledger_partitions{job="lograft", node_id="2"}
        values: 0 2x40
    alert_rule_test:
      - { alertname: LograftLedgersUnreadable, eval_time: 1m }
      - alertname: LograftLedgersUnreadable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical }
            exp_annotations:
              summary: 2 ledger partitions may have records that cannot be read.
              description: Start the bookies that are down.

  - name: unwritable ledgers
    interval: 1m
    input_series:
      - series: lograft_cluster_unwritable_ledger_partitions{job="lograft", node_id="1"}
        values: 0 2x40
      - series: lograft_cluster_unwritable_ledger_partitions{job="lograft", node_id="2"}
        values: 0 2x40
    alert_rule_test:
      - { alertname: LograftLedgersUnwritable, eval_time: 1m }
      - alertname: LograftLedgersUnwritable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical }
            exp_annotations:
              summary: 2 ledger partitions cannot be written.
              description: Start the bookies that are down, or make room on those that are full.

  - name: a repair does not end, first for a lost bookie and then for damage
    interval: 1m
    input_series:
      - series: lograft_cluster_under_replicated_ledgers{job="lograft", node_id="1"}
        values: 4x19 0x20
      - series: lograft_bookie_damaged_ledgers{job="lograft", node_id="2"}
        values: 0x19 2x20
    alert_rule_test:
      - { alertname: LograftLedgersUnderReplicated, eval_time: 29m }
      - alertname: LograftLedgersUnderReplicated
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning }
            exp_annotations:
              summary: 2 ledgers are still short of a copy.
              description: Their repair needs a bookie that is up and has room.

  - name: a disk fills
    interval: 1m
    input_series:
      - series: lograft_disk_free_bytes{job="lograft", node_id="1", directory="/data"}
        values: 20x4 10x10
      - series: lograft_disk_capacity_bytes{job="lograft", node_id="1", directory="/data"}
        values: 100x15
    alert_rule_test:
      - { alertname: LograftDiskLow, eval_time: 9m }
      - alertname: LograftDiskLow
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, node_id: '1', directory: /data }
            exp_annotations:
              summary: Node 1 has 10% free in /data.
              description: Shorten retention, delete topics or grow the disk.

  - name: a full disk is reported at once
    interval: 1m
    input_series:
      - series: lograft_disk_full{job="lograft", node_id="1"}
        values: 0 1
    alert_rule_test:
      - { alertname: LograftDiskFull, eval_time: 30s }
      - alertname: LograftDiskFull
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: lograft, severity: critical, node_id: '1' }
            exp_annotations:
              summary: Node 1 refuses writes for lack of space.
              description: Writes resume by themselves once there is room.

  - name: a busy event loop
    interval: 1m
    input_series:
      - series: lograft_event_loop_delay_seconds_sum{job="lograft", instance="a"}
        values: 0+45x20
      - series: lograft_event_loop_delay_seconds_sum{job="lograft", instance="b"}
        values: 0+15x20
    alert_rule_test:
      - { alertname: LograftEventLoopBusy, eval_time: 5m }
      - alertname: LograftEventLoopBusy
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, instance: a }
            exp_annotations:
              summary: a is late with its work 75% of the time.
              description: It is short of processor time, or its machine is swapping.

  - name: slow writes, and not fetches that wait
    interval: 1m
    input_series:
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Produce", le="1"}
        values: 0+90x20
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Produce", le="2.5"}
        values: 0+100x20
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Produce", le="+Inf"}
        values: 0+100x20
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Fetch", le="1"}
        values: 0+90x20
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Fetch", le="2.5"}
        values: 0+100x20
      - series: lograft_request_duration_seconds_bucket{job="lograft", node_id="1", api="Fetch", le="+Inf"}
        values: 0+100x20
    alert_rule_test:
      - { alertname: LograftProduceSlow, eval_time: 10m }
      - alertname: LograftProduceSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, node_id: '1', api: Produce }
            exp_annotations:
              summary: One write in a hundred takes over a second on node 1.
              description: Look at its disk, and at those of its followers.

  - name: a group stays behind while its coordinator moves
    interval: 1m
    input_series:
      - series: lograft_group_lag_seconds{job="lograft", node_id="1", group="g", topic="t"}
        values: 600x4 stale
      - series: lograft_group_lag_seconds{job="lograft", node_id="2", group="g", topic="t"}
        values: _x5 600x10
      - series: lograft_group_lag_seconds{job="lograft", node_id="2", group="quick", topic="t"}
        values: 2x15
    alert_rule_test:
      - { alertname: LograftGroupLagging, eval_time: 9m }
      - alertname: LograftGroupLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, group: g, topic: t }
            exp_annotations:
              summary: The group g is 10m 0s behind in t.
              description: Its consumers are slow or gone. Delete a group that is no longer used.

  - name: a certificate has 14 days and 90 s left at first
    interval: 1m
    input_series:
      - series: lograft_certificate_expiry_timestamp_seconds{job="lograft", node_id="1", listener="SSL"}
        values: 1209690x5
    alert_rule_test:
      - { alertname: LograftCertificateExpiring, eval_time: 1m }
      - alertname: LograftCertificateExpiring
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: lograft, severity: warning, node_id: '1', listener: SSL }
            exp_annotations:
              summary: The certificate of SSL on node 1 has under 14 days left.
              description: Replace its keystore file. The node loads it without a restart.

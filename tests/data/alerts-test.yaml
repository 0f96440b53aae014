# For `promtool test rules`: each alert, once silent and once firing.
rule_files: [../../deploy/chart/files/alerts.yaml]

tests:
  - interval: 1m
    input_series:
      - {series: 'openstack_sync_service_down{kind="K",openstack_service="ironic",url="u",secret="n/s",entry="e",user="me"}', values: 1+0x9}
      - {series: 'openstack_sync_service_down{kind="L",openstack_service="ironic",url="u",secret="n/s",entry="e",user="me"}', values: 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncServiceDown, eval_time: 1m}
      - alertname: OpenStackSyncServiceDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, openstack_service: ironic, url: u}
            exp_annotations:
              summary: ironic at u fails, so nothing is synced with it
              description: It is used by [Secret n/s, entry e, user me]
              runbook_url: docs/metrics.md#openstacksyncservicedown

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_credential_refused{kind="K",url="u",secret="n/s",entry="e",user="me"}', values: 1+0x9}
      - {series: 'openstack_sync_credential_refused{kind="L",url="u",secret="n/s",entry="e",user="me"}', values: 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncCredentialRefused, eval_time: 1m}
      - alertname: OpenStackSyncCredentialRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, url: u, secret: n/s, entry: e, user: me}
            exp_annotations:
              summary: Entry e of Secret n/s is refused for user me at u
              runbook_url: docs/metrics.md#openstacksynccredentialrefused

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{kind="K",object="n/a",reason="Paused"}', values: 1+0x600 stale _x8 1+0x900}
    alert_rule_test:
      - {alertname: OpenStackSyncPauseForgotten, eval_time: 23h}
      - alertname: OpenStackSyncPauseForgotten
        eval_time: 24h5m
        exp_alerts:
          - exp_labels: {severity: info, kind: K, object: n/a}
            exp_annotations:
              summary: K n/a has been paused for a day
              runbook_url: docs/metrics.md#openstacksyncpauseforgotten

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{kind="K",reason="PruneHeld"}', values: 0+0x9 3+0x60}
    alert_rule_test:
      - {alertname: OpenStackSyncPruneHeld, eval_time: 9m}
      - alertname: OpenStackSyncPruneHeld
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, kind: K}
            exp_annotations:
              summary: 3 deletions of K wait for a person
              runbook_url: docs/metrics.md#openstacksyncpruneheld

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_prune_pending{kind="K"}', values: 1+0x9 2+0x60}
      - {series: 'openstack_sync_resources{kind="K",reason="PruneHeld"}', values: 1+0x70}
    alert_rule_test:
      - {alertname: OpenStackSyncPruneStuck, eval_time: 39m}
      - alertname: OpenStackSyncPruneStuck
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, kind: K}
            exp_annotations:
              summary: Deletions of K stay blocked or keep failing
              runbook_url: docs/metrics.md#openstacksyncprunestuck

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{kind="K",object="n/a",reason="Conflict"}', values: 1+0x60}
      - {series: 'openstack_sync_resource_not_ready{kind="K",object="n/b",reason="Invalid"}', values: 1+0x60}
    alert_rule_test:
      - {alertname: OpenStackSyncConflict, eval_time: 14m}
      - alertname: OpenStackSyncConflict
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: K, object: n/a, reason: Conflict}
            exp_annotations:
              summary: K n/a is in a lasting conflict
              runbook_url: docs/metrics.md#openstacksyncconflict

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{kind="K",object="n/a",reason="CompetingWriter"}', values: 1 stale}
    alert_rule_test:
      - {alertname: OpenStackSyncCompetingWriter, eval_time: 16m}
      - alertname: OpenStackSyncCompetingWriter
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, kind: K, object: n/a}
            exp_annotations:
              summary: Something else keeps rewriting the resource of K n/a
              runbook_url: docs/metrics.md#openstacksynccompetingwriter

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{kind="K",reason="Forbidden"}', values: 2+0x60}
      - {series: 'openstack_sync_resources{kind="K",reason="Paused"}', values: 1+0x60}
      # The alert for the service stands for these.
      - {series: 'openstack_sync_resources{kind="L",reason="Unavailable"}', values: 5+0x60}
      - {series: 'openstack_sync_service_down{kind="L"}', values: 1+0x60}
      - {series: 'openstack_sync_resources{kind="K",reason="Reconciled"}', values: 9+0x60}
    alert_rule_test:
      - {alertname: OpenStackSyncNotReady, eval_time: 29m}
      - alertname: OpenStackSyncNotReady
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, kind: K, reason: Forbidden}
            exp_annotations:
              summary: 2 of K say Forbidden
              runbook_url: docs/metrics.md#openstacksyncnotready

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_last_resync_timestamp_seconds{kind="K"}', values: 0+60x10 600+0x60}
      - {series: 'openstack_sync_last_resync_timestamp_seconds{kind="L"}', values: 0+0x70}
      - {series: 'openstack_sync_credential_refused{kind="L"}', values: 1+0x70}
    alert_rule_test:
      - {alertname: OpenStackSyncResyncStalled, eval_time: 44m}
      - alertname: OpenStackSyncResyncStalled
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: warning, kind: K}
            exp_annotations:
              summary: No resync of K has succeeded for over 30 minutes
              runbook_url: docs/metrics.md#openstacksyncresyncstalled

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_leader{pod="a"}', values: 1+0x9 0+0x60}
      - {series: 'openstack_sync_leader{pod="b"}', values: 0+0x70}
    alert_rule_test:
      - {alertname: OpenStackSyncNoLeader, eval_time: 14m}
      - alertname: OpenStackSyncNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No reconciler leads, so nothing is synced
              runbook_url: docs/metrics.md#openstacksyncnoleader

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_orphans{kind="K"}', values: 0+0x9 2+0x90}
    alert_rule_test:
      - {alertname: OpenStackSyncOrphans, eval_time: 69m}
      - alertname: OpenStackSyncOrphans
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: info, kind: K}
            exp_annotations:
              summary: 2 resources of K have our marker and no object
              runbook_url: docs/metrics.md#openstacksyncorphans

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_certificate_expiry_timestamp_seconds{pod="a"}', values: 9000000+0x9 stale}
    alert_rule_test:
      - {alertname: OpenStackSyncWebhookDown, eval_time: 14m}
      - alertname: OpenStackSyncWebhookDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No webhook is serving, so creates and edits are refused
              runbook_url: docs/metrics.md#openstacksyncwebhookdown

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_admission_total{result="error"}', values: 0+0x30 1+1x60}
      - {series: 'openstack_sync_admission_total{result="denied"}', values: 0+5x90}
    alert_rule_test:
      - {alertname: OpenStackSyncWebhookErrors, eval_time: 30m}
      - alertname: OpenStackSyncWebhookErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook keeps getting requests that it cannot judge
              runbook_url: docs/metrics.md#openstacksyncwebhookerrors

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_admission_duration_seconds_bucket{le="0.25"}', values: 0+10x30 300+0x60}
      - {series: 'openstack_sync_admission_duration_seconds_bucket{le="1"}', values: 0+10x90}
      - {series: 'openstack_sync_admission_duration_seconds_bucket{le="+Inf"}', values: 0+10x90}
    alert_rule_test:
      - {alertname: OpenStackSyncWebhookSlow, eval_time: 30m}
      - alertname: OpenStackSyncWebhookSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook takes over 250 ms for some requests
              runbook_url: docs/metrics.md#openstacksyncwebhookslow

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_certificate_expiry_timestamp_seconds{pod="a"}', values: 1210200+0x60}
    alert_rule_test:
      - {alertname: OpenStackSyncCertificateExpiring, eval_time: 24m}
      - alertname: OpenStackSyncCertificateExpiring
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The webhook's certificate expires within 14 days
              runbook_url: docs/metrics.md#openstacksynccertificateexpiring

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{kind="IronicHost",reason="FirmwareDrift"}', values: 2+0x90}
    alert_rule_test:
      - {alertname: OpenStackSyncFirmwareDrift, eval_time: 59m}
      - alertname: OpenStackSyncFirmwareDrift
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The BIOS of 2 hosts differs from Git
              runbook_url: docs/metrics.md#openstacksyncfirmwaredrift

  - interval: 1m
    input_series:
      # Ironic goes down, so the host's reason changes.
      - {series: 'openstack_sync_resource_not_ready{object="n/a",reason="FirmwareFailed"}', values: _x9 1 stale}
      - {series: 'openstack_sync_host_failed{object="n/a"}', values: _x9 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncFirmwareFailed, eval_time: 5m}
      - alertname: OpenStackSyncFirmwareFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, object: n/a}
            exp_annotations:
              summary: Changing the BIOS of n/a failed, and it may be powered off
              description: Change the value if it is wrong, and set the annotation retry on the host.
              runbook_url: docs/metrics.md#openstacksyncfirmwarefailed

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_firmware_halted', values: 0+0x19}
      - {series: 'openstack_sync_hosts_held_back', values: 0+0x9 3+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncFirmwareHalted, eval_time: 5m}
      - alertname: OpenStackSyncFirmwareHalted
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Failed changes of a BIOS keep other hosts from being changed
              description: Change the value, or set the annotation retry. Each host's status says where.
              runbook_url: docs/metrics.md#openstacksyncfirmwarehalted

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_hosts_with_old_agent', values: 3+0x90}
    alert_rule_test:
      - {alertname: OpenStackSyncOldAgent, eval_time: 59m}
      - alertname: OpenStackSyncOldAgent
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: 3 hosts last ran an agent that is too old
              runbook_url: docs/metrics.md#openstacksyncoldagent

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_hosts_with_retired_driver', values: 4+0x90}
    alert_rule_test:
      - {alertname: OpenStackSyncRetiredDriver, eval_time: 59m}
      - alertname: OpenStackSyncRetiredDriver
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: 4 hosts use a driver that Ironic has retired
              runbook_url: docs/metrics.md#openstacksyncretireddriver

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{object="n/a",reason="EnrollFailed"}', values: _x9 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncEnrollFailed, eval_time: 5m}
      - alertname: OpenStackSyncEnrollFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, object: n/a}
            exp_annotations:
              summary: Enrolling n/a failed, and is not tried again
              runbook_url: docs/metrics.md#openstacksyncenrollfailed

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{reason="Enrolling"}', values: 4+0x1000}
      - {series: 'openstack_sync_enroll_steps_total', values: 0+1x480 480+0x520}
    alert_rule_test:
      - {alertname: OpenStackSyncEnrollStalled, eval_time: 8h}
      - alertname: OpenStackSyncEnrollStalled
        eval_time: 16h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 4 nodes are being enrolled, and no step has begun or ended for hours
              runbook_url: docs/metrics.md#openstacksyncenrollstalled

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{kind="IronicHostProfile",object="n/a",reason="RolloutHalted"}', values: _x9 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncRolloutHalted, eval_time: 5m}
      - alertname: OpenStackSyncRolloutHalted
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, kind: IronicHostProfile, object: n/a}
            exp_annotations:
              summary: IronicHostProfile n/a is halted, and waits for a person
              runbook_url: docs/metrics.md#openstacksyncrollouthalted

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_rollout_last_progress_timestamp_seconds{kind="IronicHostRun",object="n/a"}', values: 0+60x240 14400+0x240}
    alert_rule_test:
      - {alertname: OpenStackSyncRolloutStalled, eval_time: 6h}
      - alertname: OpenStackSyncRolloutStalled
        eval_time: 7h5m
        exp_alerts:
          - exp_labels: {severity: warning, kind: IronicHostRun, object: n/a}
            exp_annotations:
              summary: No host of IronicHostRun n/a has started or ended for 3 hours
              runbook_url: docs/metrics.md#openstacksyncrolloutstalled

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resource_not_ready{object="n/a",reason="InstanceLost"}', values: _x9 1+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncInstanceFailed, eval_time: 5m}
      - alertname: OpenStackSyncInstanceFailed
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, object: n/a, reason: InstanceLost}
            exp_annotations:
              summary: The instance n/a says InstanceLost, and waits for a person
              runbook_url: docs/metrics.md#openstacksyncinstancefailed

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{reason="Deploying"}', values: 4+0x500}
      - {series: 'openstack_sync_deployments_total', values: 0+1x240 240+0x260}
    alert_rule_test:
      - {alertname: OpenStackSyncDeployStalled, eval_time: 4h}
      - alertname: OpenStackSyncDeployStalled
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 4 instances are being deployed, and none has begun or ended for hours
              runbook_url: docs/metrics.md#openstacksyncdeploystalled

  - interval: 1m
    input_series:
      - {series: 'openstack_sync_resources{kind="IronicInstance",reason="Deleting"}', values: 0+0x5 2+0x9}
    alert_rule_test:
      - {alertname: OpenStackSyncUndeployPending, eval_time: 5m}
      - alertname: OpenStackSyncUndeployPending
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: 2 instances have been deleted, and their servers may be undeployed
              runbook_url: docs/metrics.md#openstacksyncundeploypending

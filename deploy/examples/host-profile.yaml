# For the hosts with the label model=r7615. With this policy, differences are only reported.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHostProfile
metadata:
  name: r7615
spec:
  selector:
    matchLabels: {model: r7615}
  firmware:
    sriovEnabled: true
  settings:
    ProcTurboMode: Disabled
  components:
    - {name: bmc, version: 7.10.50, url: https://firmware.example.com/idrac-7.10.50.exe}
  rollout:
    policy: Report
    canaries: 1
    soak: 30m
    maxUnavailable: 10%
    topologyKey: rack
    window: {schedule: "0 22 * * Sat", duration: 6h, timeZone: America/Chicago}

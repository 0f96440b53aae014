# Runs once on each manageable host with the label rack=9 and `runs` in its annotation `allow`.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHostRun
metadata:
  name: inspect-rack-9
spec:
  selector:
    matchLabels: {rack: "9"}
  inspect: true
  startBefore: "2027-01-10T06:00:00Z"
  rollout:
    policy: WhenManageable
    maxUnavailable: 2

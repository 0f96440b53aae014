# The lab's machines refuse a serial number that starts with REFUSED.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHostProfile
metadata: {name: rack8}
spec:
  selector:
    matchLabels: {rack: "8"}
  settings: {SerialNumber: REFUSED-8}
  rollout: {policy: WhenManageable, canaries: 1, maxUnavailable: 2}

# For a node that is enrolled already. With this policy, differences are only reported.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHost
metadata:
  name: rack7-u12
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  node: rack7-u12
  firmwarePolicy: Report
  firmware:
    virtualizationEnabled: true
  minimumAgentVersion: "9.10"
---
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: HostFirmwareSettings
metadata:
  name: rack7-u12
spec:
  settings:
    BootMode: Uefi

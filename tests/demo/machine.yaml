# One of the lab's emulated machines. The demo fills in the emulator's address.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHost
metadata: {name: rack7-u12}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  node: rack7-u12
  firmwarePolicy: WhenManageable
  firmware: {sriovEnabled: false}
---
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicNode
metadata: {name: rack7-u12}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  nodeName: rack7-u12
  driver: redfish
  bmc:
    address: https://bmc.example.com
    systemId: /redfish/v1/Systems/d0000000-0000-4000-8000-000000000712
    credentialsRef: {secretName: bmc-rack7}
  interfaces: {inspect: redfish}
  enrollUntil: Available
  waitForHost: true

# One machine of a rack. The demo fills in its NUMBER and the emulator's address.
---
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicNode
metadata: {name: rack8-uNUMBER}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  nodeName: rack8-uNUMBER
  driver: redfish
  bmc:
    address: https://bmc.example.com
    systemId: /redfish/v1/Systems/d0000000-0000-4000-8000-00000000080NUMBER
    credentialsRef: {secretName: bmc-rack7}
  enrollUntil: Manageable
---
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicHost
metadata:
  name: rack8-uNUMBER
  labels: {rack: "8"}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  node: rack8-uNUMBER
  firmwarePolicy: WhenManageable

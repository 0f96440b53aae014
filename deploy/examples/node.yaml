# This only creates the node. With enrollUntil: Available, the machine is also inspected, and its
# disks are ERASED. It needs a Secret with the BMC's login; see docs/guides/enrol-a-rack.md.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicNode
metadata:
  name: rack7-u14
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  nodeName: rack7-u14
  driver: redfish
  bmc:
    address: https://bmc-rack7-u14.example.com
    systemId: /redfish/v1/Systems/1
    credentialsRef: {secretName: bmc-rack7}
  interfaces: {boot: redfish-virtual-media, inspect: redfish}
  resourceClass: gp.large
  traits: [CUSTOM_RACK_7]
  ports:
    - {address: "52:54:00:12:34:56", physicalNetwork: physnet1, pxeEnabled: true}
  enrollUntil: Enrolled

# One of the lab's emulated machines. The demo fills in the addresses of the emulator and its images.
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
  interfaces: {inspect: redfish, deploy: direct, network: neutron}
  resourceClass: gp.large
  driverInfo:
    deploy_kernel: https://images.example.com/agent.kernel
    deploy_ramdisk: https://images.example.com/agent.initramfs
  ports:
    - address: "02:d1:00:00:07:12"
      pxeEnabled: true
      localLinkConnection: {switch_id: "02:00:00:00:00:07", port_id: Ethernet12}
  enrollUntil: Available
  waitForHost: true

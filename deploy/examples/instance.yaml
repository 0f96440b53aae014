apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicInstance
metadata: {name: web-1}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  # Neutron and Glance need a project.
  networkCredentialsRef: {secretName: openstack, cloudName: admin}
  hostname: web-1
  # This OVERWRITES the disk of an available node of this class.
  node: {resourceClass: gp.large}
  image:
    url: https://images.example.com/debian-13.qcow2
    checksum: https://images.example.com/SHA256SUMS
  nics: [{network: provisioning}]
  sshKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEV4YW1wbGVFeGFtcGxlRXhhbXBsZUV4YW1wbGUh ops@example.com]
  users: [{name: ops, sudo: true}]
  # With Delete, deleting this object undeploys the server, and its data is LOST.
  deletionPolicy: Delete

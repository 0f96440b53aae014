# The demo fills in the address of the lab's images.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicInstance
metadata: {name: web-1}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  networkCredentialsRef: {secretName: openstack, cloudName: admin}
  hostname: web-1
  node: {resourceClass: gp.large}
  image:
    url: https://images.example.com/disk/debian-13.raw
    checksum: https://images.example.com/disk/debian-13.raw.sha256
  nics: [{network: provisioning}]
  deletionPolicy: Delete

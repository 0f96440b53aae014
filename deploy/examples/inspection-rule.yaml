# Copies the model of each machine in rack 7 into its node's extra.
apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicInspectionRule
metadata:
  name: note-model
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  description: Note the model
  conditions:
    - op: contains
      args: {value: "{node.name}", regex: "^rack7-"}
  actions:
    - op: set-attribute
      args: {path: /extra/model, value: "{inventory[system_vendor][product_name]}"}

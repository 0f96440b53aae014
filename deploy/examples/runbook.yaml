apiVersion: ironic.understack.rackspace.net/v1alpha1
kind: IronicRunbook
metadata:
  name: bios-baseline
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: system-admin}
  runbookName: bios-baseline
  description: Reset the BIOS, then apply the site's settings
  public: true
  disableRamdisk: true
  traits: [CUSTOM_COMPUTE]
  steps:
    - {interface: bios, step: factory_reset, order: 1}
    - interface: bios
      step: apply_configuration
      order: 2
      args:
        settings:
          - {name: BootMode, value: Uefi}

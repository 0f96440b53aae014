---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironicrunbooks.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicRunbook
    listKind: IronicRunbookList
    plural: ironicrunbooks
    shortNames:
    - irb
    singular: ironicrunbook
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.runbookName
      name: Runbook
      type: string
    - jsonPath: .spec.description
      name: Description
      priority: 1
      type: string
    - jsonPath: .spec.public
      name: Public
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A runbook in Ironic: a named list of steps for cleaning or servicing nodes."
        properties:
          spec:
            description: The runbook as it should be in OpenStack.
            properties:
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: At most 255 characters. Needs Ironic API 1.112.
                type: string
              disableRamdisk:
                description: "Run the steps without booting the agent's ramdisk. Default: false."
                type: boolean
              extra:
                description: Free-form metadata. Entries that others add in Ironic are left alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              owner:
                description: "The id of the project that owns the runbook. Unset: the owner is left as it is, a project-scoped credential owns what it creates, and no other project's runbook is adopted."
                type: string
              public:
                description: "Let every project use the runbook. Needs a system-scoped credential, and excludes `owner`. Default: false."
                type: boolean
              runbookName:
                description: "The name in Ironic: 1 to 255 of `A-Za-z0-9._~-`, and not `.`, `..` or a UUID. Names that differ only in case clash. Changing it renames the runbook, or moves this object to the runbook of that name if another object had it."
                type: string
              steps:
                description: What the runbook does; at least one step.
                items:
                  properties:
                    args:
                      description: "The step's arguments. Those of Ironic's well-known steps are checked. Any value may be `{valueFrom: {secretKeyRef: {name, key}}}`, for a Secret with the label `send-to-ironic`."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    interface:
                      description: The driver interface that offers the step.
                      enum:
                      - bios
                      - deploy
                      - firmware
                      - management
                      - power
                      - raid
                      - vendor
                      type: string
                    order:
                      description: Steps run from the lowest order to the highest; 0 or more.
                      format: int64
                      type: integer
                    step:
                      description: The step's name, such as `apply_configuration`. An interface and step may appear once.
                      type: string
                  required:
                  - interface
                  - order
                  - step
                  type: object
                type: array
              traits:
                description: "A node can run the runbook if it has one of these traits: `CUSTOM_` followed by `A-Z0-9_`, or a standard trait. Below Ironic API 1.112, the name must be the only one."
                items:
                  type: string
                type: array
            required:
            - cloudCredentialsRef
            - runbookName
            - steps
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              secretVersions:
                additionalProperties:
                  type: string
                description: The UID and `resourceVersion` of each Secret whose values were last sent, by its name.
                type: object
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironicdeploytemplates.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicDeployTemplate
    listKind: IronicDeployTemplateList
    plural: ironicdeploytemplates
    shortNames:
    - idt
    singular: ironicdeploytemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.templateName
      name: Template
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A deploy template in Ironic: steps that join a deployment which asks for its trait."
        properties:
          spec:
            description: The deploy template as it should be in OpenStack.
            properties:
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              extra:
                description: Free-form metadata. Entries that others add in Ironic are left alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              steps:
                description: What the template adds to a deployment, or changes in it; at least one step.
                items:
                  properties:
                    args:
                      description: "The step's arguments. Those of Ironic's well-known steps are checked. Any value may be `{valueFrom: {secretKeyRef: {name, key}}}`, for a Secret with the label `send-to-ironic`."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    interface:
                      description: The driver interface that offers the step.
                      enum:
                      - bios
                      - deploy
                      - firmware
                      - management
                      - power
                      - raid
                      - vendor
                      type: string
                    priority:
                      description: Steps run from the highest priority to the lowest. 0 disables the step.
                      format: int64
                      type: integer
                    step:
                      description: The step's name, such as `apply_configuration`. An interface and step may appear once.
                      type: string
                  required:
                  - interface
                  - priority
                  - step
                  type: object
                type: array
              templateName:
                description: "The trait that selects the template: `CUSTOM_` followed by `A-Z0-9_`, or a standard trait. Changing it renames the template, or moves this object to the template of that name if another object had it."
                type: string
            required:
            - cloudCredentialsRef
            - steps
            - templateName
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              secretVersions:
                additionalProperties:
                  type: string
                description: The UID and `resourceVersion` of each Secret whose values were last sent, by its name.
                type: object
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: neutronsegmentranges.neutron.understack.rackspace.net
spec:
  group: neutron.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: NeutronSegmentRange
    listKind: NeutronSegmentRangeList
    plural: neutronsegmentranges
    shortNames:
    - nsr
    singular: neutronsegmentrange
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Range
      priority: 1
      type: string
    - jsonPath: .spec.network_type
      name: Type
      type: string
    - jsonPath: .spec.physical_network
      name: Physnet
      type: string
    - jsonPath: .spec.minimum
      name: Min
      type: integer
    - jsonPath: .spec.maximum
      name: Max
      type: integer
    - jsonPath: .spec.shared
      name: Shared
      priority: 1
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A network segment range in Neutron: the VLAN or tunnel ids that project networks draw from."
        properties:
          spec:
            description: The segment range as it should be in OpenStack.
            properties:
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              maximum:
                description: "The last id of the range: up to 4094 for `vlan`, 16777215 for `vxlan` and `geneve`, and 2147483647 for `gre`."
                format: int64
                type: integer
              minimum:
                description: The first id of the range; 1 or more.
                format: int64
                type: integer
              name:
                description: At most 241 characters. A new range is called `understack-sr:<name>` in Neutron. Changing it renames the range, or moves this object to the range of that name if another object had it.
                type: string
              network_type:
                description: The kind of segment. Immutable once synced.
                enum:
                - vlan
                - vxlan
                - gre
                - geneve
                type: string
              physical_network:
                description: At most 64 characters. Required for `vlan`, and refused for the other types. Immutable once synced.
                type: string
              project_id:
                description: The id of the one project that may draw from the range. Required when `shared` is false, and refused when that is unset. Immutable once synced.
                type: string
              shared:
                description: "Whether every project may draw from the range. Default: true. Immutable once synced."
                type: boolean
            required:
            - cloudCredentialsRef
            - maximum
            - minimum
            - name
            - network_type
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: neutronrouterflavors.neutron.understack.rackspace.net
spec:
  group: neutron.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: NeutronRouterFlavor
    listKind: NeutronRouterFlavorList
    plural: neutronrouterflavors
    shortNames:
    - nrf
    singular: neutronrouterflavor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Flavor
      type: string
    - jsonPath: .spec.is_enabled
      name: Enabled
      priority: 1
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A router flavor in Neutron, with the service profiles that implement it.
        properties:
          spec:
            description: The router flavor as it should be in OpenStack.
            properties:
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: At most 1024 characters, of which the ownership markers take some.
                type: string
              is_enabled:
                description: "Whether new routers may use the flavor. Default: true."
                type: boolean
              name:
                description: At most 255 characters. Changing it renames the flavor, or moves this object to the flavor of that name if another object had it.
                type: string
              service_profiles:
                description: The profiles to bind, and no others; at least one. Routers use only one of them.
                items:
                  properties:
                    description:
                      description: At most 1024 characters.
                      type: string
                    driver:
                      description: The class path of a provider under `[service_providers]` in Neutron's configuration.
                      type: string
                    is_enabled:
                      description: "Default: true."
                      type: boolean
                    meta_info:
                      description: Free-form settings for the driver, such as `vni_alloc`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - driver
                  type: object
                type: array
              service_type:
                description: "`L3_ROUTER_NAT`, which is also the default. Immutable once synced."
                type: string
            required:
            - cloudCredentialsRef
            - name
            - service_profiles
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: neutronsubnetpools.neutron.understack.rackspace.net
spec:
  group: neutron.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: NeutronSubnetPool
    listKind: NeutronSubnetPoolList
    plural: neutronsubnetpools
    shortNames:
    - nsp
    singular: neutronsubnetpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Pool
      type: string
    - jsonPath: .spec.address_scope.name
      name: Scope
      type: string
    - jsonPath: .spec.shared
      name: Shared
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A subnet pool in Neutron: the addresses that subnets are allocated from."
        properties:
          spec:
            description: The subnet pool as it should be in OpenStack.
            properties:
              address_scope:
                description: "The address scope that the pool is in. Unset: none."
                properties:
                  create:
                    description: "Create the named scope if it is missing. A scope is never deleted. Default: true."
                    type: boolean
                  id:
                    description: The UUID of a scope that exists. Give either this or `name`.
                    type: string
                  name:
                    description: The name of a scope of the pool's IP version. Give either this or `id`.
                    type: string
                  project_id:
                    description: "The id of the project that owns the named scope. Unset: the pool's project, or any if the scope is shared."
                    type: string
                  shared:
                    description: "Whether a scope that is created is shared. Default: true."
                    type: boolean
                type: object
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              default_prefix_length:
                description: "The length of a subnet that asks for none. Default: the minimum."
                format: int64
                type: integer
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: At most 255 characters, of which the ownership marker takes some.
                type: string
              is_default:
                description: "Whether this is the cloud's one default pool of its IP version. Default: false."
                type: boolean
              maximum_prefix_length:
                description: "The length of the smallest subnet. Default: 32 for IPv4, and 128 for IPv6."
                format: int64
                type: integer
              minimum_prefix_length:
                description: "The length of the largest subnet. Default: 8 for IPv4, and 64 for IPv6."
                format: int64
                type: integer
              name:
                description: At most 255 characters. Changing it renames the pool, or moves this object to the pool of that name if another object had it.
                type: string
              nautobot:
                description: Take the prefixes from Nautobot. Give either this or `prefixes`.
                properties:
                  api_version:
                    description: "The version of Nautobot's REST API. Default: \"2.0\"."
                    type: string
                  prefix_refs:
                    description: The prefixes; at least one.
                    items:
                      properties:
                        id:
                          description: The prefix's UUID in Nautobot.
                          type: string
                      required:
                      - id
                      type: object
                    type: array
                  require:
                    description: What each prefix must be in Nautobot, before any is used.
                    properties:
                      location:
                        description: "The name of one of its locations. Default: the reconciler's `--nautobot-location`."
                        type: string
                      namespace:
                        description: The name of its IPAM namespace.
                        type: string
                      status:
                        description: The name of its status, such as `Active`.
                        type: string
                      tags:
                        description: Tags that it must all have.
                        items:
                          type: string
                        type: array
                      type:
                        description: Its type, such as `pool`.
                        type: string
                    type: object
                  tokenSecretRef:
                    description: Where the API token is.
                    properties:
                      key:
                        description: The key in it.
                        type: string
                      secretName:
                        description: A Secret in this object's namespace.
                        type: string
                    required:
                    - key
                    - secretName
                    type: object
                  url:
                    description: Nautobot's base URL. The reconciler calls it only if it was given as `--nautobot-url`.
                    type: string
                required:
                - prefix_refs
                - tokenSecretRef
                - url
                type: object
              prefixes:
                description: CIDRs of one IP version. Give either these or `nautobot`. Once synced, addresses can be added and not removed.
                items:
                  type: string
                type: array
              project_id:
                description: "The id of the project that owns the pool. Unset: the credential's, or that of a pool which this operator or the Python one has marked. Immutable once synced."
                type: string
              shared:
                description: "Whether every project may use the pool. Unset: false for a new pool, and either for an existing one. Immutable once synced."
                type: boolean
              tags:
                description: At most 49. Tags that others add in Neutron are left alone.
                items:
                  type: string
                type: array
            required:
            - cloudCredentialsRef
            - name
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              prefixes:
                description: The prefixes that were last synced.
                items:
                  properties:
                    cidr:
                      description: The prefix.
                      type: string
                    id:
                      description: Its UUID in Nautobot.
                      type: string
                    url:
                      description: Its page in Nautobot.
                      type: string
                  required:
                  - cidr
                  type: object
                type: array
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironicinspectionrules.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicInspectionRule
    listKind: IronicInspectionRuleList
    plural: ironicinspectionrules
    shortNames:
    - iir
    singular: ironicinspectionrule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .spec.description
      name: Description
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One of Ironic's inspection rules. It is tried on every node, at every inspection.
        properties:
          spec:
            description: The inspection rule as it should be in OpenStack.
            properties:
              actions:
                description: What the rule does, in this order; at least one.
                items:
                  properties:
                    args:
                      description: Its arguments, by their names. Text may have fields such as `{node.name}` or `{inventory[cpu][count]}`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    loop:
                      description: Repeats it for each of these, as `{item}`.
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    multiple:
                      description: "Which results of a condition's loop count. Default: `any`."
                      enum:
                      - any
                      - all
                      - first
                      - last
                      type: string
                    op:
                      description: The operator, such as `eq` or `set-attribute`. In a condition, a leading `!` inverts it.
                      type: string
                  required:
                  - args
                  - op
                  type: object
                type: array
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              conditions:
                description: All of these must hold. With none, the rule applies to every node.
                items:
                  properties:
                    args:
                      description: Its arguments, by their names. Text may have fields such as `{node.name}` or `{inventory[cpu][count]}`.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    loop:
                      description: Repeats it for each of these, as `{item}`.
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    multiple:
                      description: "Which results of a condition's loop count. Default: `any`."
                      enum:
                      - any
                      - all
                      - first
                      - last
                      type: string
                    op:
                      description: The operator, such as `eq` or `set-attribute`. In a condition, a leading `!` inverts it.
                      type: string
                  required:
                  - args
                  - op
                  type: object
                type: array
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: What the rule is for. It shares 255 characters with the ownership marker.
                type: string
              phase:
                description: When it runs. Ironic has only `main`, the default.
                type: string
              priority:
                description: "0 to 9999. The highest runs first, so where two rules set one field, the lowest wins. Default: 0."
                format: int64
                type: integer
              sensitive:
                description: "Make Ironic hide the conditions and actions. That cannot be undone. Default: false."
                type: boolean
              uuid:
                description: "The UUID of a rule to adopt, or to create. It cannot change. Unset: one that is made from this object's namespace and name."
                type: string
            required:
            - actions
            - cloudCredentialsRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironicnodes.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicNode
    listKind: IronicNodeList
    plural: ironicnodes
    shortNames:
    - irn
    singular: ironicnode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .spec.bmc.address
      name: BMC
      priority: 1
      type: string
    - jsonPath: .spec.enrollUntil
      name: Until
      type: string
    - jsonPath: .status.reached
      name: Reached
      type: string
    - jsonPath: .status.provisionState
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A machine to enrol in Ironic, and how far to bring it. A field that is unset is left as it is.
        properties:
          spec:
            description: The node as it should be in OpenStack.
            properties:
              bmc:
                description: "The machine's BMC. Once the node has left `enroll`, it can become another only with the annotation `allow: new-bmc`."
                properties:
                  address:
                    description: For Redfish a URL, such as `https://bmc.example.com`. For IPMI, `host` or `host:port`.
                    type: string
                  credentialsRef:
                    description: "A Secret with the keys `username` and `password`, and the label `send-to-ironic`. Unset: the node's login is left as it is."
                    properties:
                      secretName:
                        description: A Secret in this object's namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  systemId:
                    description: "The machine's path in Redfish, such as `/redfish/v1/Systems/1`. Unset: the BMC's only system."
                    type: string
                  verifyCA:
                    description: "Whether Ironic checks the Redfish BMC's certificate. Unset: left as it is; Ironic's default is true."
                    type: boolean
                required:
                - address
                type: object
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              conductorGroup:
                description: The group of conductors that manage the node.
                type: string
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              description:
                description: At most 4,096 characters.
                type: string
              driver:
                description: The hardware type, such as `redfish`, `idrac` or `ipmi`.
                type: string
              driverInfo:
                description: More entries for `driver_info`, such as `deploy_kernel`, and no secret. Others' are left alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              enrollUntil:
                description: "How far to bring a node from `enroll`. `Enrolled`, the default: nowhere. `Manageable`: Ironic logs in to the BMC. `Inspected`: it inspects the machine too, which may REBOOT it. `Available`: it runs the site's automated cleaning too, DISK ERASE INCLUDED."
                enum:
                - Enrolled
                - Manageable
                - Inspected
                - Available
                type: string
              extra:
                description: Free-form metadata. Entries that others add in Ironic are left alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              interfaces:
                additionalProperties:
                  type: string
                description: "The driver's interfaces, such as `{boot: redfish-virtual-media, inspect: redfish}`."
                type: object
              nodeName:
                description: "The name in Ironic: 1 to 255 of `A-Za-z0-9._~-`, and not a UUID. Changing it renames the node, or moves this object to the node of that name if another object had it."
                type: string
              owner:
                description: The id of the project that owns the node.
                type: string
              ports:
                description: Ports for the node to have. Those that inspection or others add are left alone.
                items:
                  properties:
                    address:
                      description: The NIC's MAC address.
                      type: string
                    localLinkConnection:
                      additionalProperties:
                        type: string
                      description: "Its switch port, with Ironic's keys: `switch_id`, `port_id` and `switch_info`. Unset: left as it is."
                      type: object
                    physicalNetwork:
                      description: "The physical network that it is cabled to; 1 to 64 characters. Unset: left as it is."
                      type: string
                    pxeEnabled:
                      description: "Whether the machine may boot from it. Unset: left as it is."
                      type: boolean
                  required:
                  - address
                  type: object
                type: array
              properties:
                description: Entries for `properties`, such as `root_device`. They are put back after an inspection.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resourceClass:
                description: What flavors and allocations ask for; 1 to 80 characters.
                type: string
              traits:
                description: Traits for the node to have. Those that others add are left alone.
                items:
                  type: string
                type: array
              waitForHost:
                description: "Keep the node manageable until an IronicHost for it is Ready, so that its BIOS is changed first and its disks are erased once. Default: false."
                type: boolean
            required:
            - cloudCredentialsRef
            - driver
            - nodeName
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              enrollment:
                description: The reconciler's own steps on the way to `enrollUntil`.
                properties:
                  error:
                    description: Why it failed. With another phase than `Failed`, the node is being recovered from that.
                    type: string
                  goal:
                    description: "A digest of the parts of the spec whose change starts a failed step again. Unset: only `retry` does."
                    type: string
                  node:
                    description: The UUID of the node. It never goes on with another, even one of the same name.
                    type: string
                  phase:
                    description: "`Resting`: no step is under way. `Pending`: its request is not sent yet. `Sent`: Ironic may have it. `Accepted`: Ironic has it. `Failed`: it is not tried again."
                    enum:
                    - Resting
                    - Pending
                    - Sent
                    - Accepted
                    - Failed
                    type: string
                  position:
                    description: The node's provision state, and the times of its last change and its last inspection, when it was last seen at rest. While they stand, nobody has moved it.
                    type: string
                  reached:
                    description: How far these steps have brought the node.
                    enum:
                    - Enrolled
                    - Manageable
                    - Inspected
                    - Available
                    type: string
                  retry:
                    description: A digest of the annotation `retry` as the step began, or as it failed.
                    type: string
                  step:
                    description: The step that is under way, or that failed.
                    enum:
                    - manage
                    - inspect
                    - provide
                    type: string
                required:
                - node
                - phase
                - position
                - reached
                type: object
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              login:
                description: What the BMC's login was last sent for. It is sent again when this changes.
                properties:
                  retry:
                    description: A digest of the annotation `retry`.
                    type: string
                  secretVersions:
                    additionalProperties:
                      type: string
                    description: The UID and `resourceVersion` of the Secret, by its name.
                    type: object
                type: object
              maintenance:
                description: Whether the node is in maintenance.
                type: boolean
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              powerState:
                description: The node's power state.
                type: string
              provisionState:
                description: The node's provision state.
                type: string
              reached:
                description: How far the node has come, whoever brought it there.
                enum:
                - Enrolled
                - Manageable
                - Inspected
                - Available
                type: string
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironichosts.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicHost
    listKind: IronicHostList
    plural: ironichosts
    shortNames:
    - ihost
    singular: ironichost
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.node
      name: Node
      type: string
    - jsonPath: .spec.firmwarePolicy
      name: Policy
      type: string
    - jsonPath: .status.provisionState
      name: State
      type: string
    - jsonPath: .status.powerState
      name: Power
      type: string
    - jsonPath: .status.hardware.model
      name: Model
      priority: 1
      type: string
    - jsonPath: .status.hardware.serialNumber
      name: Serial
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A node that is already enrolled in Ironic, and what its BIOS should be. It is never enrolled, provisioned or deleted from here.
        properties:
          spec:
            description: The node as it should be in OpenStack.
            properties:
              bootInterface:
                description: "The node's boot interface, such as `redfish-https`. Unset: left as it is."
                type: string
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              firmware:
                description: BIOS features by names that fit any vendor. They win over HostFirmwareSettings and profiles.
                properties:
                  simultaneousMultithreadingEnabled:
                    description: "Hyper-threading. Unset: left as it is."
                    type: boolean
                  sriovEnabled:
                    description: "SR-IOV. Unset: left as it is."
                    type: boolean
                  virtualizationEnabled:
                    description: "Intel VT-x or AMD-V. Unset: left as it is."
                    type: boolean
                type: object
              firmwarePolicy:
                description: "What may be done to change the BIOS. `Report`, the default: nothing. `WhenManageable`: clean a manageable node. `WhenIdle`: also an available one, whose way back runs automated cleaning, DISK ERASE INCLUDED. `Always`: also service an active node, which REBOOTS it."
                enum:
                - Report
                - WhenManageable
                - WhenIdle
                - Always
                type: string
              minimumAgentVersion:
                description: The oldest ramdisk agent that `AgentSupported` accepts, such as "9.10".
                type: string
              node:
                description: The node's name or UUID. Once synced, it can change only to `status.nodeName`.
                type: string
              shard:
                description: "The node's shard. Unset: left as it is. Needs Ironic API 1.82."
                type: string
            required:
            - cloudCredentialsRef
            - node
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              agentVersion:
                description: The version of the ramdisk agent that last reported from the node.
                type: string
              apply:
                description: The change or the run that is under way, or that failed.
                properties:
                  cause:
                    description: "What the failure is put down to. `Values`: the settings. `Node`: something else that Ironic failed or refused. `Moved`: someone else moved the node. `Stopped`: maintenance, or a lower policy."
                    enum:
                    - Values
                    - Node
                    - Moved
                    - Stopped
                    type: string
                  deferred:
                    description: How many values differed and were left for other profiles, or for the host's own turn.
                    format: int64
                    type: integer
                  error:
                    description: Why it failed.
                    type: string
                  from:
                    description: The provision state that the node was in, and is to be in again.
                    type: string
                  hasBegun:
                    description: An earlier phase has been carried out, so a window that closes does not stop it.
                    type: boolean
                  phase:
                    description: How far it has come.
                    enum:
                    - Managing
                    - Applying
                    - Returning
                    - Failed
                    - Recovering
                    type: string
                  request:
                    description: "The phase's request. `Pending`: not sent yet. `Sent`: Ironic may have it. `Stalled`: it could not be sent for 30 seconds, so other hosts go first."
                    enum:
                    - Pending
                    - Sent
                    - Stalled
                    type: string
                  retry:
                    description: A digest of the annotation `retry` as the phase began.
                    type: string
                  rollout:
                    description: "The profile or the run that it is for. Unset: the host's own values."
                    properties:
                      asked:
                        description: The run, or a digest of each of the profile's entries that is sent. A failure counts for as long as the profile has all of them.
                        items:
                          type: string
                        type: array
                      kind:
                        description: Whether it is a profile or a run.
                        enum:
                        - IronicHostProfile
                        - IronicHostRun
                        type: string
                      name:
                        description: Its name.
                        type: string
                      retry:
                        description: When it had last got a new `retry`, as the phase began.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  settings:
                    description: A digest of the settings that were wanted.
                    type: string
                  since:
                    description: When the phase began, stalled or was resumed.
                    type: string
                  stamp:
                    description: The node's `provision_updated_at` as the phase began. While it stands, the phase's request has not reached Ironic.
                    type: string
                  staysManageable:
                    description: Someone else has moved the node, so only `retry` makes it available again.
                    type: boolean
                  task:
                    description: "The work that it does. Unset: it changes settings or firmware."
                    enum:
                    - bios
                    - runbook
                    - inspection
                    type: string
                  values:
                    additionalProperties:
                      type: string
                    description: "What is sent: settings, one component, or a run."
                    type: object
                required:
                - from
                - phase
                - settings
                - stamp
                type: object
              biosInterface:
                description: The node's BIOS interface. With `no-bios`, nothing can be read or changed.
                type: string
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              components:
                description: The versions of the machine's firmware, as Ironic last read them.
                items:
                  properties:
                    name:
                      description: Such as `bios` or `bmc`.
                      type: string
                    version:
                      description: Its present version.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              componentsReadAt:
                description: The node's `provision_updated_at` when `components` was read. It is read again when that changes.
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              failedValues:
                description: The values that failed on this host, and those that it needs and that failed on another. They are sent to a host only after that host gets a new `retry`.
                items:
                  properties:
                    at:
                      description: When it failed.
                      type: string
                    host:
                      description: The host on which it failed, as `namespace/name`, or the node if no host is known.
                      type: string
                    node:
                      description: The UUID of its node.
                      type: string
                    setting:
                      description: The setting's name.
                      type: string
                    uid:
                      description: That host's UID, or empty.
                      type: string
                    value:
                      description: Its value.
                      type: string
                  required:
                  - at
                  - host
                  - node
                  - setting
                  - uid
                  - value
                  type: object
                type: array
              hardware:
                description: What the last inspection found.
                properties:
                  cpu:
                    description: Its processors.
                    properties:
                      architecture:
                        description: Such as `x86_64`.
                        type: string
                      count:
                        description: How many threads they have together.
                        format: int64
                        type: integer
                      model:
                        description: Their model.
                        type: string
                    type: object
                  disks:
                    description: Its disks.
                    items:
                      properties:
                        name:
                          description: Its name, without `/dev/`.
                          type: string
                        rotational:
                          description: Whether it is a spinning disk.
                          type: boolean
                        sizeGiB:
                          description: Its size, rounded down.
                          format: int64
                          type: integer
                      type: object
                    type: array
                  inspectedAt:
                    description: When the inspection ended. The inventory is read again when that changes.
                    type: string
                  memoryMiB:
                    description: Its physical memory.
                    format: int64
                    type: integer
                  model:
                    description: Its product name.
                    type: string
                  nics:
                    description: Its network interfaces.
                    items:
                      properties:
                        address:
                          description: Its MAC address.
                          type: string
                        name:
                          description: Its name to the agent, or its id to the BMC.
                          type: string
                      type: object
                    type: array
                  omitted:
                    description: How many disks and NICs are left out, to keep this under 8 KiB.
                    format: int64
                    type: integer
                  serialNumber:
                    description: Its serial number.
                    type: string
                  vendor:
                    description: The machine's maker.
                    type: string
                type: object
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              maintenance:
                description: Whether the node is in maintenance.
                type: boolean
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              nodeName:
                description: The node's present name. A host follows a node that is renamed.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              powerState:
                description: The node's power state.
                type: string
              profiles:
                description: The IronicHostProfiles that match this host, from the highest priority down.
                items:
                  type: string
                type: array
              provisionState:
                description: The node's provision state.
                type: string
              retry:
                description: The annotation `retry`, as it was last seen.
                properties:
                  at:
                    description: When it got that value. Unset if the object was created with it.
                    type: string
                  digest:
                    description: A digest of its value.
                    type: string
                required:
                - digest
                type: object
              rollouts:
                description: Where this host stands in each profile and run, and why it has not started.
                items:
                  properties:
                    kind:
                      description: Whether it is a profile or a run.
                      enum:
                      - IronicHostProfile
                      - IronicHostRun
                      type: string
                    message:
                      description: The same in full.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    reason:
                      description: Why the host has not started or has failed, in one word.
                      type: string
                    revision:
                      description: A digest of what the rollout asked for when this was written.
                      type: string
                    state:
                      description: Where this host stands in it.
                      enum:
                      - Done
                      - Running
                      - Pending
                      - Blocked
                      - Failed
                      type: string
                    succeededAt:
                      description: When this revision succeeded on the host. The first such hosts are its canaries.
                      type: string
                    terms:
                      description: A digest of its policy, its priority, its runbook's traits and its annotation `retry` then.
                      type: string
                  required:
                  - kind
                  - name
                  - revision
                  - state
                  - terms
                  type: object
                type: array
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              step:
                description: The clean or service step that Ironic is running.
                properties:
                  name:
                    description: Its interface and name, such as `bios.apply_configuration`.
                    type: string
                  since:
                    description: When it was first seen to run.
                    type: string
                required:
                - name
                - since
                type: object
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              traits:
                description: The node's traits. It can run a runbook that has one of them.
                items:
                  type: string
                type: array
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
              waitingFor:
                description: Some of the hosts that this one waits for, because they are being changed or have failed.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironicinstances.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicInstance
    listKind: IronicInstanceList
    plural: ironicinstances
    shortNames:
    - iin
    singular: ironicinstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hostname
      name: Hostname
      priority: 1
      type: string
    - jsonPath: .status.node
      name: Node
      type: string
    - jsonPath: .status.provisionState
      name: State
      type: string
    - jsonPath: .status.addresses[0].ip
      name: Address
      type: string
    - jsonPath: .status.powerState
      name: Power
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A server: an image on a node that Ironic allocates, with its Neutron ports. While it holds a node, only `deletionPolicy` and the credentials may be edited. `deletionPolicy` is required; with `Delete`, deleting this object undeploys the server, and ITS DATA IS LOST."
        properties:
          spec:
            description: The server as it should be in OpenStack.
            properties:
              allocationUUID:
                description: Adopts the server of this allocation, such as one that Metalsmith has deployed. It is never deployed again.
                type: string
              cloudCredentialsRef:
                description: The cloud to sync to, and the credentials for it.
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              deletionPolicy:
                description: "What deleting this object does to its resource in OpenStack: `Delete` deletes it and `Orphan` keeps it. Unset: delete it if openstack-sync created it, keep it if adopted. A node is deleted only with `Delete`, and an instance must give a policy."
                enum:
                - Delete
                - Orphan
                type: string
              hostname:
                description: The server's host name, and the name of its allocation, which is unique in the cloud.
                type: string
              image:
                description: What OVERWRITES the node's disk. Required, unless `allocationUUID` is set.
                properties:
                  checksum:
                    description: The SHA-256, SHA-512 or MD5 of the image at an HTTP `url`, or the URL of a list of them.
                    type: string
                  diskFormat:
                    description: "The format of the image at `url`, such as `qcow2`. Default: `raw` if the URL ends in `.raw`."
                    type: string
                  id:
                    description: The UUID of an image in Glance.
                    type: string
                  kernelUrl:
                    description: With `ramdiskUrl`, it makes `url` a partition image, and not a whole disk.
                    type: string
                  name:
                    description: The name of an image in Glance. It is looked up once, as the deployment begins.
                    type: string
                  ramdiskUrl:
                    description: See `kernelUrl`.
                    type: string
                  url:
                    description: "Where Ironic gets the image: `https://`, `http://`, or `file://` on the conductor."
                    type: string
                type: object
              keepOnFailure:
                description: "Keep the node and the ports of a failed deployment, to look into it. Default: false."
                type: boolean
              metaData:
                description: More entries for the config drive's `meta_data.json`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              networkCredentialsRef:
                description: "The credentials for Neutron and Glance, which need a project. Default: `cloudCredentialsRef`."
                properties:
                  cloudName:
                    description: An entry under `clouds:` in that file.
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the key `clouds.yaml`.
                    type: string
                required:
                - cloudName
                - secretName
                type: object
              nics:
                description: "The ports to attach: `{network}`, `{network, fixedIP}`, `{subnet}` or `{port}`. Without any, it takes only a node whose network interface is `noop`."
                items:
                  properties:
                    fixedIP:
                      description: "The port's address. Unset: Neutron chooses one."
                      type: string
                    network:
                      description: The name or UUID of the network to create a port on.
                      type: string
                    port:
                      description: The name or UUID of a port that exists, in place of the other fields. It is never deleted.
                      type: string
                    subnet:
                      description: The name or UUID of the subnet to take the port's address from.
                      type: string
                  type: object
                type: array
              node:
                description: Which nodes it may take. Required, unless `allocationUUID` is set.
                properties:
                  candidates:
                    description: The names or UUIDs of the only nodes to take, in order of preference.
                    items:
                      type: string
                    type: array
                  capabilities:
                    additionalProperties:
                      type: string
                    description: "Entries that the node's `properties.capabilities` must have, such as `{boot_mode: uefi}`."
                    type: object
                  conductorGroup:
                    description: "The node's conductor group; empty for the default one. Unset: any."
                    type: string
                  owner:
                    description: The id of a project whose nodes may be taken, before those that have no owner.
                    type: string
                  resourceClass:
                    description: The node's resource class; 1 to 80 characters.
                    type: string
                  traits:
                    description: Traits that the node must have. Ironic runs the deploy templates of these names.
                    items:
                      type: string
                    type: array
                required:
                - resourceClass
                type: object
              rootSizeGiB:
                description: "The size of a partition image's root. Default: the node's `local_gb`, less 1 and the swap."
                format: int64
                type: integer
              sshKeys:
                description: Public keys for the image's default user, or for each of `users`.
                items:
                  type: string
                type: array
              swapSizeMiB:
                description: "The size of a swap partition beside a partition image. Default: none."
                format: int64
                type: integer
              userDataRef:
                description: The user data. It is read once, as the deployment begins.
                properties:
                  key:
                    description: "The key that has the user data. Default: `user-data`."
                    type: string
                  secretName:
                    description: A Secret in this object's namespace, with the label `send-to-ironic`.
                    type: string
                required:
                - secretName
                type: object
              users:
                description: Users for cloud-init to create, in place of the image's default one.
                items:
                  properties:
                    admin:
                      description: "Whether the user is in the group `wheel`. Default: true."
                      type: boolean
                    name:
                      description: "The login name: up to 32 of `A-Za-z0-9._-`, starting with a letter or `_`."
                      type: string
                    sudo:
                      description: "Whether the user may run anything with sudo, without a password. Default: false."
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
            required:
            - cloudCredentialsRef
            - hostname
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              acquiring:
                description: The names under which this object has begun to create or take a resource. If the answer is lost and the spec changes, they still show which resource is this object's.
                items:
                  type: string
                type: array
              addresses:
                description: The addresses of the Neutron ports that are attached to the node.
                items:
                  properties:
                    ip:
                      description: The IP address.
                      type: string
                    network:
                      description: The network's name, or its UUID if it has none.
                      type: string
                  required:
                  - ip
                  - network
                  type: object
                type: array
              cloud:
                description: "The cloud that holds the resource: the catalog's service id and the region."
                type: string
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deployment:
                description: The reconciler's own record of the deployment.
                properties:
                  allocation:
                    description: The UUID of the allocation.
                    type: string
                  error:
                    description: Why it failed. With another phase than `Failed`, its node is being given back.
                    type: string
                  goal:
                    description: A digest of the fields of the spec that it was begun with. Empty if it was adopted.
                    type: string
                  node:
                    description: The UUID of its node.
                    type: string
                  phase:
                    description: "`Deploying`, then `Active`. `Undeploying`: Ironic is to take the server down. `Releasing`: the ports and the allocation are being deleted. `Failed` and `Lost`: it is not deployed again unasked."
                    enum:
                    - Deploying
                    - Active
                    - Undeploying
                    - Releasing
                    - Failed
                    - Lost
                    type: string
                  ports:
                    description: The UUIDs of the Neutron ports that were created for it.
                    items:
                      type: string
                    type: array
                  retry:
                    description: A digest of the annotation `retry` as this phase began.
                    type: string
                  sent:
                    description: Whether Ironic may have the request of this phase. In `Failed`, that to deploy.
                    type: boolean
                  stamp:
                    description: When the node's provision state had last changed before the request.
                    type: string
                required:
                - allocation
                - node
                - phase
                type: object
              drift:
                description: The fields in which OpenStack differs from a paused object.
                items:
                  type: string
                type: array
              id:
                description: The resource's UUID in OpenStack.
                type: string
              immutable:
                additionalProperties:
                  type: string
                description: The values that the resource's immutable fields were last synced with.
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              leftBehind:
                description: The UUIDs of resources that this object held under an earlier name, until each is deleted, kept or taken by another object.
                items:
                  type: string
                type: array
              maintenance:
                description: Whether that node is in maintenance.
                type: boolean
              managedEntries:
                description: The entries of `extra` or `tags` that came from the spec. Others are left alone.
                items:
                  type: string
                type: array
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              node:
                description: The name of the node that it holds.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              origin:
                description: Whether openstack-sync created or adopted the resource. It repeats the marker, in case someone strips that. Absent while the resource is marked for another object.
                enum:
                - created
                - adopted
                type: string
              powerState:
                description: That node's power state.
                type: string
              provisionState:
                description: That node's provision state.
                type: string
              recordedOn:
                description: The nodes whose `extra` records a deployment of this server that has not succeeded.
                items:
                  properties:
                    hostname:
                      description: The host name that the spec gave then.
                      type: string
                    node:
                      description: The node's UUID.
                      type: string
                  required:
                  - hostname
                  - node
                  type: object
                type: array
              scope:
                description: The scope of the token that last saw the resource.
                type: string
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
              syncedRevision:
                description: The UID and generation of the spec that was last synced in full.
                type: string
              unanswered:
                description: Set while a request to OpenStack is under way, and for `--late-write-window` after one that got no answer, since OpenStack may still carry it out.
                enum:
                - Change
                - Create
                - StateChange
                type: string
              updatedAt:
                description: Ironic's `updated_at` after the last sync, if it masks some of the resource's arguments. They are sent again when that changes.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hostfirmwaresettings.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: HostFirmwareSettings
    listKind: HostFirmwareSettingsList
    plural: hostfirmwaresettings
    shortNames:
    - hfs
    - ihfs
    singular: hostfirmwaresettings
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="ChangeDetected")].status
      name: ChangeDetected
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.schema.name
      name: Schema
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The BIOS settings of the IronicHost of the same name, by the vendor's own names.
        properties:
          spec:
            description: The settings as it should be in OpenStack.
            properties:
              settings:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: The wanted values, as strings or integers. Put "true" and "false" in quotes. Settings that are not named are left as they are.
                type: object
            required:
            - settings
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              conditions:
                description: What the reconciler makes of the spec.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastUpdated:
                description: When this status last changed.
                format: date-time
                type: string
              nodeVersion:
                description: The node and its last change of state when the values were read, and a digest of them. They are read again when it no longer fits.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              schema:
                description: The host's FirmwareSchema.
                properties:
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace, which is this object's.
                    type: string
                required:
                - name
                - namespace
                type: object
              settings:
                additionalProperties:
                  type: string
                description: The current values, as Ironic last cached them, without secrets.
                type: object
                x-kubernetes-map-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: firmwareschemas.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: FirmwareSchema
    listKind: FirmwareSchemaList
    plural: firmwareschemas
    singular: firmwareschema
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hardwareVendor
      name: Vendor
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The BIOS settings that one model of machine has, and their limits. The reconciler creates it, and hosts of the model share it.
        properties:
          spec:
            description: The schema as it should be in OpenStack.
            properties:
              hardwareModel:
                description: Its model, as in Metal3. Ironic does not tell it, so the reconciler leaves it unset.
                type: string
              hardwareVendor:
                description: Who made the first machine that had these settings.
                type: string
              schema:
                additionalProperties:
                  properties:
                    allowable_values:
                      description: The values of an Enumeration.
                      items:
                        type: string
                      type: array
                    attribute_type:
                      description: "The type of its value. Unset: anything goes."
                      enum:
                      - Enumeration
                      - String
                      - Integer
                      - Boolean
                      - Password
                      type: string
                    lower_bound:
                      description: The least Integer.
                      format: int64
                      type: integer
                    max_length:
                      description: The longest String.
                      format: int64
                      type: integer
                    min_length:
                      description: The shortest String.
                      format: int64
                      type: integer
                    read_only:
                      description: Whether it cannot be changed.
                      type: boolean
                    unique:
                      description: Whether each machine has a value of its own.
                      type: boolean
                    upper_bound:
                      description: The greatest Integer.
                      format: int64
                      type: integer
                  type: object
                description: Each setting, by name.
                type: object
            required:
            - schema
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironichostprofiles.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicHostProfile
    listKind: IronicHostProfileList
    plural: ironichostprofiles
    shortNames:
    - ihp
    singular: ironichostprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.rollout.policy
      name: Policy
      type: string
    - jsonPath: .status.hosts.matched
      name: Matched
      type: integer
    - jsonPath: .status.hosts.upToDate
      name: Up-to-date
      type: integer
    - jsonPath: .status.hosts.updating
      name: Updating
      type: integer
    - jsonPath: .status.hosts.pending
      name: Pending
      type: integer
    - jsonPath: .status.hosts.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.hosts.failed
      name: Failed
      type: integer
    - jsonPath: .spec.priority
      name: Priority
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One BIOS and firmware baseline for many IronicHosts, and how it is rolled out.
        properties:
          spec:
            description: The baseline as it should be in OpenStack.
            properties:
              components:
                description: Firmware that is flashed where its version differs, the BMC first, and before the settings. A host must list `components` in its annotation `allow`.
                items:
                  properties:
                    name:
                      description: "`bmc`, `bios`, or `nic:` and an id, as a host's `status.components` has it."
                      type: string
                    url:
                      description: The file, over HTTP or HTTPS. It may not carry a password or a token.
                      type: string
                    version:
                      description: Exactly as `status.components` shows it once the file is flashed.
                      type: string
                  required:
                  - name
                  - url
                  - version
                  type: object
                type: array
              firmware:
                description: BIOS features by names that fit any vendor. They win over `settings`.
                properties:
                  simultaneousMultithreadingEnabled:
                    description: "Hyper-threading. Unset: left as it is."
                    type: boolean
                  sriovEnabled:
                    description: "SR-IOV. Unset: left as it is."
                    type: boolean
                  virtualizationEnabled:
                    description: "Intel VT-x or AMD-V. Unset: left as it is."
                    type: boolean
                type: object
              priority:
                description: "Where profiles disagree, the higher one wins, setting by setting. A host's own values win over all. Default: 0."
                format: int64
                type: integer
              rollout:
                description: "What may be done to the hosts, and how fast. Unset: differences are only reported."
                properties:
                  canaries:
                    description: "How many hosts must succeed before the rest start. Idle ones go first. Default: 1."
                    format: int64
                    type: integer
                  maxFailures:
                    description: "How many hosts may fail before no more start. Default: 0, so the first failure halts it."
                    format: int64
                    type: integer
                  maxUnavailable:
                    description: "How many of the hosts may be worked on at once: a number, or a percentage such as `10%`, which rounds down to at least 1. Default: 1."
                    x-kubernetes-int-or-string: true
                  policy:
                    description: In which states a host may be disturbed, as its `firmwarePolicy` has it. The lower of the two counts. A profile's default is `Report`, and a run must have one.
                    enum:
                    - Report
                    - WhenManageable
                    - WhenIdle
                    - Always
                    type: string
                  soak:
                    description: "How long to wait after the canaries, such as `30m`. Default: `0s`."
                    type: string
                  topologyKey:
                    description: A label of the hosts. Only one of its values is worked on at a time.
                    type: string
                  window:
                    description: "When a host may start. It never stops one that has. Unset: at any time."
                    properties:
                      duration:
                        description: How long it stays open, such as `6h`. At least `1m`.
                        type: string
                      schedule:
                        description: When it opens, as the five fields of a crontab, such as `0 22 * * Sat`.
                        type: string
                      timeZone:
                        description: "The schedule's time zone, such as `America/Chicago`. Default: UTC."
                        type: string
                    required:
                    - duration
                    - schedule
                    type: object
                type: object
              selector:
                description: The IronicHosts of this namespace that it is for. It may not be empty.
                properties:
                  matchExpressions:
                    description: Conditions that a host's labels must meet, all of them.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: "`NotIn` also matches a host that lacks the label."
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: At least one for `In` and `NotIn`, and none for the others.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a host must have, all of them.
                    type: object
                type: object
              settings:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: BIOS settings by the vendor's own names, as strings or integers. Put "true" and "false" in quotes.
                type: object
            required:
            - selector
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              attention:
                description: The first 20 hosts that have failed or are blocked.
                items:
                  properties:
                    host:
                      description: The IronicHost. Its `status.rollouts` says more.
                      type: string
                    reason:
                      description: Why it has failed or is blocked, in one word.
                      type: string
                  required:
                  - host
                  - reason
                  type: object
                type: array
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hosts:
                description: How many hosts are in each state.
                properties:
                  blocked:
                    description: They cannot be changed as things stand, or are paused.
                    format: int64
                    type: integer
                  failed:
                    description: They have failed with values that the profile still has.
                    format: int64
                    type: integer
                  matched:
                    description: All that the selector matches.
                    format: int64
                    type: integer
                  pending:
                    description: They wait for their turn.
                    format: int64
                    type: integer
                  upToDate:
                    description: They have every value that the profile gives them.
                    format: int64
                    type: integer
                  updating:
                    description: They are being changed.
                    format: int64
                    type: integer
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              retry:
                description: The annotation `retry`, as it was last seen.
                properties:
                  at:
                    description: When it got that value. Unset if the object was created with it.
                    type: string
                  digest:
                    description: A digest of its value.
                    type: string
                required:
                - digest
                type: object
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ironichostruns.ironic.understack.rackspace.net
spec:
  group: ironic.understack.rackspace.net
  names:
    categories:
    - openstack-sync
    kind: IronicHostRun
    listKind: IronicHostRunList
    plural: ironichostruns
    shortNames:
    - ihr
    singular: ironichostrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.runbook
      name: Runbook
      type: string
    - jsonPath: .status.hosts.matched
      name: Matched
      type: integer
    - jsonPath: .status.hosts.succeeded
      name: Succeeded
      type: integer
    - jsonPath: .status.hosts.running
      name: Running
      type: integer
    - jsonPath: .status.hosts.pending
      name: Pending
      type: integer
    - jsonPath: .status.hosts.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.hosts.failed
      name: Failed
      type: integer
    - jsonPath: .spec.rollout.policy
      name: Policy
      priority: 1
      type: string
    - jsonPath: .spec.startBefore
      name: Start-before
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A runbook or an inspection, run at most once on each of many IronicHosts.
        properties:
          spec:
            description: The run as it should be in OpenStack.
            properties:
              inspect:
                description: Inspect the hosts. An active host cannot be inspected.
                type: boolean
              rollout:
                description: What may be done to the hosts, and how fast. Its `policy` is required.
                properties:
                  canaries:
                    description: "How many hosts must succeed before the rest start. Idle ones go first. Default: 1."
                    format: int64
                    type: integer
                  maxFailures:
                    description: "How many hosts may fail before no more start. Default: 0, so the first failure halts it."
                    format: int64
                    type: integer
                  maxUnavailable:
                    description: "How many of the hosts may be worked on at once: a number, or a percentage such as `10%`, which rounds down to at least 1. Default: 1."
                    x-kubernetes-int-or-string: true
                  policy:
                    description: In which states a host may be disturbed, as its `firmwarePolicy` has it. The lower of the two counts. A profile's default is `Report`, and a run must have one.
                    enum:
                    - Report
                    - WhenManageable
                    - WhenIdle
                    - Always
                    type: string
                  soak:
                    description: "How long to wait after the canaries, such as `30m`. Default: `0s`."
                    type: string
                  topologyKey:
                    description: A label of the hosts. Only one of its values is worked on at a time.
                    type: string
                  window:
                    description: "When a host may start. It never stops one that has. Unset: at any time."
                    properties:
                      duration:
                        description: How long it stays open, such as `6h`. At least `1m`.
                        type: string
                      schedule:
                        description: When it opens, as the five fields of a crontab, such as `0 22 * * Sat`.
                        type: string
                      timeZone:
                        description: "The schedule's time zone, such as `America/Chicago`. Default: UTC."
                        type: string
                    required:
                    - duration
                    - schedule
                    type: object
                type: object
              runbook:
                description: The name of an IronicRunbook of this namespace. Give this or `inspect`.
                type: string
              selector:
                description: The IronicHosts of this namespace, as they match when the run starts. It may not be empty. A host must list `runs` in its annotation `allow`.
                properties:
                  matchExpressions:
                    description: Conditions that a host's labels must meet, all of them.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: "`NotIn` also matches a host that lacks the label."
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: At least one for `In` and `NotIn`, and none for the others.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that a host must have, all of them.
                    type: object
                type: object
              startBefore:
                description: No host starts later than this, such as `2027-01-10T06:00:00Z`. Another time makes a new run, which runs on every host AGAIN.
                type: string
            required:
            - rollout
            - selector
            - startBefore
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the reconciler last saw and did.
            properties:
              attention:
                description: The first 20 hosts that have failed or are blocked.
                items:
                  properties:
                    host:
                      description: The IronicHost. Its `status.rollouts` says more.
                      type: string
                    reason:
                      description: Why it has failed or is blocked, in one word.
                      type: string
                  required:
                  - host
                  - reason
                  type: object
                type: array
              conditions:
                description: "`Ready`; `Stalled` while only a person can help; `PruneHeld` while a deletion waits for one."
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last flipped.
                      format: date-time
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hosts:
                description: How many hosts are in each state.
                properties:
                  blocked:
                    description: It cannot run on them as things stand, or they are paused.
                    format: int64
                    type: integer
                  failed:
                    description: It has failed on them, or its outcome is not known.
                    format: int64
                    type: integer
                  matched:
                    description: All that the run is for.
                    format: int64
                    type: integer
                  pending:
                    description: They wait for their turn.
                    format: int64
                    type: integer
                  running:
                    description: It is running on them.
                    format: int64
                    type: integer
                  succeeded:
                    description: It has run on them.
                    format: int64
                    type: integer
                type: object
              instance:
                description: The instance of the reconciler that this object belongs to. Any other leaves it alone.
                type: string
              lastHandledSync:
                description: The value of the annotation `sync` for which the object was last compared with OpenStack.
                type: string
              lastSyncTime:
                description: When this status last changed. A resync with nothing to do leaves it.
                format: date-time
                type: string
              message:
                description: What is wrong and what to do, or a note on a synced resource.
                type: string
              observedGeneration:
                default: -1
                description: The `metadata.generation` that this status describes, or -1 until the reconciler has seen the object.
                format: int64
                type: integer
              retry:
                description: The annotation `retry`, as it was last seen.
                properties:
                  at:
                    description: When it got that value. Unset if the object was created with it.
                    type: string
                  digest:
                    description: A digest of its value.
                    type: string
                required:
                - digest
                type: object
              started:
                description: What was fixed when the run started.
                properties:
                  hosts:
                    description: The hosts that matched.
                    items:
                      type: string
                    type: array
                  run:
                    description: "The run: its runbook, and its `startBefore`."
                    type: string
                  steps:
                    description: A digest of the runbook's steps. The run halts while they differ, until a new `retry`.
                    type: string
                required:
                - hosts
                - run
                - steps
                type: object
              syncStatus:
                description: "`Synced` when OpenStack equals the spec, `Failed` when something is wrong, and `Unknown` while the object is paused, is being renamed, deleted, enrolled, rolled out or deployed, or waits for a BIOS or a node."
                enum:
                - Synced
                - Failed
                - Unknown
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

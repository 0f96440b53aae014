# Written by `make generate`. For each kind: the key under `kinds` in the values that
# switches it on, and the RBAC verbs that the reconciler needs on its objects.
IronicRunbook:
  switch: IronicRunbook
  verbs: [get, list, watch, patch]
IronicDeployTemplate:
  switch: IronicDeployTemplate
  verbs: [get, list, watch, patch]
NeutronSegmentRange:
  switch: NeutronSegmentRange
  verbs: [get, list, watch, patch]
NeutronRouterFlavor:
  switch: NeutronRouterFlavor
  verbs: [get, list, watch, patch]
NeutronSubnetPool:
  switch: NeutronSubnetPool
  verbs: [get, list, watch, patch]
IronicInspectionRule:
  switch: IronicInspectionRule
  verbs: [get, list, watch, patch]
IronicNode:
  switch: IronicNode
  verbs: [get, list, watch, patch]
IronicHost:
  switch: IronicHost
  verbs: [get, list, watch, patch]
IronicInstance:
  switch: IronicInstance
  verbs: [get, list, watch, patch]
HostFirmwareSettings:
  switch: IronicHost
  verbs: [get, list, watch, create, patch, delete]
FirmwareSchema:
  switch: IronicHost
  verbs: [get, create, patch, delete]
IronicHostProfile:
  switch: IronicHostProfile
  verbs: [get, list, watch]
IronicHostRun:
  switch: IronicHostRun
  verbs: [get, list, watch]

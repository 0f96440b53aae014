# Argo CD's health checks for openstack-sync's kinds. It is a patch for the ConfigMap argocd-cm:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.ironic.understack.rackspace.net_IronicRunbook: &health |
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready, conditions.Stalled
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the reconciler"}
    end

    local message = ready.message or ""
    if ready.status == "True" then
      return {status = "Healthy", message = message}
    end
    message = (ready.reason or "") .. ": " .. message
    if stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = message}
    elseif ready.reason == "Paused" then
      return {status = "Suspended", message = message}
    end
    return {status = "Progressing", message = message}
  resource.customizations.health.ironic.understack.rackspace.net_IronicDeployTemplate: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicInspectionRule: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicNode: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicHost: *health
  resource.customizations.health.ironic.understack.rackspace.net_HostFirmwareSettings: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicHostProfile: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicHostRun: *health
  resource.customizations.health.ironic.understack.rackspace.net_IronicInstance: *health
  resource.customizations.health.neutron.understack.rackspace.net_NeutronSegmentRange: *health
  resource.customizations.health.neutron.understack.rackspace.net_NeutronRouterFlavor: *health
  resource.customizations.health.neutron.understack.rackspace.net_NeutronSubnetPool: *health

//! Comparing a node with its spec. Pure.

use std::collections::BTreeSet;

use openstack_sync_common::base::json::{Map, describe};
use openstack_sync_common::base::{SecretKeyRef, quote};
use openstack_sync_common::kinds::node::{BmcAddress, NodeSpec, is_plain_key};
use openstack_sync_common::model::{EXTRA_KEY, PREFIX, Reason};
use openstack_sync_common::rules::ironic::MAX_TRAITS;
use openstack_sync_openstack::Microversion;
use serde_json::{Value, json};

use super::change::Change;
use super::entries::{ENTRIES_KEY, Entries};
use super::facts::NodeFacts;
use super::ports;
use super::resource::{MARKER_KEY, WholeNode};
use crate::machines::gate::Obstacle;
use crate::resources::extra::{self, changed_keys, set};
use crate::resources::{Plan, PlanContext, Resource};
use crate::runtime::{Conflict, Problem, Retry};

const FIRMWARE_INTERFACE: Microversion = Microversion(1, 86);

pub fn plan(
    spec: &NodeSpec,
    found: Option<&WholeNode>,
    facts: &NodeFacts,
    context: &PlanContext,
) -> Result<Plan<Change>, Problem> {
    let mut planner = Planner { spec, found, context, plan: Plan::default() };
    planner.check_version()?;
    let is_new_bmc = planner.check_machine(facts)?;
    let old_extra = found.map(|it| it.node.extra.get()).unwrap_or_default();
    let (ours, mut wanted) = (Entries::of_extra(&old_extra), Entries::of_spec(spec));

    let mut fields = planner.fields();
    let old_info = found.map(|it| it.fields.driver_info()).unwrap_or_default();
    let old_properties = found.map(|it| it.fields.properties()).unwrap_or_default();
    let info = planner.driver_info(&old_info, &ours);
    let login = planner.login(&old_info, &ours, is_new_bmc)?;
    let properties =
        planner.entries("properties", &old_properties, &spec.properties, &ours.properties);
    let mut extra = planner.entries("extra", &old_extra, &spec.extra, &ours.extra);
    planner.traits(&ours.traits)?;
    let mut plan = planner.plan;
    wanted.ports.extend(ports::plan(
        spec,
        found.map(|it| &*it.node),
        &ours.ports,
        &facts.ports,
        &mut plan,
    ));

    // A trait or a port is listed as ours before it is added, and until it is removed.
    let mut listed = wanted.clone();
    if !plan.changes.is_empty() {
        listed.traits.extend(ours.traits);
        listed.ports.extend(ours.ports);
    }
    let markers = [(MARKER_KEY, json!(context.marker.to_string())), (ENTRIES_KEY, json!(listed))];
    extra.extend(markers.map(|(key, value)| (key.to_owned(), value)));
    // If only the list changes, that is shown as a change of the marker.
    let hides_no_change =
        old_extra.get(ENTRIES_KEY) == extra.get(ENTRIES_KEY) || !plan.diffs.is_empty();
    let old_marker = old_extra.get(MARKER_KEY).filter(|_| hides_no_change).cloned();
    plan.differs("marker", old_marker, extra[MARKER_KEY].clone());

    let Some(found) = found else {
        let info = Map::from_iter(info.into_iter().chain(login));
        fields.extend(
            [("driver_info", info), ("properties", properties), ("extra", extra)]
                .map(|(key, map)| (key.into(), map.into())),
        );
        plan.create = Some(fields.into());
        return Ok(plan);
    };
    let mut patch: Vec<_> = fields.into_iter().map(|(field, value)| set(&field, value)).collect();
    patch.extend(extra::patch_keys("driver_info", &old_info, &info));
    patch.extend(login.into_iter().map(|(key, value)| set(&format!("driver_info/{key}"), value)));
    patch.extend(extra::patch_keys("properties", &old_properties, &properties));
    patch.extend(extra::patch_keys("extra", &old_extra, &extra));
    if !patch.is_empty() {
        plan.changes.insert(0, Change::Patch(patch));
    }
    if listed != wanted {
        plan.changes.push(Change::Patch(vec![set(&format!("extra/{ENTRIES_KEY}"), json!(wanted))]));
    }
    if !plan.is_empty() && found.node.is_moving() {
        let message = format!(
            "the node is {}, and Ironic takes no change until that has ended",
            found.node.provision_state
        );
        return Err(Problem::new(Reason::InUse, message));
    }
    Ok(plan)
}

/// For a driver that we do not know, every address in `driver_info` stands for the BMC.
fn describe_bmc(driver: &str, info: &Map) -> Option<String> {
    let addresses =
        info.iter().filter(|(key, _)| key.ends_with("_address")).map(|(_, it)| describe(it));
    let of_any_driver = || Some(Vec::from_iter(addresses).join(", ")).filter(|it| !it.is_empty());
    BmcAddress::of(driver, info).map(|it| it.to_string()).or_else(of_any_driver)
}

struct Planner<'a> {
    spec: &'a NodeSpec,
    found: Option<&'a WholeNode>,
    context: &'a PlanContext<'a>,
    plan: Plan<Change>,
}

impl Planner<'_> {
    fn check_version(&self) -> Result<(), Problem> {
        let version = self.context.version;
        if self.spec.interface("firmware").is_none() || version >= FIRMWARE_INTERFACE {
            return Ok(());
        }
        let message = format!(
            "spec.interfaces.firmware needs Ironic API {FIRMWARE_INTERFACE}, and this one offers {version}; upgrade it, or remove that"
        );
        Err(Problem::new(Reason::Unsupported, message))
    }

    /// Whether the node has this object's marker already.
    fn is_own(&self) -> bool {
        let (own, mark) = (self.context.marker, self.found.map(Resource::mark));
        mark.as_ref()
            .and_then(|it| it.marker())
            .is_some_and(|it| (&it.instance, &it.holder) == (&own.instance, &own.holder))
    }

    /// Refuses a spec that would point a node at another machine, or two nodes at one. Returns whether the
    /// node's BMC is to change.
    fn check_machine(&mut self, facts: &NodeFacts) -> Result<bool, Problem> {
        let info = self.found.map(|it| it.fields.driver_info()).unwrap_or_default();
        if info.get("content").and_then(Value::as_str).is_some_and(|it| it.contains("Redacted")) {
            let message = "this credential may not see the node's driver_info; use one of the node's owner, or of the system";
            return Err(Problem::new(Reason::Forbidden, message));
        }
        let wanted = describe_bmc(&self.spec.driver, &self.spec.applied_to(info.clone()));
        let present = self.found.and_then(|it| describe_bmc(&it.node.driver, &info));
        if let Some(found) = self.found.filter(|_| wanted != present) {
            let is_in_enroll = found.node.provision_state == "enroll";
            let is_allowed = match self.is_own() {
                true => is_in_enroll || self.context.annotations.allows("new-bmc"),
                false => is_in_enroll && present.is_none(),
            };
            if !is_allowed {
                let [wanted, present] = [&wanted, &present]
                    .map(|it| it.as_ref().map_or("none".into(), ToString::to_string));
                let remedy = match self.is_own() {
                    true => format!(
                        "or if this is the same machine, annotate this object with {PREFIX}allow=new-bmc"
                    ),
                    false => "or choose another nodeName".into(),
                };
                let message = format!(
                    "{} has the BMC {present}, and the spec has {wanted}; correct the spec, {remedy}",
                    found.title()
                );
                return Err(Problem::conflict(Conflict::Immutable, message));
            }
            // Otherwise anyone who may edit the spec could have the password sent to a server of their own.
            if self.spec.login_secret().is_none()
                && info.keys().any(|key| key.ends_with("_password"))
            {
                let message = "the node's password would go to the new BMC; give spec.bmc.credentialsRef, or change the address in Ironic too";
                return Err(Problem::conflict(Conflict::Immutable, message));
            }
        }
        let clash =
            |message: String| Problem::conflict(Conflict::Owned, message).retry(Retry::Backoff);
        match &facts.same_bmc {
            Some(other) if wanted != present => {
                return Err(clash(format!(
                    "spec.bmc: {other} has this BMC; correct it, or give that node's name as nodeName"
                )));
            }
            Some(other) => self.plan.notes.push(Obstacle::SameBmc(other.clone()).to_string()),
            None => {}
        }
        facts.taken_port.as_ref().map_or(Ok(wanted != present), |port| {
            Err(clash(format!(
                "spec.ports: node {} has the MAC address {}; correct it, or delete that port",
                port.node_uuid, port.address
            )))
        })
    }

    /// The fields with a single value that are to be sent.
    fn fields(&mut self) -> Map {
        let (spec, found) = (self.spec, self.found);
        let of = |get: fn(&WholeNode) -> Value| found.map(get).unwrap_or_default();
        let may_change_driver = found.is_none_or(|it| it.node.may_change_interfaces());
        let may_change_class = found
            .is_none_or(|it| it.node.resource_class.is_none() || it.node.is_before_deployment());
        let mut all = vec![
            ("name".to_owned(), of(|it| json!(it.node.name)), json!(spec.node_name), true),
            (
                "driver".into(),
                of(|it| json!(it.node.driver)),
                json!(spec.driver),
                may_change_driver,
            ),
            (
                "resource_class".into(),
                of(|it| json!(it.node.resource_class)),
                json!(spec.resource_class),
                may_change_class,
            ),
            (
                "conductor_group".into(),
                of(|it| json!(it.node.conductor_group)),
                json!(spec.conductor_group),
                true,
            ),
            ("owner".into(), of(|it| json!(it.node.owner)), json!(spec.owner), true),
            (
                "description".into(),
                of(|it| json!(it.fields.description)),
                json!(spec.description),
                true,
            ),
        ];
        let interfaces = found.map(|it| it.interfaces.get()).unwrap_or_default();
        for (name, wanted) in spec.interfaces.iter().flatten() {
            all.push((
                format!("{name}_interface"),
                json!(interfaces.get(name)),
                json!(wanted),
                may_change_driver,
            ));
        }

        let mut fields = Map::new();
        for (field, from, to, is_allowed) in
            all.into_iter().filter(|(_, from, to, _)| !to.is_null() && from != to)
        {
            if let Some(found) = found.filter(|_| !is_allowed) {
                self.plan.waiting.push(format!(
                    "{field} cannot become {} while the node is {}; it will once the node is manageable or available",
                    describe(&to),
                    found.node.provision_state
                ));
            } else {
                self.plan.differs(&field, from, to.clone());
                fields.insert(field, to);
            }
        }
        fields
    }

    /// What `old` should become: with the spec's entries, and without those that only an earlier spec had.
    fn entries(
        &mut self,
        field: &str,
        old: &Map,
        wanted: &Option<Map>,
        ours: &BTreeSet<String>,
    ) -> Map {
        let mut new = old.clone();
        new.retain(|key, _| {
            !ours.contains(key) || !is_plain_key(key) || key.starts_with(EXTRA_KEY)
        });
        new.extend(wanted.clone().unwrap_or_default());
        for key in changed_keys(old, &new) {
            // A null that is added or removed would look like no change.
            let show = |map: &Map| {
                map.get(key).map(|it| if it.is_null() { "null".into() } else { it.clone() })
            };
            self.plan.differs(&format!("{field}.{key}"), show(old), show(&new));
        }
        new
    }

    /// `driver_info` apart from a new login.
    fn driver_info(&mut self, old: &Map, ours: &Entries) -> Map {
        let (mut wanted, mut to_remove) =
            (self.spec.driver_info.clone().unwrap_or_default(), ours.driver_info.clone());
        for (key, value) in
            self.spec.bmc().into_iter().flat_map(|(bmc, protocol)| bmc.driver_info(protocol))
        {
            // Ironic takes a port with or without quotes.
            let equal = old.get(&key).filter(|it| it.as_str() == Some(&value.to_string()));
            match equal.cloned().unwrap_or(value) {
                Value::Null => drop(to_remove.insert(key)),
                value => drop(wanted.insert(key, value)),
            }
        }
        self.entries("driver_info", old, &Some(wanted), &to_remove)
    }

    /// The entries of `driver_info` with the login, if it is to be sent. A login that works is not
    /// replaced on adoption, since Ironic does not show whether the Secret has the same.
    fn login(&mut self, info: &Map, ours: &Entries, is_new_bmc: bool) -> Result<Map, Problem> {
        let (Some((_, protocol)), Some(secret)) = (self.spec.bmc(), self.spec.login_secret())
        else {
            return Ok(Map::new());
        };
        let mut login = Map::new();
        for key in ["username", "password"] {
            let value = self.context.secrets.get(&SecretKeyRef::new(secret, key));
            if value.is_some_and(|it| it.contains(['\n', '\r'])) {
                let message = format!(
                    "Secret {secret}: its key {key} has a line break, which the BMC would refuse; write it without one"
                );
                return Err(Problem::new(Reason::CredentialsError, message));
            }
            login.insert(protocol.key(key), json!(value));
        }
        let is_other_secret =
            self.is_own() && self.plan.differs("bmc.credentialsRef", ours.login.clone(), secret);
        if !is_other_secret
            && (self.context.secrets.are_new
                || is_new_bmc
                || !info.contains_key(&protocol.key("password")))
        {
            self.plan.differs("bmc.login", Value::Null, format!("from Secret {secret}"));
        } else if !is_other_secret {
            let user = protocol.key("username");
            if !login[&user].is_null() && info.get(&user) != login.get(&user) {
                let note = format!(
                    "the node logs in as another user than Secret {secret} has; to send that login, set the annotation {PREFIX}retry"
                );
                self.plan.notes.push(note);
            }
            login.clear();
        }
        Ok(login)
    }

    fn traits(&mut self, ours: &BTreeSet<String>) -> Result<(), Problem> {
        let old = self.found.map(|it| it.fields.traits.clone()).unwrap_or_default();
        let new: BTreeSet<_> = old.difference(ours).chain(self.spec.traits()).cloned().collect();
        if let Some(last) = new.difference(&old).last().filter(|_| new.len() > MAX_TRAITS) {
            let message = format!(
                "spec.traits: with {} and those that others have added, the node would have {}; the limit is {MAX_TRAITS}, so remove some",
                quote(last),
                new.len()
            );
            return Err(Problem::new(Reason::Invalid, message));
        }
        let shown = |traits: &BTreeSet<String>| (!traits.is_empty()).then(|| json!(traits));
        self.plan.differs("traits", shown(&old), shown(&new));
        self.plan.changes.extend(old.difference(&new).cloned().map(Change::RemoveTrait));
        self.plan.changes.extend(new.difference(&old).cloned().map(Change::AddTrait));
        Ok(())
    }
}

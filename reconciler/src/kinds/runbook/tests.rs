use openstack_sync_common::base::secrets::MASK;
use openstack_sync_common::model::Origin;
use proptest::prelude::*;
use serde_json::Value;

use super::plan::wanted_steps;
use super::*;
use crate::kinds::testing::{ID, merged, plan_with, seeded, spec};
use crate::resources::RawJson;

/// A runbook under Ironic's rules for a write, which the end-to-end tests check on the real one.
struct Model(Runbook);

impl Model {
    fn create(spec: &RunbookSpec) -> Self {
        let plan = plan_with(spec, None, &(), Origin::Created, true, &[]).unwrap();
        let body = merged(plan.create.unwrap(), json!({"uuid": ID}));
        let mut model = Self(serde_json::from_value(body).unwrap());
        plan.changes.into_iter().for_each(|change| model.apply(change));
        model
    }

    fn shown(&self) -> Runbook {
        let mut steps = self.0.steps.get();
        for secret in steps.iter_mut().filter_map(|step| step.args.get_mut("password")) {
            *secret = MASK.into();
        }
        Runbook { steps: RawJson::new(&steps), ..self.0.clone() }
    }

    fn plan(&self, spec: &RunbookSpec, resend: bool, managed: &[String]) -> Plan<Change> {
        plan_with(spec, Some(&self.shown()), &(), Origin::Created, resend, managed).unwrap()
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Traits(traits) => self.0.traits = traits,
            Change::Patch(operations) => self.patch(operations),
            Change::Sequence(wanted) => {
                self.0.traits.clear();
                for round in 0..wanted.len() + 2 {
                    if round == 0 || !sequence::is_stored(&self.shown().steps.get(), &wanted) {
                        self.patch(vec![set(
                            "steps",
                            json!(sequence::next_patch(&self.shown().steps.get(), &wanted)),
                        )]);
                    }
                }
            }
        }
    }

    fn patch(&mut self, operations: Vec<Value>) {
        let mut document = json!(self.0);
        if operations.iter().any(|operation| operation["path"] == "/public") {
            document["owner"] = Value::Null;
        }
        json_patch::patch(
            &mut document,
            &serde_json::from_value::<json_patch::Patch>(operations.into()).unwrap(),
        )
        .unwrap();
        let new: Runbook = serde_json::from_value(document).unwrap();
        let (mut kept, mut added) = (self.0.steps.get(), new.steps.get());
        kept.retain(|step| added.contains(step));
        added.retain(|step| !kept.contains(step));
        added.sort_by(|a, b| a.name().cmp(&b.name()));
        self.0 = Runbook { steps: RawJson::new(&[kept, added].concat()), ..new };
    }
}

fn runbook(changes: Value) -> RunbookSpec {
    let steps = json!([{"interface": "bios", "step": "a", "order": 1, "args": {"password": "p"}}]);
    spec(merged(json!({"runbookName": "r", "traits": ["CUSTOM_A"], "steps": steps}), changes))
}

fn any_runbook() -> impl Strategy<Value = RunbookSpec> {
    let args = prop_oneof![
        Just(json!({})),
        Just(json!({"password": "p"})),
        Just(json!({"password": "q"}))
    ];
    let steps = proptest::collection::btree_map("[a-e]", (0..4, args), 1..5).prop_map(|steps| {
        let step = |(name, (order, args))| json!({"interface": "bios", "step": name, "order": order, "args": args});
        steps.into_iter().map(step).collect::<Vec<_>>()
    });
    let extra = proptest::collection::btree_map("[a.]", proptest::option::of(0..2), 0..3);
    (steps, extra, "[rR]", "d?", any::<bool>()).prop_map(|(steps, extra, name, description, public)| {
        runbook(json!({"steps": steps, "extra": extra, "runbookName": name, "description": description, "public": public}))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_edit_converges_and_is_never_runnable_half_done(old in any_runbook(), new in any_runbook()) {
        let mut model = Model::create(&old);
        model.patch(vec![set("extra/foreign", 1)]);
        let plan = model.plan(&new, true, &model.plan(&old, false, &[]).managed);
        let whole = [wanted_steps(&old, &Default::default()), wanted_steps(&new, &Default::default())];
        for change in plan.changes {
            model.apply(change);
            prop_assert!(model.0.traits.is_empty() || whole.contains(&model.0.steps.get()));
        }
        prop_assert_eq!(&model.0.steps.get(), &whole[1]);
        let extra = merged(json!(new.extra), json!({"foreign": 1}));
        prop_assert_eq!(json!(extra::without_markers(&model.0.extra.get(), &PYTHON_MARKERS)), extra);
        prop_assert_eq!(model.plan(&new, false, &plan.managed).changes, []);
    }
}

#[test]
fn masked_arguments_are_sent_only_when_asked() {
    let spec = runbook(json!({}));
    let model = Model::create(&spec);
    assert!(model.plan(&spec, false, &[]).is_empty());
    let plan = model.plan(&spec, true, &[]);
    assert_eq!(
        plan.changes,
        [Change::Patch(vec![set("steps", json!(wanted_steps(&spec, &Default::default())))])]
    );
    assert_eq!((plan.diffs, plan.masked), (vec![], vec!["steps[bios.a].args".to_owned()]));
}

#[test]
fn owner_survives_a_runbook_turning_private() {
    let mut model = Model::create(&runbook(json!({"public": true})));
    model.0.owner = Some("p".into());
    for change in model.plan(&runbook(json!({})), false, &[]).changes {
        model.apply(change);
    }
    assert_eq!((model.0.public, model.0.owner.as_deref()), (false, Some("p")));
}

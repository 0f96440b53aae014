//! The decision on a request, and the AdmissionReview that carries it back.

use kube::core::admission::{AdmissionResponse, AdmissionReview};
use kube::core::{DynamicObject, Status};
use openstack_sync_common::base::{Findings, quote};

use crate::refusals::RefusedName;

#[derive(Debug, Default)]
pub struct Decision {
    /// Why the request is denied. `None` allows it.
    pub refusal: Option<String>,
    pub patch: Option<json_patch::Patch>,
    pub warnings: Vec<String>,
    /// Published as an Event, and not part of the response.
    pub refused_name: Option<RefusedName>,
}

impl Decision {
    pub fn from_findings(findings: &Findings, kind: &str, name: &str) -> Self {
        let faults: String = findings.faults().map(|fault| format!("\n  {fault}")).collect();
        Self {
            refusal: (!faults.is_empty())
                .then(|| format!("{kind} {} is invalid:{faults}", quote(name))),
            patch: None,
            refused_name: None,
            warnings: findings.warnings().map(ToString::to_string).collect(),
        }
    }

    pub fn into_review(self, uid: &str) -> AdmissionReview<DynamicObject> {
        // The only constructor that does not need kube's own type of request.
        let mut response = AdmissionResponse::invalid("");
        response.uid = uid.to_owned();
        response.allowed = self.refusal.is_none();
        response.result = match self.refusal {
            Some(message) => Status { code: 400, message, ..Status::default() },
            None => Status::default(),
        };
        response.warnings = Some(self.warnings).filter(|warnings| !warnings.is_empty());
        if let Some(patch) = self.patch {
            response = response.with_patch(patch).expect("a patch holds only JSON values");
        }
        response.into_review()
    }
}

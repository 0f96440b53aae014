//! The block that takes a pool's prefixes from Nautobot.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::describe;
use crate::base::{Findings, Path, http_url, is_uuid, quote};
use crate::rules::references::check_secret_name;
use crate::rules::text::check_required;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nautobot {
    /// Nautobot's base URL. The reconciler calls it only if it was given as `--nautobot-url`.
    pub url: String,
    /// The version of Nautobot's REST API. Default: "2.0".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// Where the API token is.
    #[serde(rename = "tokenSecretRef")]
    pub token: TokenRef,
    /// The prefixes; at least one.
    pub prefix_refs: Vec<PrefixRef>,
    /// What each prefix must be in Nautobot, before any is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require: Option<Requirements>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenRef {
    /// A Secret in this object's namespace.
    pub secret_name: String,
    /// The key in it.
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PrefixRef {
    /// The prefix's UUID in Nautobot.
    pub id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requirements {
    /// The name of its IPAM namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name of one of its locations. Default: the reconciler's `--nautobot-location`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The name of its status, such as `Active`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Its type, such as `pool`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    /// Tags that it must all have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
}

impl Nautobot {
    pub fn api_version(&self) -> &str {
        self.api_version.as_deref().unwrap_or("2.0")
    }

    pub(super) fn validate(&self, findings: &mut Findings) {
        let path = Path::field("nautobot");
        if http_url(&self.url).is_none() {
            let text = "is not usable; give an http or https URL, without a user";
            findings.fault_with_private_value(
                path.key("url"),
                describe(&self.url.as_str().into()),
                text,
            );
        }
        let is_number = |part: &str| part.parse::<u16>().is_ok();
        if !self.api_version().split_once('.').is_some_and(|(a, b)| is_number(a) && is_number(b)) {
            let text =
                format!("{} is not a version; give one such as \"2.0\"", quote(self.api_version()));
            findings.fault(path.key("api_version"), text);
        }
        check_secret_name(
            path.key("tokenSecretRef").key("secretName"),
            &self.token.secret_name,
            findings,
        );
        check_required(path.key("tokenSecretRef").key("key"), &self.token.key, 253, "", findings);

        let list = path.key("prefix_refs");
        if self.prefix_refs.is_empty() {
            findings.fault(list.clone(), "is empty; give the id of at least one prefix");
        }
        for (index, PrefixRef { id }) in
            self.prefix_refs.iter().enumerate().filter(|(_, r)| !is_uuid(&r.id))
        {
            let text = format!("{} is not a UUID; copy it from the prefix's page", quote(id));
            findings.fault(list.index(index).key("id"), text);
        }
    }
}

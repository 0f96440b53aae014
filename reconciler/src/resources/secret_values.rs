//! The values of Secrets that a spec refers to, and that are sent to Ironic.

use std::collections::BTreeMap;
use std::time::Instant;

use openstack_sync_common::base::{ObjectKey, SecretKeyRef, quote};
use openstack_sync_common::model::{SEND_TO_IRONIC, Spec};
use openstack_sync_openstack::{Error, ErrorKind};
use serde_json::Value;

use crate::runtime::{Pass, Secret};

/// It is empty for `plan`, which reads no Secret.
#[derive(Default)]
pub struct SecretValues {
    values: BTreeMap<SecretKeyRef, String>,
    /// The version of each Secret, by its name.
    pub versions: BTreeMap<String, String>,
    /// Whether they may differ from those that were last sent.
    pub are_new: bool,
}

impl SecretValues {
    pub async fn read<S: Spec>(pass: &Pass<'_, S>, since: Instant) -> Result<Self, Error> {
        Self::read_keys(
            pass,
            pass.object.spec.as_ref().map(S::secret_keys).unwrap_or_default(),
            since,
        )
        .await
    }

    pub async fn read_keys<S: Spec>(
        pass: &Pass<'_, S>,
        keys: Vec<SecretKeyRef>,
        since: Instant,
    ) -> Result<Self, Error> {
        let (mut all, namespace) = (Self::default(), pass.object.key().namespace);
        for reference in keys {
            let name = ObjectKey::new(&namespace, &reference.name);
            let data = pass.runtime.secrets.get(&name, since).await?;
            let added =
                (*data).as_ref().map_err(Clone::clone).and_then(|it| all.add(reference, it));
            added.map_err(|why| ErrorKind::Credentials.error(format!("Secret {name}: {why}")))?;
        }
        Ok(all)
    }

    /// Without the label, anyone who may write a spec could have any Secret sent to their own server.
    pub fn add(&mut self, reference: SecretKeyRef, secret: &Secret) -> Result<(), String> {
        if !secret.may_go_to_ironic {
            return Err(format!(
                "it may not be sent to Ironic; to allow that, label it {SEND_TO_IRONIC}=true"
            ));
        }
        let text = String::from_utf8(secret.value(&reference.key)?).map_err(|_| {
            format!("its key {} is not UTF-8 text; correct it", quote(&reference.key))
        })?;
        self.versions.insert(reference.name.clone(), secret.version.clone());
        self.values.insert(reference, text);
        Ok(())
    }

    pub fn get(&self, reference: &SecretKeyRef) -> Option<&str> {
        self.values.get(reference).map(String::as_str)
    }

    /// For striking them from what Ironic says.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.values.values().cloned()
    }

    /// Puts each value that is known in the place of its reference.
    pub fn fill_in(&self, value: &mut Value) {
        match value {
            _ if let Some(text) = SecretKeyRef::read(value).and_then(|it| self.get(&it)) => {
                *value = text.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_in(item)),
            Value::Object(map) => map.values_mut().for_each(|entry| self.fill_in(entry)),
            _ => {}
        }
    }
}

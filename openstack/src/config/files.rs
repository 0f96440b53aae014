//! `clouds.yaml`, with the `secure.yaml` and the `clouds-public.yaml` beside it.

use openstack_sync_common::base::{quote, suggestion};
use serde_json::Value;

use super::environment::Environment;
use super::{Config, Files, entry};

/// A file's name, for messages, and its contents.
pub type FoundFile = (String, Vec<u8>);

pub struct CloudsFiles {
    /// For messages.
    name: String,
    /// `clouds.yaml`, with `secure.yaml` merged into it.
    merged: Value,
    public: Value,
}

impl CloudsFiles {
    /// `find` gives the first file that exists, of the names for one of the three. Any may be missing.
    pub fn read(
        find: impl Fn(&[String]) -> Result<Option<FoundFile>, String>,
    ) -> Result<Self, String> {
        let read = |stem: &str| -> Result<_, String> {
            let names = ["yaml", "yml", "json"].map(|ending| format!("{stem}.{ending}"));
            let Some((name, bytes)) = find(&names)? else { return Ok(None) };
            let parsed = parse(&bytes).map_err(|why| format!("{name}: {why}"))?;
            Ok(Some((name, parsed)))
        };
        let (mut name, mut merged) = read("clouds")?.unwrap_or_default();
        if let Some((other, secure @ Value::Object(_))) = read("secure")? {
            json_patch::merge(&mut merged, &secure);
            name = if name.is_empty() { other } else { name };
        }
        Ok(Self { name, merged, public: read("clouds-public")?.unwrap_or_default().1 })
    }

    pub fn is_missing(&self) -> bool {
        self.name.is_empty()
    }

    /// The names of the entries.
    pub fn clouds(&self) -> impl Iterator<Item = &str> {
        self.merged["clouds"].as_object().into_iter().flatten().map(|(name, _)| name.as_str())
    }

    /// The entry `cloud`, with what the environment overrides.
    pub fn select(
        &self,
        cloud: &str,
        environment: &Environment,
        files: Files,
    ) -> Result<Config, String> {
        let name = &self.name;
        if !self.merged["clouds"].is_object() {
            return Err(format!("{name}: it has no `clouds:` at its top; add that"));
        }
        let entry = self.merged["clouds"].get(cloud).ok_or_else(|| {
            let hint = suggestion(cloud, self.clouds());
            let hint = if hint.is_empty() { "; add it, or name another" } else { &hint };
            format!("{name}: it has no cloud {}{hint}", quote(cloud))
        })?;
        (entry::settings(entry, &self.public["public-clouds"], environment))
            .and_then(|settings| Config::read(&settings, files))
            .map_err(|why| {
                format!("{name}: cloud {}{}: {why}", quote(cloud), environment.describe())
            })
    }
}

/// The entry that the variables make by themselves, without any file.
pub fn of_variables(environment: &Environment, files: Files) -> Result<Config, String> {
    (entry::settings(&environment.as_entry(), &Value::Null, environment))
        .and_then(|settings| Config::read(&settings, files))
        .map_err(|why| format!("the OS_* variables: {why}"))
}

/// Text that merely looks like a number or a boolean stays text.
fn parse(file: &[u8]) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    serde_saphyr::from_reader_with_options(file, options).map_err(|error| {
        let place =
            error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        format!(
            "it is not valid YAML{}; check for tabs and no-break spaces, and quote values with : # * or &",
            place.unwrap_or_default()
        )
    })
}

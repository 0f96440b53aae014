//! Finding `clouds.yaml` and `secure.yaml` where the `openstack` command does.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use openstack_sync_openstack::{Config, config};
use openstack_sync_reconciler::Preview;
use serde_json::Value;

use super::options::Clouds;

pub fn preview(clouds: &Clouds) -> anyhow::Result<Preview> {
    let (path, mut file) = read("clouds", "OS_CLIENT_CONFIG_FILE")?
        .context("there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; set OS_CLIENT_CONFIG_FILE")?;
    if let Some((_, secure @ Value::Object(_))) = read("secure", "OS_CLIENT_SECURE_FILE")? {
        json_patch::merge(&mut file, &secure);
    }
    // A path such as `cacert` names a local file here, whereas in a cluster it names a key of the
    // Secret.
    let files = |name: &str| {
        let at_home = name.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
        std::fs::read(at_home.unwrap_or_else(|| name.into()))
            .map_err(|error| format!("cannot read {name}: {error}"))
    };
    let select = |name: &String| {
        let config = Config::select(&file, name, &files)
            .map_err(|why| anyhow!("{}: {why}", path.display()))?;
        Ok((name.clone(), config))
    };
    Ok(Preview::new(clouds.names.iter().map(select).collect::<anyhow::Result<_>>()?)?)
}

fn read(stem: &str, variable: &str) -> anyhow::Result<Option<(PathBuf, Value)>> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let configs = [
        set("XDG_CONFIG_HOME"),
        env::home_dir().map(|home| home.join(".config")),
        Some("/etc".into()),
    ];
    let folders = [PathBuf::new()]
        .into_iter()
        .chain(configs.into_iter().flatten().map(|it| it.join("openstack")));
    let mut usual = folders.flat_map(|folder| {
        ["yaml", "yml", "json"].map(|ending| folder.join(format!("{stem}.{ending}")))
    });
    let Some(path) = set(variable).or_else(|| usual.find(|path| path.is_file())) else {
        return Ok(None);
    };
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let file = config::parse(&bytes).map_err(|why| anyhow!("{}: {why}", path.display()))?;
    Ok(Some((path, file)))
}

//! Finding the credentials where the `openstack` command does: in files, and in `OS_*` variables.

use std::env;
use std::path::PathBuf;

use anyhow::{Error, bail};
use openstack_sync_openstack::config::{CloudsFiles, Environment, FoundFile, of_variables};
use openstack_sync_reconciler::{Entry, Preview};

use super::options::Clouds;

pub fn preview(clouds: &Clouds) -> anyhow::Result<Preview> {
    let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    };
    let environment = Environment::new(env::vars_os().map(as_text));
    let own_name = env::var("OS_CLOUD_NAME").unwrap_or("envvars".into());
    let mut names: Vec<_> =
        clouds.names.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    if names.is_empty() && environment.is_an_entry() {
        let config = of_variables(&environment, &read_named).map_err(Error::msg)?;
        return Ok(Preview::new(vec![(Entry { name: own_name, secret: None }, config)])?);
    }
    if names.len() > 1 && env::var_os("OS_AUTH_URL").is_some_and(|it| !it.is_empty()) {
        bail!(
            "OS_AUTH_URL would turn all entries of --os-cloud into one; unset the variables of your openrc"
        );
    }
    let files = CloudsFiles::read(find).map_err(Error::msg)?;
    if names.is_empty() {
        names = files.clouds().collect();
        if names.len() != 1 {
            bail!(
                "no cloud is named; give --os-cloud, or set OS_AUTH_URL and the other OS_* variables"
            );
        }
    }
    let entry = |text: &str| {
        let (secret, name) =
            text.split_once('=').map_or((None, text), |(secret, name)| (Some(secret), name));
        let config = if name == own_name && environment.is_an_entry() {
            of_variables(&environment, &read_named)
        } else if files.is_missing() {
            Err("there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; set OS_CLIENT_CONFIG_FILE".into())
        } else {
            files.select(name, &environment, &read_named)
        };
        Ok((
            Entry { name: name.into(), secret: secret.map(str::to_owned) },
            config.map_err(Error::msg)?,
        ))
    };
    Ok(Preview::new(names.into_iter().map(entry).collect::<anyhow::Result<_>>()?)?)
}

/// A path such as `cacert` names a local file here, whereas in a cluster it names a key of the Secret.
fn read_named(name: &str) -> Result<Vec<u8>, String> {
    let at_home = name.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
    std::fs::read(at_home.unwrap_or_else(|| name.into()))
        .map_err(|error| format!("cannot read {name}: {error}"))
}

/// A file that a variable names must be readable, whereas openstacksdk would go on to the next.
fn find(names: &[String]) -> Result<Option<FoundFile>, String> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let named = match names[0].as_str() {
        "clouds.yaml" => set("OS_CLIENT_CONFIG_FILE"),
        "secure.yaml" => set("OS_CLIENT_SECURE_FILE"),
        _ => None,
    };
    let in_home = |home: Option<PathBuf>| home.map(|home| home.join(".config"));
    let configs = [
        set("XDG_CONFIG_HOME").or(in_home(env::home_dir())),
        in_home(set("SNAP_REAL_HOME").or(env::home_dir())),
        set("XDG_CONFIG_DIRS").or(Some("/etc/xdg".into())),
        Some("/etc".into()),
    ];
    let folders = [PathBuf::new()]
        .into_iter()
        .chain(configs.into_iter().flatten().map(|it| it.join("openstack")));
    let mut usual = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let Some(path) =
        named.or_else(|| usual.find(|path| path.is_file() && std::fs::File::open(path).is_ok()))
    else {
        return Ok(None);
    };
    let name = path.display().to_string();
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
    Ok(Some((name, bytes)))
}

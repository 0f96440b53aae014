//! Any `clouds.yaml` gives a configuration, or a message of one line.

#![no_main]

use openstack_sync_openstack::{Config, config};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(file) = config::parse(file) else { return };
    let names = file["clouds"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    for name in names.chain(["missing"]) {
        if let Err(message) = Config::select(&file, name, &|_| Ok(Vec::new())) {
            assert!(!message.contains(char::is_control), "{message:?}");
        }
    }
});

//! Any `clouds.yaml` gives a configuration, or a message of one line.

#![no_main]

use openstack_sync_openstack::config::{CloudsFiles, Environment};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    // It stands for all three files.
    let Ok(files) = CloudsFiles::read(|names| Ok(Some((names[0].clone(), file.to_vec())))) else {
        return;
    };
    for name in files.clouds().chain(["missing"]) {
        if let Err(message) = files.select(name, &Environment::default(), &|_| Ok(Vec::new())) {
            assert!(!message.contains(char::is_control), "{message:?}");
        }
    }
});

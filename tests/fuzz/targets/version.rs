//! Versions read back as they are written, and any two have an order.

#![no_main]

use openstack_sync_common::kinds::host::AgentVersion;
use openstack_sync_openstack::Microversion;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (a, b) = text.split_once(' ').unwrap_or((text, text));
    if let (Ok(a), Ok(b)) = (a.parse::<Microversion>(), b.parse()) {
        assert_eq!(a.to_string().parse(), Ok(a));
        assert!(Microversion::choose(a, b).ok().is_none_or(|it| it <= b.min(Microversion::KNOWN)));
    }
    if let (Ok(a), Ok(b)) = (a.parse::<AgentVersion>(), b.parse()) {
        assert_eq!([a < b, a == b, a > b].iter().filter(|holds| **holds).count(), 1);
    }
});

//! Whatever people write around a marker, ours is found, and can be taken off again.

#![no_main]

use openstack_sync_common::model::{Mark, without_markers};
use openstack_sync_common::rules::description::marked;

const OURS: &str = "[openstack-sync/v1 site ns/name created][ca978112 Orphan]";

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Mark::Known(marker) = Mark::read(text) {
        assert_eq!(Mark::read(&marker.to_string()), Mark::Known(marker));
    }
    let plain = without_markers(text);
    assert_eq!(Mark::read(&plain), Mark::None);

    let Mark::Known(ours) = Mark::read(OURS) else { unreachable!() };
    if let Ok(stored) = marked(text, "", &ours, 255) {
        assert!(stored.chars().count() <= 255 && stored.starts_with(text.trim()));
        assert_eq!(Mark::read(&stored).marker().map(|it| &it.holder), Some(&ours.holder));
    }
    // A later resync must find nothing to write.
    if let Ok(stored) = marked(&plain, "", &ours, 255) {
        assert_eq!(marked(&without_markers(&stored), "", &ours, 255), Ok(stored));
    }

    let edited = format!("{OURS} {plain}");
    assert_eq!(Mark::read(&edited), Mark::read(OURS));
    assert!(!without_markers(&edited).contains(OURS));
});

//! The command line's YAML reader points only at locations that the file has.

#![no_main]

use openstack_sync::yaml;
use openstack_sync_common::base::Path;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for document in yaml::documents(text) {
        let location = match &document {
            Ok(document) => {
                assert!(text.is_char_boundary(document.start));
                document.root.to_value();
                document.root.locate(&Path::field("name"), false)
            }
            Err(error) => &error.location,
        };
        assert!(text.get(location.bytes.clone()).is_some(), "{location:?}");
    }
});

//! Building URLs.

use url::Url;

/// `base` with more path segments, each escaped.
pub fn join_path(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// `url`, ending in `version` whether or not it did.
pub(crate) fn versioned(mut url: Url, version: &str) -> Url {
    let path = url.path().trim_end_matches('/');
    let root = path.strip_suffix(&format!("/{version}")).unwrap_or(path);
    url.set_path(&format!("{root}/{version}"));
    url
}

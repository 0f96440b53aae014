//! The image that an instance is deployed from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Findings, Path, is_uuid, quote};
use crate::rules::text::{MAX_TEXT_LENGTH, check_characters, check_required};
use crate::rules::urls::check_download;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Where Ironic gets the image: `https://`, `http://`, or `file://` on the conductor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The SHA-256, SHA-512 or MD5 of the image at an HTTP `url`, or the URL of a list of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
    /// With `ramdiskUrl`, it makes `url` a partition image, and not a whole disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_url: Option<String>,
    /// See `kernelUrl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ramdisk_url: Option<String>,
    /// The format of the image at `url`, such as `qcow2`. Default: `raw` if the URL ends in `.raw`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_format: Option<String>,
    /// The UUID of an image in Glance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The name of an image in Glance. It is looked up once, as the deployment begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Image {
    /// False for Glance's, where only the image can tell.
    pub fn is_whole_disk(&self) -> bool {
        self.url.is_some() && self.kernel_url.is_none() && self.ramdisk_url.is_none()
    }

    pub(super) fn normalise(&mut self, findings: &mut Findings) {
        let digest = self.checksum.as_mut().filter(|it| is_digest(it));
        for (field, text) in [("checksum", digest), ("id", self.id.as_mut())] {
            let Some(text) = text else { continue };
            findings.normalise_field(path(field), text, text.to_lowercase());
        }
    }

    pub(super) fn validate(&self, findings: &mut Findings) {
        if [&self.url, &self.id, &self.name].into_iter().flatten().count() != 1 {
            findings.fault(Path::field("image"), "needs exactly one of url, id and name");
        }
        if let Some(id) = self.id.as_ref().filter(|it| !is_uuid(it)) {
            let text = format!("{} is not a UUID; give one, or use name", quote(id));
            findings.fault(path("id"), text);
        }
        if let Some(name) = &self.name {
            check_required(path("name"), name, MAX_TEXT_LENGTH, "", findings);
        }
        let parts = [("kernelUrl", &self.kernel_url), ("ramdiskUrl", &self.ramdisk_url)];
        let Some(url) = &self.url else {
            let more = [("checksum", &self.checksum), ("diskFormat", &self.disk_format)];
            for (field, _) in parts.iter().chain(&more).filter(|(_, it)| it.is_some()) {
                findings.fault(path(field), "is only for an image by url; remove it");
            }
            return;
        };
        for (field, url) in [("url", &self.url)].iter().chain(&parts) {
            let Some(url) = url else { continue };
            check_download(path(field), url, &["https", "http", "file"], findings);
        }
        if let [(_, Some(_)), (missing, None)] | [(missing, None), (_, Some(_))] = parts {
            let text = "is missing; a partition image needs both kernelUrl and ramdiskUrl";
            findings.fault(path(missing), text);
        }
        if let Some(format) = &self.disk_format {
            check_required(path("diskFormat"), format, 20, "", findings);
            let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
            check_characters(path("diskFormat"), format, allowed, "write raw or qcow2", findings);
        }
        self.validate_checksum(url, findings);
    }

    fn validate_checksum(&self, url: &str, findings: &mut Findings) {
        let path = path("checksum");
        match self.checksum.as_deref() {
            None if url.starts_with("file:") => {}
            None => findings.fault(path, "is missing; give the image's SHA-256, or a URL of it"),
            Some(list) if list.contains("://") => {
                check_download(path, list, &["https", "http"], findings)
            }
            Some(digest) if !is_digest(digest) => {
                let text = format!(
                    "{} is not a checksum; give the 64 or 128 hex digits of a SHA-256 or a SHA-512 alone, or a URL",
                    quote(digest)
                );
                findings.fault(path, text)
            }
            Some(digest) if digest.len() == 32 => {
                findings.warn(path, "is an MD5, which a site may refuse; give a SHA-256")
            }
            Some(_) => {}
        }
    }
}

fn path(field: &str) -> Path {
    Path::field("image").key(field)
}

fn is_digest(text: &str) -> bool {
    [32, 64, 128].contains(&text.len()) && text.bytes().all(|b| b.is_ascii_hexdigit())
}

//! Serving a certificate and key that something else, such as cert-manager, keeps in a directory.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tracing::{info, warn};

use crate::serving::{PairError, ServingCertificate};

/// The files are polled, because Kubernetes updates a Secret volume by swapping a symlink, which a
/// watch on the files would miss.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, std::io::Error),
    #[error("in {0}, {1}")]
    Pair(PathBuf, PairError),
}

/// Serves `tls.crt` and `tls.key` from `directory`, and keeps doing so as they change.
pub fn serve(directory: PathBuf, serving: Arc<ServingCertificate>) -> Result<(), Error> {
    let mut loaded = Files::default();
    load(&directory, &serving, &mut loaded)?;
    tokio::spawn(async move {
        let mut last_error = None;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let new_error = load(&directory, &serving, &mut loaded).err().map(|e| e.to_string());
            if let Some(error) = new_error.as_ref().filter(|_| new_error != last_error) {
                warn!(error, "keeping the old certificate");
            }
            last_error = new_error;
        }
    });
    Ok(())
}

type Files = [Vec<u8>; 2];

fn load(directory: &Path, serving: &ServingCertificate, loaded: &mut Files) -> Result<(), Error> {
    let read = |name| {
        let path = directory.join(name);
        std::fs::read(&path).map_err(|error| Error::Read(path, error))
    };
    let files = [read("tls.crt")?, read("tls.key")?];
    if files != *loaded || serving.expiry().is_none() {
        serving.replace(&files[0], &files[1]).map_err(|e| Error::Pair(directory.into(), e))?;
        info!(directory = %directory.display(), "serving a new certificate");
        *loaded = files;
    }
    Ok(())
}

//! Who an image runs as.

use std::mem::discriminant;

use futures::future::try_join_all;
use serde::Deserialize;

use super::Failure;
use super::documents::{Descriptor, Digest, ImageManifest};
use super::repository::Repository;
use crate::model::ImageUser;

const MOST_PLATFORMS: usize = 8;
const LONGEST_NAME: usize = 64;

#[derive(Deserialize)]
struct Config {
    config: Option<Process>,
}

#[derive(Deserialize)]
struct Process {
    #[serde(rename = "User")]
    user: Option<String>,
}

/// No node is chosen yet, so the platforms of an index must agree on the kind of user.
pub(super) async fn read(repository: &Repository, digest: &Digest) -> Result<ImageUser, Failure> {
    let children = match below(repository.manifest(digest).await?)? {
        Below::Config(config) => return of_config(repository, &config).await,
        Below::Images(children) => children,
    };
    let children = children.into_iter().map(async |child| {
        let below = below(repository.manifest(&child).await?)?;
        match below {
            Below::Config(config) => of_config(repository, &config).await,
            Below::Images(_) => Err(Failure::malformed("the index holds another index")),
        }
    });
    let users = try_join_all(children).await?;
    match users.split_first() {
        None => Err(Failure::malformed("the index has no image for Linux")),
        Some((first, rest)) if rest.iter().all(|u| discriminant(u) == discriminant(first)) => {
            Ok(first.clone())
        }
        Some(_) => Err(Failure::malformed("its platforms differ in their user")),
    }
}

/// All that is kept of a manifest, which may be large.
enum Below {
    Config(Digest),
    Images(Vec<Digest>),
}

fn below(manifest: ImageManifest) -> Result<Below, Failure> {
    match (manifest.manifests, manifest.config) {
        (Some(entries), _) => platforms(entries).map(Below::Images),
        (None, Some(config)) => Ok(Below::Config(config.digest)),
        (None, None) => Err(Failure::malformed("a manifest has no config")),
    }
}

/// The images for amd64 and arm64, or failing those any that Linux may run. Each one costs a pull.
fn platforms(mut entries: Vec<Descriptor>) -> Result<Vec<Digest>, Failure> {
    let is_usual = |entry: &Descriptor| {
        let platform = entry.platform.as_ref();
        platform.is_some_and(|platform| matches!(&*platform.architecture, "amd64" | "arm64"))
    };
    entries
        .retain(|entry| (entry.platform.as_ref()).is_none_or(|platform| &*platform.os == "linux"));
    if entries.iter().any(is_usual) {
        entries.retain(is_usual);
    }
    if entries.len() > MOST_PLATFORMS {
        let cause = format!("the index has over {MOST_PLATFORMS} images to read");
        return Err(Failure::malformed(cause));
    }
    Ok(entries.iter().map(|entry| entry.digest.clone()).collect())
}

async fn of_config(repository: &Repository, digest: &Digest) -> Result<ImageUser, Failure> {
    let config: Config = repository.config(digest).await?;
    let user = config.config.and_then(|process| process.user);
    classify(&user.unwrap_or_default()).ok_or_else(|| Failure::malformed("its USER is no user"))
}

/// Reads `USER` as runtimes do for the kubelet: up to the colon, and as a number if it is one.
fn classify(text: &str) -> Option<ImageUser> {
    let user = text.split_once(':').map_or(text, |(user, _)| user);
    // A name is shown in warnings.
    let is_name = user.len() <= LONGEST_NAME
        && (user.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"._-@$".contains(&byte));
    match (user, user.parse::<i64>()) {
        ("" | "root", _) | (_, Ok(0)) => Some(ImageUser::Root),
        (_, Ok(id @ 1..=0x7fff_ffff)) => Some(ImageUser::Number(id)),
        // Some runtimes wrap an id beyond Kubernetes' range round to root.
        (_, Ok(_)) => None,
        (_, Err(_)) => is_name.then(|| ImageUser::Name(user.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_is_read_as_the_kubelet_gets_it() {
        for root in ["", "0", "00", "root", "root:app", "0:1000", ":1000"] {
            assert_eq!(classify(root), Some(ImageUser::Root), "{root}");
        }
        for number in ["101", "101:0", "101:app", "+101", "0101"] {
            assert_eq!(classify(number), Some(ImageUser::Number(101)), "{number}");
        }
        for name in ["www-data", "www-data:0"] {
            assert_eq!(classify(name), Some(ImageUser::Name("www-data".into())));
        }
        for neither in ["-1", "4294967296", "a\nb", "a b", &"a".repeat(65)] {
            assert_eq!(classify(neither), None, "{neither}");
        }
    }
}

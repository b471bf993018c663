//! What a registry can say of an image.

use std::fmt;

use crate::json::{Json, Text};
use crate::k8s::pod;

/// An image as a pod names it, with what the kubelet would pull it with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImageRef {
    pub image: Text,
    pub pull_secrets: Vec<Text>,
    pub service_account: Text,
}

impl ImageRef {
    pub const MOST_PULL_SECRETS: usize = 8;

    /// Each container gets a copy, so an author's long list or long name is not taken whole.
    pub fn new(image: &str, pod: &Json) -> ImageRef {
        let name = |text: &str| Text::from(if text.len() <= 253 { text } else { "" });
        let secrets = pod
            .get("imagePullSecrets")
            .items()
            .iter()
            .take(Self::MOST_PULL_SECRETS);
        ImageRef {
            image: image.into(),
            pull_secrets: secrets.map(|secret| name(secret.name())).collect(),
            service_account: name(pod::service_account(pod)),
        }
    }
}

/// Who an image runs as unless a pod says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum ImageUser {
    /// A number other than 0.
    Number(i64),
    Name(Text),
    Root,
    Unknown(NoAnswer),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signature {
    Verified,
    /// None of the given keys has signed the image.
    Unsigned,
    Unknown(NoAnswer),
}

/// Why nothing is known of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NoAnswer {
    NotAsked,
    Denied,
    NotFound,
    Unavailable,
    Malformed,
}

impl fmt::Display for NoAnswer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            NoAnswer::NotAsked => "its registry is not among --registries",
            NoAnswer::Denied => "its registry denied access",
            NoAnswer::NotFound => "its registry does not have it",
            NoAnswer::Unavailable => "its registry is unavailable",
            NoAnswer::Malformed => "its registry's answer cannot be used",
        })
    }
}

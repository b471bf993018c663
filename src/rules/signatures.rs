//! Who must have signed an image.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::Deserialize;

use super::images::{AllowedSource, for_references};
use super::{Findings, Inspection, Place, Rule};
use crate::k8s::image::{self, Image};
use crate::k8s::{Invalid, require};
use crate::model::{ImageRef, NoAnswer, Signature, SigningKey, SigningKeys};

const MOST_KEYS: usize = 8;
/// The limit for one workload under one policy. An author chooses how many images there are.
const MOST_LOOK_UPS: usize = 64;

/// Images that must be named by digest, and signed with cosign.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Signed {
    /// Registries, each with an optional path, as in allowedRegistries but with no wildcard. They must be among fitout's --registries.
    pub images: Vec<String>,
    /// Up to 8 public keys in PEM, such as cosign.pub. One of them must have signed the image.
    pub keys: Vec<String>,
}

struct Demand {
    sources: Vec<AllowedSource>,
    keys: SigningKeys,
}

impl Signed {
    fn compile(&self) -> Result<Demand, Invalid> {
        require(!self.images.is_empty(), "images", "must not be empty")?;
        let has_keys = (1..=MOST_KEYS).contains(&self.keys.len());
        require(has_keys, "keys", format!("must hold 1 to {MOST_KEYS} keys"))?;
        for (index, key) in self.keys.iter().enumerate() {
            SigningKey::from_pem(key).map_err(|why| Invalid::new(format!("keys[{index}]"), why))?;
        }
        let is_exact = !self.images.iter().any(|source| source.contains('*'));
        require(
            is_exact,
            "images",
            "cannot have a wildcard, since each host must be among --registries",
        )?;
        let usual = self.images.iter().map(|text| match text.split_once('/') {
            Some((registry, path)) => format!("{}/{path}", image::usual_spelling(registry)),
            None => image::usual_spelling(text),
        });
        Ok(Demand {
            sources: AllowedSource::parse_all("images", &usual.collect::<Vec<_>>())?,
            keys: SigningKeys::new(&self.keys),
        })
    }
}

pub(super) fn compile(entries: &[Signed]) -> Result<Rule, Invalid> {
    let demands = entries.iter().enumerate().map(|(index, entry)| {
        (entry.compile()).map_err(|fault| fault.under(format!("signatures[{index}]")))
    });
    let demands = demands.collect::<Result<Vec<_>, _>>()?;
    Ok(Rule::new(
        "images.signatures",
        !demands.is_empty(),
        move |inspection, report| {
            let look_ups = Cell::new(0);
            for_references(inspection, report, |reference, image, report| {
                // Another spelling of the host pulls the same image, so it must not slip past.
                let registry = &image::usual_spelling(image.registry);
                let image = Image { registry, ..image };
                let covers = |demand: &&Demand| demand.sources.iter().any(|it| it.admits(image));
                let mut faults = (demands.iter().filter(covers))
                    .filter_map(|demand| demand.fault(reference, image, inspection, &look_ups));
                if let Some(fault) = faults.next() {
                    fault.report(reference, report);
                }
            });
        },
    ))
}

enum SignatureFault {
    Unpinned,
    Unsigned,
    TooMany,
    Unknown(NoAnswer),
}

impl Demand {
    fn fault(
        &self,
        reference: &Place,
        image: Image,
        inspection: &Inspection,
        look_ups: &Cell<usize>,
    ) -> Option<SignatureFault> {
        if image.digest.is_none() {
            return Some(SignatureFault::Unpinned);
        }
        // Scaling must not wait for a registry.
        if !inspection.facts.surroundings().audits_images && (inspection.is_kept)(reference.text())
        {
            return None;
        }
        if look_ups.replace(look_ups.get() + 1) >= MOST_LOOK_UPS {
            return Some(SignatureFault::TooMany);
        }
        let pulled = ImageRef::new(reference.text(), inspection.pod);
        match inspection.facts.signature(pulled, &self.keys) {
            Signature::Verified => None,
            Signature::Unsigned => Some(SignatureFault::Unsigned),
            Signature::Unknown(why) => Some(SignatureFault::Unknown(why)),
        }
    }
}

impl SignatureFault {
    fn report(self, reference: &Place, report: &mut Findings) {
        let fix = match self {
            SignatureFault::Unpinned => {
                "pin it with @sha256:..., since only a digest can be verified".into()
            }
            SignatureFault::Unsigned => "sign it with cosign and one of the policy's keys".into(),
            SignatureFault::TooMany => {
                format!("use at most {MOST_LOOK_UPS} images that need a signature")
            }
            SignatureFault::Unknown(why) => {
                format!("its signature cannot be verified, because {why}")
            }
        };
        report.forbid(reference, &fix);
    }
}

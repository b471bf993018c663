//! Nuxeo templates from the user's own volumes.

use std::collections::BTreeSet;

use super::settings::Contribution;
use super::{Node, TEMPLATES, object_behind};
use crate::blueprints::Under;
use crate::blueprints::assembly::{mount, object_volume, read_only};
use crate::blueprints::settings::volume;
use crate::k8s::{Invalid, names, require};

const VOLUME: &str = "nuxeo-operator-config";
const FOLDER: &str = "/etc/nuxeo/nuxeo-operator-config";

impl Node<'_> {
    pub(super) fn contributions(&mut self) -> Result<(), Invalid> {
        for (index, contribution) in self.set.contribs.iter().enumerate() {
            self.contribute(contribution)
                .under(format!("contribs[{index}]"))?;
        }
        Ok(())
    }

    fn contribute(&mut self, contribution: &Contribution) -> Result<(), Invalid> {
        let source = volume("volumeSource", VOLUME, &contribution.volume_source)?;
        require(
            !contribution.templates.is_empty(),
            "templates",
            "is required",
        )?;
        for (index, template) in contribution.templates.iter().enumerate() {
            let at = format!("templates[{index}]");
            require(
                names::is_data_key(template),
                &at,
                "must be a folder's name: letters, digits and -_.",
            )?;
            self.assembly
                .merge_env(TEMPLATES, ',', &format!("{FOLDER}/{template}"))
                .under(at)?;
        }
        let Some((kind, object)) = object_behind(&source) else {
            let rule = "must be the only contribution, unless it is a configMap or a secret";
            require(self.set.contribs.len() == 1, "volumeSource", rule)?;
            require(
                contribution.keys.is_empty(),
                "keys",
                "only a configMap or a secret has keys",
            )?;
            return self
                .assembly
                .attach(source, read_only(mount(VOLUME, FOLDER)));
        };
        let [template] = &contribution.templates[..] else {
            return Err(Invalid::new(
                "templates",
                "a configMap or a secret holds exactly one template",
            ));
        };
        let name = format!("{VOLUME}-{template}");
        let rule = format!(
            "gives the volume name {name:?}; use up to 41 lower-case letters, digits or inner dashes"
        );
        require(names::is_dns_label(&name), "templates[0]", rule)?;

        let listed = source
            .at(&[kind, "items"])
            .items()
            .iter()
            .map(|item| item.get("key").text());
        let keys: BTreeSet<&str> = listed
            .chain(contribution.keys.iter().map(String::as_str))
            .collect();
        require(
            !keys.is_empty(),
            "keys",
            format!("is required: fitout does not read the {kind}, so list its keys"),
        )?;
        keys.iter()
            .try_for_each(|key| names::require_data_key(key, "keys"))?;
        let path = |key: &&str| {
            if *key == "nuxeo.defaults" {
                key.to_string()
            } else {
                format!("nxserver/config/{key}")
            }
        };
        let paths: Vec<String> = keys.iter().map(path).collect();
        let items: Vec<_> = keys
            .into_iter()
            .zip(paths.iter().map(String::as_str))
            .collect();
        let mount = read_only(mount(&name, &format!("{FOLDER}/{template}")));
        self.assembly
            .attach(object_volume(&name, kind, object, &items), mount)
    }
}

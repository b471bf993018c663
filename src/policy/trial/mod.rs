//! Pod templates that hold all of a policy's Kubernetes fragments, for the API server to judge.
//!
//! Its answer is about the template. A [`Trial`] turns that into an answer about the policy's own settings.

mod blueprint;
mod stand_ins;

use super::spec::{Defaults, Spec, original_setting};
use super::{Policy, soundness};
use crate::builders::sidecars::{Injected, is_native};
use crate::builders::template;
use crate::json::{FieldPath, Json, Segment};
use crate::k8s::complaint::Complaint;
use crate::k8s::fragment::without_nulls;
use crate::k8s::shape::List;
use crate::k8s::{Invalid, dropped, fragment};
use crate::{array, object};

pub struct Trial {
    /// What to send.
    pub template: Json,
    /// The template before the parts were taken out that would stand back.
    whole: Json,
    /// The policy as `{spec}`, which the paths of settings lead into.
    document: Json,
    source: Source,
}

enum Source {
    /// The containers are the plain sidecars, then one for each of `defaults.containers`, then stand-ins.
    /// The init containers are the native sidecars, then `defaults.initContainers`.
    Defaults,
    Blueprint,
}

impl Policy {
    /// None, if the policy puts no fragment into a pod.
    pub fn trials(&self) -> Result<Vec<Trial>, Invalid> {
        let document = self.document();
        let Spec { defaults, .. } = fragment::decode(document.get("spec"))?;
        let of_defaults = template_of(&defaults)?.map(|template| (template, Source::Defaults));
        let parts = self.blueprint.iter().flat_map(|built| built.templates());
        let trial = |(mut whole, source): (Json, Source)| {
            stand_ins::complete(&mut whole);
            Trial {
                template: soundness::without_clashes(&whole),
                whole,
                document: document.clone(),
                source,
            }
        };
        let parts = parts.map(|template| (template.clone(), Source::Blueprint));
        Ok(of_defaults.into_iter().chain(parts).map(trial).collect())
    }

    /// The same policy without these settings, which come in the order of the document.
    pub(super) fn without(&self, settings: &[String]) -> Result<Policy, Invalid> {
        let mut document = self.document();
        for setting in settings.iter().rev() {
            FieldPath::from(setting).remove_from(&mut document);
        }
        let spec = document.get("spec");
        let decoded = fragment::decode(spec).map_err(|fault| fault.under("spec"))?;
        Policy::from_spec(decoded, spec.to_string(), self.origin.clone())
    }

    fn document(&self) -> Json {
        let spec = self.spec.parse::<Json>().unwrap_or_default();
        without_nulls(&object! {"spec" => Some(spec).filter(Json::is_set).unwrap_or(object! {})})
    }
}

pub(super) fn has_fragments(defaults: &Defaults) -> bool {
    let lists = [
        &defaults.sidecars,
        &defaults.init_containers,
        &defaults.volumes,
    ];
    lists.iter().any(|list| !list.is_empty())
        || !defaults.containers.is_empty()
        || defaults.template.is_some()
        || gates_variable(defaults).is_some()
}

/// Kubernetes before 1.32 is stricter about a variable's name.
fn gates_variable(defaults: &Defaults) -> Option<&str> {
    defaults.feature_gates.as_ref()?.env.as_deref()
}

fn template_of(defaults: &Defaults) -> Result<Option<Json>, Invalid> {
    if !has_fragments(defaults) {
        return Ok(None);
    }
    let given = defaults.template.as_ref().map(template::prepare);
    let mut template = given.transpose()?.unwrap_or_default();
    let injected = Injected::prepare(
        &defaults.sidecars,
        &defaults.init_containers,
        &defaults.volumes,
    )?;
    let (mut init_containers, mut containers): (Vec<_>, Vec<_>) =
        injected.sidecars.into_iter().partition(is_native);
    init_containers.extend(injected.init_containers);
    for entry in &defaults.containers {
        containers.push(entry.prepare()?);
    }
    if let Some(name) = gates_variable(defaults) {
        containers.push(object! {"env" => array![object! {"name" => name}]});
    }
    let pod = template.entry("spec");
    pod.set("containers", containers);
    pod.set("initContainers", init_containers);
    pod.set("volumes", injected.volumes);
    Ok(Some(template))
}

impl Trial {
    /// The policy's fault, if the complaint is about the template. Another webhook's denial is not.
    pub fn fault(&self, complaint: &Complaint) -> Option<Invalid> {
        let place = complaint.place(&self.template)?;
        let message = complaint.without_values(place.find(&self.template));
        let message = format!("the API server refuses it: {message}");
        Some(match self.source {
            Source::Defaults => Invalid::new(self.setting_of_defaults(&place), message),
            Source::Blueprint => blueprint::fault(&self.document, &self.template, &place, message),
        })
    }

    /// The settings that are missing from the template as the API server would have stored it.
    pub fn dropped(&self, stored: &Json) -> Vec<FieldPath> {
        let places = dropped::places(&self.template, stored);
        match self.source {
            Source::Defaults => places
                .iter()
                .map(|place| self.setting_of_defaults(place))
                .filter(|setting| setting.find(&self.document).is_set())
                .collect(),
            Source::Blueprint => blueprint::settings(&self.document, &self.template, &places),
        }
    }

    fn setting_of_defaults(&self, place: &FieldPath) -> FieldPath {
        original_setting(&self.document, self.written_setting(place))
    }

    /// The setting as it would be numbered without the items that are computed.
    fn written_setting(&self, place: &FieldPath) -> FieldPath {
        let (defaults, place) = (FieldPath::from("spec.defaults"), self.in_whole(place));
        let Some(in_pod) = place.below("spec") else {
            return defaults.join("template").join(place);
        };
        let fills = self.document.at(&["spec", "defaults", "containers"]);
        let sidecars = self.document.at(&["spec", "defaults", "sidecars"]).items();
        let (native, plain): (Vec<_>, Vec<_>) =
            (0..sidecars.len()).partition(|index| is_native(&sidecars[*index]));
        match in_pod.segments() {
            [list, Segment::Item { index, .. }, rest @ ..] if list.name() == Some("containers") => {
                let rest = FieldPath::from_iter(rest.iter().cloned());
                match index.checked_sub(plain.len()) {
                    None => defaults.join("sidecars").join(plain[*index]).join(rest),
                    Some(fill) if fill < fills.items().len() => {
                        defaults.join(format!("containers[{fill}].fill")).join(rest)
                    }
                    Some(_) if rest.below("env").is_some() => defaults.join("featureGates.env"),
                    Some(_) => defaults.join("template"),
                }
            }
            [list, Segment::Item { index, .. }, rest @ ..]
                if list.name() == Some("initContainers") =>
            {
                let rest = FieldPath::from_iter(rest.iter().cloned());
                match index.checked_sub(native.len()) {
                    None => defaults.join("sidecars").join(native[*index]).join(rest),
                    Some(init) => defaults.join("initContainers").join(init).join(rest),
                }
            }
            [list, ..] if matches!(list.name(), Some("initContainers" | "volumes")) => {
                defaults.join(in_pod)
            }
            [list, ..] if list.name() != Some("containers") => {
                defaults.join("template").join(place)
            }
            _ => defaults,
        }
    }

    /// The same place with the indexes that its items had before any were taken out.
    fn in_whole(&self, place: &FieldPath) -> FieldPath {
        let (mut sent, mut whole, mut field) = (&self.template, &self.whole, "");
        let mut found = FieldPath::default();
        for segment in place.segments() {
            let (item, mut same) = (segment.find(sent), segment.clone());
            if let (Segment::Item { index, .. }, Some(list)) = (&mut same, List::of(field)) {
                let position = list.position(whole.items(), &list.key(item), *index);
                *index = position.unwrap_or(*index);
            }
            (sent, whole, field) = (item, same.find(whole), segment.name().unwrap_or_default());
            found.push(same);
        }
        found
    }
}

//! What a rule looks at, and how it reports.

use std::fmt::Arguments;

use super::expressions::Objection;
use super::{Place, Provenance};
use crate::json::{FieldPath, Json};
use crate::k8s::pod::{self, Container, ContainerList};
use crate::model::facts::Facts;
use crate::model::{Kind, RuleId, Workload};

/// One thing that is wrong. Only those that reach a user are ever put into words.
pub struct Finding<'a> {
    pub rule: &'a RuleId,
    /// The offending value, which is null where something is missing.
    pub place: &'a Place<'a>,
    /// What is wrong, worded so that "by policy ..." can follow.
    pub problem: Arguments<'a>,
    /// An expression leaves this empty, since its message says all.
    pub fix: &'a str,
    /// What the expression found, if the rule is one.
    pub objection: Option<&'a Objection>,
}

/// The workload under a rule's eye.
pub struct Inspection<'a> {
    pub workload: &'a Workload<'a>,
    pub facts: &'a Facts<'a>,
    pub template: &'a Place<'a>,
    pub pod: &'a Place<'a>,
    /// Says whose a container is. That can cost a whole build.
    pub provenance: &'a dyn Fn(Container) -> Provenance,

    /// Whether the stored workload had this image under this policy.
    pub is_kept: &'a dyn Fn(&str) -> bool,
}

/// Takes one rule's findings.
pub struct Findings<'a> {
    pub(super) rule: &'a RuleId,
    pub(super) sink: &'a mut dyn FnMut(&Finding),
}

impl Findings<'_> {
    pub fn add(&mut self, place: &Place, problem: Arguments, fix: &str) {
        (self.sink)(&Finding {
            rule: self.rule,
            place,
            problem,
            fix,
            objection: None,
        });
    }

    /// Quotes the value, so it is not for one that could be secret.
    pub fn forbid(&mut self, place: &Place, fix: &str) {
        self.add(place, format_args!("{} is forbidden", place.json()), fix);
    }

    pub fn require(&mut self, place: &Place, what: &str, fix: &str) {
        self.add(place, format_args!("{what} is required"), fix);
    }
}

impl Finding<'_> {
    pub fn field(&self, kind: Kind) -> FieldPath {
        match self.objection {
            Some(objection) => objection.field.clone(),
            None => self.place.field(kind),
        }
    }

    /// What tells this violation from others of the same rule and field.
    pub fn about(&self) -> &Json {
        self.objection
            .map_or(self.place.json(), |objection| &objection.message)
    }

    /// The offending value as an exception names it. A sysctl goes by its name.
    pub(super) fn value(&self) -> &Json {
        match self.objection {
            Some(objection) => &objection.value,
            None if self.rule.as_str() == "podSecurity.sysctls" => self.place.get("name"),
            None => self.place.json(),
        }
    }

    /// The image of the container or image volume that it is about, if it is about one.
    pub(super) fn image(&self) -> Option<&Json> {
        match self.place.item_of_pod()? {
            ("volumes", volume) => {
                Some(volume.at(&["image", "reference"])).filter(|image| image.is_set())
            }
            (list, item) => ContainerList::of(list).map(|_| item.get("image")),
        }
    }

    /// Whether it comes of the request or of a spent budget, for which the stored workload is no excuse.
    pub fn is_momentary(&self) -> bool {
        self.objection
            .is_some_and(|objection| objection.is_momentary)
    }

    /// Whether it turns on more than the workload's labels and pod template.
    pub fn is_beyond_template(&self) -> bool {
        self.objection.is_some() || self.rule.as_str() == "require.annotations"
    }

    /// The containers that inherit the offending value from the pod's security context.
    pub fn heirs<'p>(&self, pod: &'p Json) -> Vec<&'p str> {
        let path = self.place.path();
        let inherited = path
            .security_field()
            .filter(|field| path.container().is_none() && *field != "sysctls");
        let Some(field) = inherited else {
            return Vec::new();
        };
        let heirs = pod::containers(pod)
            .filter(|container| container.get("securityContext").get(field).is_null());
        heirs.map(Container::name).collect()
    }
}

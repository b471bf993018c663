//! What is wrong with a workload.

use std::borrow::Cow;
use std::fmt;

use serde::{Serialize, Serializer};

use super::PolicyId;
use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::pod::ContainerList;

/// A rule as violations and exceptions name it, such as `podSecurity.hostPorts`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RuleId(Text);

impl RuleId {
    /// The rule of a workload whose template cannot be built at all. No template change passes with it.
    pub const UNBUILDABLE: RuleId = RuleId::new("use");
    pub const RESERVED_NAMES: RuleId = RuleId::new("reservedContainerNames");
    /// What a workload breaks if a condition of a policy with rules fails on it.
    pub const CONDITIONS: RuleId = RuleId::new("match.conditions");

    pub fn in_group(group: &str, name: &str) -> RuleId {
        RuleId(format!("{group}.{name}").into())
    }

    pub const fn new(name: &'static str) -> RuleId {
        RuleId(Text::from_static_str(name))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The group that the rule is one of, such as `podSecurity`.
    pub fn group(&self) -> Option<&str> {
        self.0.split_once('.').map(|(group, _)| group)
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// One reason to reject a workload.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub field: FieldPath,
    pub policy: PolicyId,
    pub rule: RuleId,
    /// The offending value, or what is missing. It is part of the violation's identity, and is never shown.
    pub about: Json,
    /// What is wrong, under which policy, and the fix.
    pub advice: String,
    /// How many more of this policy's violations were counted but not listed.
    pub unlisted: usize,
}

/// What makes a violation the same one in another version of a workload. It holds no index and no wording.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ViolationId {
    policy: PolicyId,
    rule: RuleId,
    place: Vec<Text>,
    value: String,
}

impl ViolationId {
    pub fn new(policy: &PolicyId, rule: &RuleId, field: &FieldPath, about: &Json) -> ViolationId {
        let step = |segment: &Segment| match segment {
            // A container stays the same one when it becomes a native sidecar.
            Segment::Member(list) if ContainerList::of(list).is_some() => Text::default(),
            Segment::Member(name) | Segment::Key(name) => name.clone(),
            Segment::Item { name, .. } => name.clone().unwrap_or_default(),
        };
        ViolationId {
            policy: policy.clone(),
            rule: rule.clone(),
            place: field.segments().iter().map(step).collect(),
            // serde_json sorts keys, so equal values give equal text.
            value: about.to_value().to_string(),
        }
    }
}

impl Violation {
    pub fn new(
        field: FieldPath,
        policy: PolicyId,
        rule: RuleId,
        about: impl Into<Json>,
        advice: String,
    ) -> Violation {
        Violation {
            field,
            policy,
            rule,
            about: about.into(),
            advice,
            unlisted: 0,
        }
    }

    pub fn id(&self) -> ViolationId {
        ViolationId::new(&self.policy, &self.rule, &self.field, &self.about)
    }

    /// Whether an update may keep this violation if the stored workload has it too.
    pub fn can_be_tolerated(&self) -> bool {
        self.rule != RuleId::UNBUILDABLE
    }

    pub fn message(&self) -> Cow<'_, str> {
        match self.unlisted {
            0 => self.advice.as_str().into(),
            more => format!(
                "this and {more} more fields break policy {} too",
                self.policy
            )
            .into(),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message())
    }
}

impl Serialize for Violation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut shown = serializer.serialize_struct("Violation", 4)?;
        shown.serialize_field("field", &self.field)?;
        shown.serialize_field("policy", self.policy.name())?;
        shown.serialize_field("rule", &self.rule)?;
        shown.serialize_field("message", &self.message())?;
        shown.end()
    }
}

//! Label selectors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Invalid, names, require};
use crate::json::{FieldPath, Json, MemberIndex, Text};

/// A Kubernetes label selector. All of its terms must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    /// Labels that must have exactly these values.
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements on labels.
    pub match_expressions: Vec<Requirement>,
}

/// A requirement on one label.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    /// The label's key.
    pub key: String,
    /// How the label relates to the values.
    pub operator: Operator,
    /// The values for In and NotIn.
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Requirement {
    pub fn holds(&self, labels: &mut MemberIndex) -> bool {
        let value = labels.find(&self.key).and_then(Json::as_str);
        let listed = || {
            self.values
                .iter()
                .any(|known| Some(known.as_str()) == value)
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Json) -> bool {
        let labels = &mut MemberIndex::new(labels);
        self.match_labels
            .iter()
            .all(|(key, value)| labels.find(key).and_then(Json::as_str) == Some(value))
            && self
                .match_expressions
                .iter()
                .all(|requirement| requirement.holds(labels))
    }

    /// Every label key that it reads.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let required = self
            .match_expressions
            .iter()
            .map(|requirement| &requirement.key);
        self.match_labels.keys().chain(required).map(String::as_str)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        for (key, value) in &self.match_labels {
            let field = FieldPath::from("matchLabels").join(&Text::from(key));
            names::require_label_key(key, field.clone())?;
            names::require_label_value(value, field)?;
        }
        for (index, requirement) in self.match_expressions.iter().enumerate() {
            names::require_label_key(&requirement.key, format!("matchExpressions[{index}].key"))?;
            require(
                matches!(requirement.operator, Operator::In | Operator::NotIn)
                    != requirement.values.is_empty(),
                format!("matchExpressions[{index}].values"),
                "In and NotIn need values; Exists and DoesNotExist take none",
            )?;
        }
        Ok(())
    }
}

//! Why a setting is refused.

use crate::json::FieldPath;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{message}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// The setting, such as `spec.defaults.sidecars[0].image`.
    pub field: FieldPath,
    /// What is wrong. It never quotes a value, which could be secret.
    pub message: String,
    /// If the fault is at one place in the setting's text, how many characters other than spaces come before it.
    pub offset: Option<usize>,
}

impl Invalid {
    pub fn new(field: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
            offset: None,
        }
    }

    /// The same fault, seen from the setting that holds this one.
    #[must_use]
    pub fn under(self, parent: impl Into<FieldPath>) -> Self {
        Self {
            field: parent.into().join(self.field),
            ..self
        }
    }
}

/// `Ok` if the condition holds, otherwise the fault.
pub fn require(
    holds: bool,
    field: impl Into<FieldPath>,
    message: impl Into<String>,
) -> Result<(), Invalid> {
    if holds {
        Ok(())
    } else {
        Err(Invalid::new(field, message))
    }
}

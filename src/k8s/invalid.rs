//! Why a setting is refused.

/// Why a policy is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{message}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// Such as `spec.defaults.sidecars[0].image`. Never holds a value.
    pub field: String,
    pub message: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
        }
    }

    /// The same fault, seen from the setting that holds this one.
    #[must_use]
    pub fn under(self, parent: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') {
            ""
        } else {
            "."
        };
        Self {
            field: format!("{parent}{dot}{}", self.field),
            ..self
        }
    }
}

/// `Ok` if the condition holds, otherwise the fault.
pub fn require(
    holds: bool,
    field: impl Into<String>,
    message: impl Into<String>,
) -> Result<(), Invalid> {
    if holds {
        Ok(())
    } else {
        Err(Invalid::new(field, message))
    }
}

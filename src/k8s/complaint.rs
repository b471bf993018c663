//! One cause of the API server's refusal of a PodTemplate. It comes only as text, which quotes values.

use crate::json::{FieldPath, Json, Segment};

pub struct Complaint<'a> {
    /// The sort of fault, such as `FieldValueInvalid`.
    pub reason: &'a str,
    /// The field, such as `template.spec.containers[0].resources.requests[storage]`.
    pub field: &'a str,
    /// The message, such as `Invalid value: "storage": must be a standard resource for containers`.
    pub message: &'a str,
}

/// A shorter value could be an ordinary word of the message, and is hidden only where it is quoted.
const TELLING_LENGTH: usize = 4;

impl Complaint<'_> {
    /// The place in `template`, as far as it exists, and then the member that is missing. The API server's own
    /// paths skip a step here and there.
    pub fn place(&self, template: &Json) -> Option<FieldPath> {
        let mut rest = self.field.strip_prefix("template")?;
        let (mut place, mut node) = (FieldPath::default(), template);
        if !rest.starts_with(".spec") && !rest.starts_with(".metadata") {
            (place, node) = ("metadata".into(), template.get("metadata"));
        }
        while let Some((step, after)) = first_step(rest) {
            let segment = match step.parse() {
                Ok(index) if node.is_array() => Segment::Item { index, name: None },
                _ => Segment::Member(step.into()),
            };
            if segment.find(node).is_null() {
                if node.is_object() && self.reason == "FieldValueRequired" && after.is_empty() {
                    place.push(segment);
                }
                break;
            }
            (node, rest) = (segment.find(node), after);
            place.push(segment);
        }
        Some(place)
    }

    /// What is wrong, without the refused value or any text that `refused` holds.
    pub fn without_values(&self, refused: &Json) -> String {
        let (kind, rest) = self.message.split_once(": ").unwrap_or((self.message, ""));
        let mut detail = match self.reason {
            "FieldValueRequired" | "FieldValueForbidden" | "FieldValueTooLong" => rest,
            _ => after_value(rest),
        }
        .to_string();
        // The supported values are the API server's own.
        if self.reason != "FieldValueNotSupported" {
            hide(refused, &mut detail);
        }
        match (kind.to_lowercase(), detail) {
            (kind, detail) if detail.is_empty() => kind,
            (kind, detail) => format!("{kind}: {detail}"),
        }
    }
}

fn first_step(path: &str) -> Option<(&str, &str)> {
    match path.strip_prefix('[') {
        Some(key) => key.split_once(']'),
        None => {
            let name = path.strip_prefix('.')?;
            Some(name.split_at(name.find(['.', '[']).unwrap_or(name.len())))
        }
    }
}

/// What follows a leading value in Go's or JSON's notation.
fn after_value(text: &str) -> &str {
    let (mut depth, mut is_quoted) = (0, false);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth -= 1,
            ':' if depth == 0 && text[at..].starts_with(": ") => return &text[at + 2..],
            _ => {}
        }
    }
    ""
}

fn hide(value: &Json, detail: &mut String) {
    match value.as_str() {
        Some(text) if text.len() >= TELLING_LENGTH => *detail = detail.replace(text, "..."),
        Some(text) => *detail = detail.replace(&format!("{text:?}"), "..."),
        None => {
            let members = value.members().iter().map(|(_, member)| member);
            for inner in members.chain(value.items()) {
                hide(inner, detail);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_notation_lets_a_value_through() {
        for (message, expected) in [
            (
                r#"Invalid value: "a\": hunter2": bad"#,
                "invalid value: bad",
            ),
            (
                r#"Invalid value: core.EnvVar{Value:"}: hunter2", From:(*core.Source)(nil)}: bad"#,
                "invalid value: bad",
            ),
            (
                r#"Invalid value: {"a": ["hunter2"]}: no label hunter2"#,
                "invalid value: no label ...",
            ),
            (r#"Duplicate value: "hunter2""#, "duplicate value"),
        ] {
            let complaint = Complaint {
                reason: "FieldValueInvalid",
                field: "",
                message,
            };
            assert_eq!(complaint.without_values(&"hunter2".into()), expected);
        }
    }
}

//! Expressions that were written for another engine. They keep their text, but for the names that differ here.

use cel::parser::pratt_parser::{Lexer, Token, TokenKind};

use super::coverage::Coverage;
use super::literal;
use super::portion::{Portion, slug};
use super::reason::{Converted, demand, list, only_known, refuse};
use crate::json::Json;
use crate::object;

/// The CEL of one foreign rule. Each list is as a ValidatingAdmissionPolicy has it.
pub struct CelRule<'a> {
    pub conditions: &'a [Json],
    pub variables: &'a [Json],
    pub validations: &'a [Json],
    /// The message of a validation that has none.
    pub message: &'a Json,
    /// The name of its rules, if it has one.
    pub name: Option<&'a str>,
    pub parameters: &'a Json,
    /// Gatekeeper has `variables.params` and `variables.anyObject`.
    pub is_gatekeepers: bool,
}

impl<'a> CelRule<'a> {
    pub fn of(spec: &'a Json, parameters: &'a Json) -> Converted<CelRule<'a>> {
        Ok(CelRule {
            conditions: list(spec, "matchConditions")?,
            variables: list(spec, "variables")?,
            validations: list(spec, "validations")?,
            message: &crate::json::NULL,
            name: None,
            parameters,
            is_gatekeepers: false,
        })
    }

    pub fn add_to(&self, portion: &mut Portion) -> Converted<()> {
        demand(!self.validations.is_empty(), "it has no validations")?;
        let coverage = portion.coverage.clone();
        let mut rewriter = Rewriter::new(&coverage);
        rewriter.is_gatekeepers = self.is_gatekeepers;
        for condition in self.conditions {
            let expression = rewriter.rewrite(condition.get("expression"))?;
            portion.add_written_condition(condition.name(), &expression);
        }
        let mut variables = Vec::new();
        for variable in self.variables {
            let expression = rewriter.rewrite(variable.get("expression"))?;
            variables.push((variable.name(), expression));
        }
        for validation in self.validations {
            let known = "expression message messageExpression reason";
            only_known(validation, "validation", known)?;
            let message = validation.get("message").as_str().or(self.message.as_str());
            let words = message.map(|text| Vec::from_iter(text.split_whitespace().take(6)));
            let name = self.name.map(str::to_owned).or(words.map(|w| w.join(" ")));
            let computed = Some(validation.get("messageExpression"))
                .filter(|source| !source.text().is_empty());
            portion.add_rule(object! {
                "name" => slug(&name.unwrap_or_default()),
                "expression" => rewriter.rewrite(validation.get("expression"))?,
                "message" => message.map(str::trim),
                "messageExpression" => computed.map(|text| rewriter.rewrite(text)).transpose()?,
            });
        }
        if !rewriter.parameters_read.is_empty() {
            let paths = Vec::from_iter(rewriter.parameters_read.iter().map(Vec::as_slice));
            let value = literal::of(&pruned(self.parameters, &paths));
            portion.add_variable("params", &format!("dyn({value})"));
        }
        for (name, expression) in variables {
            portion.add_variable(name, &expression);
        }
        Ok(())
    }
}

/// What these paths lead to in a value, and nothing else.
fn pruned(value: &Json, paths: &[&[String]]) -> Json {
    if !value.is_object() || paths.iter().any(|path| path.is_empty()) {
        return value.clone();
    }
    Json::object(value.members().iter().filter_map(|(key, member)| {
        let through = paths.iter().filter(|path| path[0] == key.as_str());
        let below = Vec::from_iter(through.map(|path| &path[1..]));
        (!below.is_empty()).then(|| (key.clone(), pruned(member, &below)))
    }))
}

pub struct Rewriter<'a> {
    coverage: &'a Coverage,
    is_gatekeepers: bool,
    parameters_read: Vec<Vec<String>>,
}

/// A name with the fields that are selected from it, as in `object.?spec.replicas`.
struct Selection<'a> {
    start: usize,
    names: Vec<&'a str>,
    /// Where each of the names ends in the expression.
    ends: Vec<usize>,
    /// Whether the first name is itself selected from something, as from a call's result.
    is_field: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(coverage: &'a Coverage) -> Self {
        Rewriter {
            coverage,
            is_gatekeepers: false,
            parameters_read: Vec::new(),
        }
    }

    pub fn rewrite(&mut self, expression: &Json) -> Converted<String> {
        let Some(source) = expression.as_str() else {
            return refuse("an expression is missing or is no string");
        };
        let (mut written, mut copied) = (String::new(), 0);
        for selection in selections(source) {
            if let Some((count, replacement)) = self.replacement(&selection)? {
                written.extend([&source[copied..selection.start], replacement]);
                copied = selection.ends[count - 1];
            }
        }
        written += &source[copied..];
        // Spaces at the end of a line would keep the text out of a YAML block. Only these quotes can hold them.
        if written.contains("'''") || written.contains("\"\"\"") {
            return Ok(written);
        }
        Ok(Vec::from_iter(written.trim().lines().map(str::trim_end)).join("\n"))
    }

    /// How many of the names to replace, and with what.
    fn replacement(&mut self, selection: &Selection) -> Converted<Option<(usize, &'static str)>> {
        let (coverage, names) = (self.coverage, &selection.names[..]);
        let unseen = |what: &str| refuse(format!("it reads {what}, which fitout does not see"));
        let of_pods = |what: &str| {
            refuse(format!(
                "it reads {what} for Pods, which a workload does not show"
            ))
        };
        let mut read = |path: &[&str]| {
            let path = path.iter().map(ToString::to_string);
            self.parameters_read.push(path.collect());
        };
        match names {
            [.., "managedFields"] | [.., "managedFields", _] => unseen("managedFields"),
            ["status", ..] if selection.is_field => unseen("status"),
            _ if selection.is_field => Ok(None),
            ["object" | "oldObject", "status", ..] | ["variables", _, "status", ..] => {
                unseen("status")
            }
            ["object", ..] => Ok(Some((1, coverage.subject()))),
            ["variables", "anyObject", ..] if self.is_gatekeepers => {
                Ok(Some((2, coverage.subject())))
            }
            ["variables", "params", path @ ..] if self.is_gatekeepers => {
                read(path);
                Ok(None)
            }
            ["params", ..] if self.is_gatekeepers => unseen("the constraint itself"),
            ["params", path @ ..] => {
                read(path);
                Ok(Some((1, "variables.params")))
            }
            ["pod", ..] if coverage.subject() == "pod" => {
                refuse("it has a name of its own called pod; rename that")
            }
            ["oldObject", ..] if coverage.has_stand_ins() => of_pods("oldObject"),
            ["request", "operation", ..] if coverage.has_stand_ins() => {
                Ok(Some((2, coverage.operation())))
            }
            ["request", "operation" | "namespace", ..] => Ok(None),
            [
                "request",
                field @ ("name" | "kind" | "resource" | "userInfo"),
                ..,
            ] => {
                if coverage.has_stand_ins() {
                    return of_pods(&format!("request.{field}"));
                }
                Ok(None)
            }
            ["namespaceObject"] | ["namespaceObject", "metadata"] => Ok(None),
            [
                "namespaceObject",
                "metadata",
                "name" | "labels" | "annotations",
                ..,
            ] => Ok(None),
            ["request" | "namespaceObject" | "authorizer", ..] => unseen(&names.join(".")),
            _ => Ok(None),
        }
    }
}

fn selections(source: &str) -> Vec<Selection<'_>> {
    use TokenKind::*;
    let mut lexer = Lexer::new(source);
    let tokens = std::iter::repeat_with(|| lexer.lex())
        .take(source.len())
        .take_while(|token| !matches!(token.kind, TokEnd | TokError))
        .filter(|token| !matches!(token.kind, TokWhitespace | TokComment));
    let tokens: Vec<Token> = tokens.collect();
    let kinds = Vec::from_iter(tokens.iter().map(|token| token.kind));
    let is_name = |kind: &TokenKind| matches!(kind, TokIdent | TokReservedWord);
    let mut selections: Vec<Selection> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if !is_name(&token.kind) || kinds.get(at + 1) == Some(&TokLeftParen) {
            continue;
        }
        let selected_from = match &kinds[..at] {
            [.., before, TokDot] | [.., before, TokDot, TokQuestion] => Some(before),
            _ => None,
        };
        if !selected_from.is_some_and(is_name) {
            selections.push(Selection {
                start: token.start,
                names: Vec::new(),
                ends: Vec::new(),
                is_field: selected_from.is_some(),
            });
        }
        if let Some(selection) = selections.last_mut() {
            selection.names.push(&source[token.start..token.end]);
            selection.ends.push(token.end);
        }
    }
    selections
}

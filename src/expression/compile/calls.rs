//! Checking operators and calls.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, operators};

use super::checker::{Checked, Checker};
use crate::expression::failure::Failure;
use crate::expression::library::{self, Implementation};
use crate::expression::node::{Lazy, Lookup, Node};
use crate::expression::types::{Type, listed};
use crate::expression::value::Value;

impl Checker<'_> {
    pub fn call(&mut self, at: &IdedExpr, call: &CallExpr) -> Checked {
        let name = call.func_name.as_str();
        let Some(receiver) = call.target.as_deref() else {
            return self.operator_or_function(at, name, &call.args);
        };
        if let Expr::Ident(group) = &receiver.expr {
            let qualified = format!("{group}.{name}");
            if library::overloads(&qualified).next().is_some() {
                return self.function(at, &qualified, call.args.iter());
            }
        }
        if let Some(checked) = self.written_loop(name, receiver, &call.args) {
            return checked;
        }
        match (name, call.args.as_slice()) {
            ("or", [other]) => self.fallback(Lazy::Or, receiver, other),
            ("orValue", [other]) => self.fallback(Lazy::OrValue, receiver, other),
            ("optMap", [local, body]) => self.optional_map(Lazy::Map, receiver, local, body),
            ("optFlatMap", [local, body]) => {
                self.optional_map(Lazy::FlatMap, receiver, local, body)
            }
            _ => {
                let arguments = std::iter::once(receiver).chain(&call.args);
                self.function(at, &format!(".{name}"), arguments)
            }
        }
    }

    fn operator_or_function(&mut self, at: &IdedExpr, name: &str, args: &[IdedExpr]) -> Checked {
        match (name, args) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, [left, right]) => {
                let left = self.expect(left, &Type::BOOL)?;
                let right = self.expect(right, &Type::BOOL)?;
                let deciding = name == operators::LOGICAL_OR;
                Ok((Node::Logic(deciding, [left, right].into()), Type::BOOL))
            }
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                let condition = self.expect(condition, &Type::BOOL)?;
                let (then, first) = self.check(then)?;
                let (otherwise, second) = self.check(otherwise)?;
                let Some(result) = first.common(&second) else {
                    return self.fault(at, format!("one branch is {first}, the other {second}"));
                };
                let operands = [condition, then, otherwise];
                Ok((Node::Conditional(operands.into()), result))
            }
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
                let how = match name {
                    operators::INDEX => Lookup::Required,
                    _ => Lookup::Optional,
                };
                let (operand, key) = (self.check(operand)?, self.check(key)?);
                self.lookup(at, how, operand, key)
            }
            // The parser writes `a + b` as `_+_`, and `a in b` as `@in`.
            _ if name.starts_with(['_', '@', '!', '-']) => {
                self.function(at, name.trim_matches(['_', '@']), args.iter())
            }
            _ => self.function(at, name, args.iter()),
        }
    }

    fn fallback(&mut self, method: Lazy, receiver: &IdedExpr, other: &IdedExpr) -> Checked {
        let (first, first_type) = self.check(receiver)?;
        let (second, found) = self.check(other)?;
        let mut wanted = self.inside_optional(receiver, &first_type)?;
        if method == Lazy::Or {
            wanted = Type::of("optional_type", [wanted]);
        }
        match wanted.common(&found) {
            Some(result) => Ok((Node::Lazy(method, [first, second].into()), result)),
            None => self.fault(other, format!("expected {wanted}, found {found}")),
        }
    }

    fn optional_map(
        &mut self,
        method: Lazy,
        receiver: &IdedExpr,
        local: &IdedExpr,
        body: &IdedExpr,
    ) -> Checked {
        let (optional, found) = self.check(receiver)?;
        let inner = self.inside_optional(receiver, &found)?;
        self.locals.push((self.local_name(local)?.into(), inner));
        let (mapped, mut result) = self.check(body)?;
        self.locals.pop();
        if method == Lazy::FlatMap {
            result = self.inside_optional(body, &result)?;
        }
        let node = Node::Lazy(method, [optional, mapped].into());
        Ok((node, Type::of("optional_type", [result])))
    }

    fn function<'t>(
        &mut self,
        at: &IdedExpr,
        name: &str,
        arguments: impl Iterator<Item = &'t IdedExpr>,
    ) -> Checked {
        let Some((first, _)) = library::overloads(name).next() else {
            let name = name.trim_start_matches('.');
            return self.fault(at, format!("unknown function {name}"));
        };
        let shown = first.name.trim_start_matches('.');
        let outer = self.may_mix_types;
        self.may_mix_types |= name == ".format";
        let checked = arguments.map(|argument| self.check(argument));
        let (nodes, types): (Vec<_>, Vec<_>) = checked.collect::<Checked<_>>()?;
        self.may_mix_types = outer;

        let fitting = library::overloads(name)
            .filter_map(|(signature, run)| Some((*run, signature.apply(&types)?)));
        let (candidates, results): (Vec<_>, Vec<_>) = fitting.unzip();
        let agreed = |a: Type, b: Type| a.common(&b).unwrap_or(Type::DYN);
        let Some(result) = results.into_iter().reduce(agreed) else {
            let types = listed(&types);
            return self.fault(at, format!("{shown} cannot be applied to ({types})"));
        };
        match self.prepare(shown, candidates, nodes) {
            Ok(node) => Ok((node, result)),
            Err(Failure::OverBudget(_)) => {
                self.fault(at, "the policy's patterns and constants are too large")
            }
            Err(failure) => self.fault(at, failure.to_string()),
        }
    }

    /// Does now what need not wait for a review: compiling a literal pattern, and reading a literal quantity.
    fn prepare(
        &self,
        function: &'static str,
        candidates: Vec<Implementation>,
        mut arguments: Vec<Node>,
    ) -> Result<Node, Failure> {
        let meter = &self.meter;
        match (function, arguments.as_mut_slice()) {
            ("matches" | "find" | "findAll", [_, Node::Constant(pattern), ..]) => {
                if let Value::Text(source) = pattern {
                    *pattern = Value::Pattern(meter.pattern(source)?);
                }
            }
            (
                "quantity" | "duration" | "timestamp" | "cidr" | "semver",
                [Node::Constant(text @ Value::Text(_))],
            ) => match candidates[0](std::slice::from_ref(text), meter) {
                Ok(Some(value)) => return Ok(Node::Constant(value)),
                // Kubernetes refuses these two at once, and lets the others fail when they are reached.
                Err(failure) if matches!(function, "duration" | "timestamp") => {
                    return Err(failure);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(Node::Call(function, candidates, arguments))
    }
}

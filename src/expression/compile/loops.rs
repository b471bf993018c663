//! Checking `all`, `exists`, `map` and the other macros that loop.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, operators};

use super::checker::{Checked, Checker};
use crate::expression::node::{Loop, LoopKind, Node};
use crate::expression::types::Type;

/// A loop as its author wrote it.
struct Written<'t> {
    kind: LoopKind,
    range: &'t IdedExpr,
    first: &'t str,
    second: Option<&'t str>,
    filter: Option<&'t IdedExpr>,
    body: &'t IdedExpr,
}

fn as_call(tree: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    match &tree.expr {
        Expr::Call(call) => Some((&call.func_name, &call.args)),
        _ => None,
    }
}

/// The `item` of the step `result + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    match &as_call(step)?.1.last()?.expr {
        Expr::List(list) => list.elements.first(),
        _ => None,
    }
}

/// The parser expands a loop of one name into a fold, which would copy its list at every turn. This undoes that.
fn unexpand(expanded: &ComprehensionExpr) -> Option<Written<'_>> {
    let step = &expanded.loop_step;
    let (kind, filter, body) = match as_call(step)? {
        (operators::LOGICAL_AND, [_, test]) => (LoopKind::All, None, test),
        (operators::LOGICAL_OR, [_, test]) => (LoopKind::Exists, None, test),
        (operators::CONDITIONAL, [test, then, _]) => match appended(then) {
            Some(item) => (LoopKind::List, Some(test), item),
            None => (LoopKind::ExistsOne, None, test),
        },
        _ => (LoopKind::List, None, appended(step)?),
    };
    Some(Written {
        kind,
        range: &expanded.iter_range,
        first: &expanded.iter_var,
        second: None,
        filter,
        body,
    })
}

impl Checker<'_> {
    pub fn expanded_loop(&mut self, at: &IdedExpr, expanded: &ComprehensionExpr) -> Checked {
        match unexpand(expanded) {
            Some(written) => self.check_loop(&written),
            None => self.fault(at, "unknown macro"),
        }
    }

    /// Checks a loop of two names, which the parser leaves as a call. `None` if the call is something else.
    pub fn written_loop(
        &mut self,
        name: &str,
        range: &IdedExpr,
        arguments: &[IdedExpr],
    ) -> Option<Checked> {
        let (kind, may_filter) = match name {
            "all" => (LoopKind::All, false),
            "exists" => (LoopKind::Exists, false),
            "existsOne" | "exists_one" => (LoopKind::ExistsOne, false),
            "transformList" => (LoopKind::List, true),
            "transformMap" => (LoopKind::Map, true),
            "transformMapEntry" => (LoopKind::MapEntries, true),
            _ => return None,
        };
        let (first, second, filter, body) = match arguments {
            [first, second, body] => (first, second, None, body),
            [first, second, filter, body] if may_filter => (first, second, Some(filter), body),
            _ => {
                return Some(
                    self.fault(range, format!("{name} has the wrong number of arguments")),
                );
            }
        };
        Some(self.local_name(first).and_then(|first| {
            self.check_loop(&Written {
                kind,
                range,
                first,
                second: Some(self.local_name(second)?),
                filter,
                body,
            })
        }))
    }

    pub fn local_name<'t>(&self, tree: &'t IdedExpr) -> Checked<&'t str> {
        match &tree.expr {
            Expr::Ident(name) => Ok(name),
            _ => self.fault(tree, "expected a simple name"),
        }
    }

    fn check_loop(&mut self, written: &Written) -> Checked {
        if written.second == Some(written.first) {
            return self.fault(written.range, "the two names of a loop must differ");
        }
        let (range, over) = self.check(written.range)?;
        let (key, value) = match over.name {
            "list" if written.second.is_some() => (Type::INT, over.parameter(0)),
            "list" | "map" | "dyn" => (over.parameter(0), over.parameter(1)),
            _ => return self.fault(written.range, format!("cannot loop over {over}")),
        };
        let outer = self.locals.len();
        self.locals.push((written.first.into(), key.clone()));
        let second = written.second.map(|name| (name.into(), value));
        self.locals.extend(second);
        let filter = written.filter.map(|test| self.expect(test, &Type::BOOL));
        let filter = filter.transpose()?;
        let (body, result) = match written.kind {
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne => {
                (self.expect(written.body, &Type::BOOL)?, Type::BOOL)
            }
            kind => {
                let (body, item) = self.check(written.body)?;
                let result = match kind {
                    LoopKind::List => Type::of("list", [item]),
                    LoopKind::Map => Type::of("map", [key, item]),
                    _ => Type::of("map", [item.parameter(0), item.parameter(1)]),
                };
                (body, result)
            }
        };
        self.locals.truncate(outer);
        let checked = Loop {
            kind: written.kind,
            range,
            binds_two: written.second.is_some(),
            filter,
            body,
        };
        Ok((Node::Loop(checked.into()), result))
    }
}

//! Evaluating compiled expressions against one object.

use std::rc::Rc;

use super::compile::Expression;
use super::failure::{Failure, Fallible};
use super::input::{Input, Inputs};
use super::library::Implementation;
use super::meter::Meter;
use super::node::{Element, Lazy, Lookup, Loop, LoopKind, Node, Variable};
use super::value::{Value, position_of_key};
use crate::json::{Json, Text};
use crate::model::budget::Allowance;

/// Evaluates the expressions of one policy for one object. Inputs and `variables` are computed when they are first
/// used, and then kept.
pub struct Evaluation<'a> {
    source: &'a dyn Inputs,
    meter: Rc<Meter<'a>>,
    inputs: [Option<Json>; Input::COUNT],
    variables: Vec<Option<Fallible<Value>>>,
    locals: Vec<Value>,
    arguments: Vec<Value>,
}

impl<'a> Evaluation<'a> {
    pub fn new(source: &'a dyn Inputs, allowance: &'a Allowance) -> Self {
        Evaluation {
            source,
            meter: Meter::new(allowance).into(),
            inputs: Default::default(),
            variables: Vec::new(),
            locals: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Sets `container` or `volume`. No variable can read those, so the variables stay valid.
    pub fn set_item(&mut self, input: Input, item: &Json) {
        self.inputs[input as usize] = Some(item.clone());
    }

    pub fn holds(&mut self, expression: &Expression) -> Result<bool, Failure> {
        self.run(expression)?.to_bool()
    }

    pub fn text(&mut self, expression: &Expression) -> Result<Text, Failure> {
        match self.run(expression)? {
            Value::Text(text) => Ok(text),
            other => Err(other.is_not("string")),
        }
    }

    /// The result as a field of a manifest. An optional with no value is null.
    pub fn json(&mut self, expression: &Expression) -> Result<Json, Failure> {
        self.run(expression)?.to_json(&self.meter)
    }

    /// Charges for work that the result of an expression causes.
    pub fn charge(&self, steps: usize) -> Result<(), Failure> {
        self.meter.work(steps)
    }

    fn run(&mut self, expression: &Expression) -> Fallible<Value> {
        let result = self.value(&expression.root);
        // `||` and `all` let one failure stand for another, and this one must not be hidden.
        match self.meter.allowance.reached() {
            Some(limit) => Err(Failure::OverBudget(limit)),
            None => result,
        }
    }

    fn value(&mut self, node: &Node) -> Fallible<Value> {
        self.meter.work(1)?;
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Input(input) => Ok(self.input(*input)),
            Node::Variable(variable) => self.variable(variable),
            Node::Local(index) => Ok(self.locals[*index].clone()),
            Node::Lookup(how, operands) => self.lookup(*how, operands),
            Node::Logic(deciding, operands) => self.logic(*deciding, operands),
            Node::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let holds = self.truth(condition)?;
                self.value(if holds { then } else { otherwise })
            }
            Node::Call(function, candidates, arguments) => {
                let base = self.arguments.len();
                let result = self.call(function, candidates, arguments);
                self.arguments.truncate(base);
                result
            }
            Node::Lazy(method, operands) => self.lazy(*method, operands),
            Node::List(elements) => self.list(elements),
            Node::Map(entries) => self.map(entries),
            Node::Loop(each) => self.repeat(each),
        }
    }

    fn truth(&mut self, node: &Node) -> Fallible<bool> {
        self.value(node)?.to_bool()
    }

    fn input(&mut self, input: Input) -> Value {
        let known = self.inputs[input as usize].get_or_insert_with(|| self.source.get(input));
        Value::from(&*known)
    }

    fn variable(&mut self, variable: &Variable) -> Fallible<Value> {
        if let Some(Some(known)) = self.variables.get(variable.index) {
            return known.clone();
        }
        let outer_locals = std::mem::take(&mut self.locals);
        let result = self.value(&variable.root).map_err(|failure| match failure {
            Failure::InVariable(..) => failure,
            _ => Failure::InVariable(variable.name.clone(), failure.into()),
        });
        self.locals = outer_locals;
        if self.variables.len() <= variable.index {
            self.variables.resize(variable.index + 1, None);
        }
        self.variables[variable.index] = Some(result.clone());
        result
    }

    fn lookup(&mut self, mut how: Lookup, [operand, key_node]: &[Node; 2]) -> Fallible<Value> {
        let mut operand = self.value(operand)?;
        // After one question mark, the rest of a chain is optional too.
        if let Value::Optional(inner) = operand {
            operand = match (inner, how) {
                (Some(inner), _) => Value::clone(&inner),
                (None, Lookup::Presence) => return Ok(Value::Bool(false)),
                (None, _) => return Ok(Value::NONE),
            };
            if how == Lookup::Required {
                how = Lookup::Optional;
            }
        }
        let computed;
        let (key, is_written) = match key_node {
            Node::Constant(key) => (key, true),
            _ => {
                computed = self.value(key_node)?;
                (&computed, false)
            }
        };
        let found = match &operand {
            Value::Map(map) => map.get(key, &self.meter)?,
            Value::List(list) => list_index(key)?.and_then(|index| list.get(index)),
            _ => None,
        };
        match how {
            Lookup::Required => found.ok_or_else(|| missing(&operand, key, is_written)),
            Lookup::Optional => Value::optional(found),
            Lookup::Presence => Ok(Value::Bool(found.is_some())),
        }
    }

    /// Either side may decide, even if the other fails.
    fn logic(&mut self, deciding: bool, [left, right]: &[Node; 2]) -> Fallible<Value> {
        let left = self.truth(left);
        if left == Ok(deciding) {
            return Ok(Value::Bool(deciding));
        }
        let right = self.truth(right);
        if right == Ok(deciding) {
            return Ok(Value::Bool(deciding));
        }
        left.and(right).map(Value::Bool)
    }

    fn call(
        &mut self,
        function: &'static str,
        candidates: &[Implementation],
        arguments: &[Node],
    ) -> Fallible<Value> {
        let base = self.arguments.len();
        for argument in arguments {
            let value = self.value(argument)?;
            self.meter.scan(value.text_bytes())?;
            self.arguments.push(value);
        }
        let arguments = &self.arguments[base..];
        for candidate in candidates {
            if let Some(result) = candidate(arguments, &self.meter)? {
                return Ok(result);
            }
        }
        self.meter.work(10)?;
        let types = Vec::from_iter(arguments.iter().map(Value::type_name)).join(", ");
        Err(Failure::NoOverload { function, types })
    }

    fn lazy(&mut self, method: Lazy, [receiver, argument]: &[Node; 2]) -> Fallible<Value> {
        match (method, self.value(receiver)?) {
            (Lazy::Or | Lazy::OrValue, Value::Optional(None)) => self.value(argument),
            (Lazy::OrValue, Value::Optional(Some(inner))) => Ok(Value::clone(&inner)),
            // Kubernetes lets a value that is no optional pass, and public policies rely on that.
            (Lazy::Or | Lazy::OrValue, present) => Ok(present),
            (_, Value::Optional(None)) => Ok(Value::NONE),
            (_, Value::Optional(Some(inner))) => {
                self.locals.push(Value::clone(&inner));
                let mapped = self.value(argument);
                self.locals.pop();
                if method == Lazy::Map {
                    Value::optional(Some(mapped?))
                } else {
                    mapped
                }
            }
            (_, other) => Err(other.is_not("optional_type")),
        }
    }

    fn element(&mut self, element: &Element) -> Fallible<Option<Value>> {
        match (self.value(&element.node)?, element.is_optional) {
            (value, false) => Ok(Some(value)),
            (Value::Optional(inner), true) => Ok(inner.as_deref().cloned()),
            (other, true) => Err(other.is_not("optional_type")),
        }
    }

    fn list(&mut self, elements: &[Element]) -> Fallible<Value> {
        let meter = &self.meter.clone();
        let items = elements.iter();
        Value::list(
            items.filter_map(|element| self.element(element).transpose()),
            meter,
        )
    }

    fn map(&mut self, written: &[(Node, Element)]) -> Fallible<Value> {
        let mut entries = Vec::new();
        for (key, element) in written {
            let key = self.value(key)?;
            let value = self.element(element)?;
            if let Some(earlier) = position_of_key(&entries, &key, &self.meter)? {
                entries.remove(earlier);
            }
            entries.extend(value.map(|value| (key, value)));
        }
        Value::map(entries, &self.meter)
    }

    fn repeat(&mut self, each: &Loop) -> Fallible<Value> {
        match self.value(&each.range)? {
            Value::List(list) => {
                let pair = |(index, item)| match each.binds_two {
                    true => (Value::count(index), item),
                    false => (item, Value::Null),
                };
                self.fold(each, &mut list.iter().enumerate().map(pair))
            }
            Value::Map(map) => self.fold(each, &mut map.entries(&self.meter)?.into_iter()),
            other => Err(other.is_not("list or map")),
        }
    }

    /// The body's value for one entry of the range, unless the filter leaves the entry out.
    fn turn(&mut self, each: &Loop, (first, second): (Value, Value)) -> Fallible<Option<Value>> {
        let base = self.locals.len();
        self.locals.push(first);
        if each.binds_two {
            self.locals.push(second);
        }
        let result = match each.filter.as_ref().map(|filter| self.truth(filter)) {
            None | Some(Ok(true)) => self.value(&each.body).map(Some),
            Some(Ok(false)) => Ok(None),
            Some(Err(failure)) => Err(failure),
        };
        self.locals.truncate(base);
        result
    }

    fn verdict(&mut self, each: &Loop, pair: (Value, Value)) -> Fallible<bool> {
        self.turn(each, pair)?.unwrap_or(Value::Null).to_bool()
    }

    fn fold(
        &mut self,
        each: &Loop,
        pairs: &mut dyn Iterator<Item = (Value, Value)>,
    ) -> Fallible<Value> {
        let meter = &self.meter.clone();
        match each.kind {
            LoopKind::All | LoopKind::Exists => {
                let deciding = each.kind == LoopKind::Exists;
                let mut undecided = Ok(!deciding);
                for pair in pairs {
                    meter.work(1)?;
                    let verdict = self.verdict(each, pair);
                    if verdict == Ok(deciding) {
                        return Ok(Value::Bool(deciding));
                    }
                    undecided = undecided.and(verdict);
                }
                undecided.map(Value::Bool)
            }
            LoopKind::ExistsOne => {
                let mut count = 0;
                for pair in pairs {
                    count += usize::from(self.verdict(each, pair)?);
                }
                Ok(Value::Bool(count == 1))
            }
            LoopKind::List => Value::list(
                pairs.filter_map(|pair| self.turn(each, pair).transpose()),
                meter,
            ),
            LoopKind::Map | LoopKind::MapEntries => self.fold_into_map(each, pairs),
        }
    }

    fn fold_into_map(
        &mut self,
        each: &Loop,
        pairs: &mut dyn Iterator<Item = (Value, Value)>,
    ) -> Fallible<Value> {
        let mut entries = Vec::new();
        for pair in pairs {
            let key = pair.0.clone();
            match (self.turn(each, pair)?, each.kind) {
                (None, _) => {}
                (Some(value), LoopKind::Map) => entries.push((key, value)),
                (Some(Value::Map(more)), _) => {
                    for (key, value) in more.entries(&self.meter)? {
                        if position_of_key(&entries, &key, &self.meter)?.is_some() {
                            return Err(Failure::Invalid("transformMapEntry gave one key twice"));
                        }
                        entries.push((key, value));
                    }
                }
                (Some(other), _) => return Err(other.is_not("map")),
            }
        }
        Value::map(entries, &self.meter)
    }
}

/// A whole number of any type is an index. A negative one finds nothing.
fn list_index(key: &Value) -> Fallible<Option<usize>> {
    match *key {
        Value::Int(index) => Ok(index.try_into().ok()),
        Value::Uint(index) => Ok(index.try_into().ok()),
        Value::Double(index) if index.fract() == 0.0 => Ok((index as i64).try_into().ok()),
        _ => Err(key.is_not("an int as the index of a list")),
    }
}

fn missing(operand: &Value, key: &Value, is_written: bool) -> Failure {
    let written = match key {
        Value::Text(key) if is_written => Some(key.clone()),
        _ => None,
    };
    match (operand, written) {
        (Value::List(_), _) => Failure::Invalid("the index is outside the list"),
        (Value::Map(_), Some(key)) => Failure::NoSuchKey(key),
        (Value::Map(_), None) => Failure::NoSuchComputedKey,
        (_, Some(key)) => Failure::NotAMap {
            key,
            found: operand.type_name(),
        },
        (_, None) => operand.is_not("list or map"),
    }
}

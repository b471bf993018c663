//! Resolving names and checking types: literals, names and look-ups.

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, SelectExpr};

use super::{Compiler, Wanted};
use crate::expression::input::{Input, InputSet};
use crate::expression::meter::Meter;
use crate::expression::node::{Element, Lookup, Node, Variable};
use crate::expression::syntax::{self, MOST_DEPTH, Uncompilable};
use crate::expression::types::Type;
use crate::expression::value::Value;

const TYPE_NAMES: [&str; 11] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

pub type Checked<T = (Node, Type)> = Result<T, Uncompilable>;

pub struct Checker<'a> {
    compiler: &'a Compiler,
    pub meter: Meter<'a>,
    source: &'a str,
    allowed: InputSet,
    reads: InputSet,
    pub may_mix_types: bool,
    /// The names that loops have bound, outermost first.
    pub locals: Vec<(String, Type)>,
    depth: u16,
    deepest: u16,
}

impl Checker<'_> {
    /// Checks a whole expression, and gives it as the next variable, with no name yet.
    pub fn run(
        compiler: &Compiler,
        source: &str,
        wanted: Option<Wanted>,
        allowed: InputSet,
    ) -> Checked<Variable> {
        let tree = syntax::parse(source)?;
        let mut checker = Checker {
            compiler,
            meter: Meter::new(&compiler.allowance),
            source,
            allowed,
            reads: InputSet::default(),
            may_mix_types: wanted == Some(Wanted::Field),
            locals: Vec::new(),
            depth: 0,
            deepest: 0,
        };
        let (root, of_type) = match wanted {
            Some(Wanted::Bool) => (checker.expect(&tree, &Type::BOOL)?, Type::BOOL),
            Some(Wanted::Text) => (checker.expect(&tree, &Type::STRING)?, Type::STRING),
            Some(Wanted::Field) | None => checker.check(&tree)?,
        };
        Ok(Variable {
            index: compiler.variables.len(),
            name: "".into(),
            root,
            of_type,
            reads: checker.reads,
            depth: checker.deepest,
        })
    }

    pub fn fault<T>(&self, at: &IdedExpr, message: impl Into<String>) -> Checked<T> {
        Err(Uncompilable::at_node(self.source, at.id, message.into()))
    }

    pub fn check(&mut self, tree: &IdedExpr) -> Checked {
        self.depth += 1;
        self.reach(tree, self.depth)?;
        let checked = match &tree.expr {
            Expr::Literal(literal) => Ok(constant(literal_value(literal))),
            Expr::Ident(name) => self.name(tree, name),
            Expr::Select(select) => self.select(tree, select),
            Expr::Call(call) => self.call(tree, call),
            Expr::Comprehension(expanded) => self.expanded_loop(tree, expanded),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(tree, map),
            Expr::Struct(_) | Expr::Unspecified => {
                self.fault(tree, "there are no message types; write a map")
            }
        };
        self.depth -= 1;
        checked
    }

    pub fn expect(&mut self, tree: &IdedExpr, wanted: &Type) -> Checked<Node> {
        let (node, found) = self.check(tree)?;
        if !found.is_dyn() && found != *wanted {
            return self.fault(tree, format!("expected {wanted}, found {found}"));
        }
        Ok(node)
    }

    fn reach(&mut self, at: &IdedExpr, depth: u16) -> Checked<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MOST_DEPTH {
            return self.fault(at, syntax::too_deep());
        }
        Ok(())
    }

    pub fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|(local, _)| local == name)
    }

    fn name(&mut self, at: &IdedExpr, name: &str) -> Checked {
        if let Some(index) = self.local(name) {
            return Ok((Node::Local(index), self.locals[index].1.clone()));
        }
        if let Some(input) = Input::ALL.into_iter().find(|input| input.name() == name) {
            if !self.allowed.contains(input) {
                return self.fault(at, format!("{name} {}", input.restriction()));
            }
            self.reads = self.reads.with(input);
            if input == Input::Request {
                self.reads = self.reads.with_user();
            }
            return Ok((Node::Input(input), Type::DYN));
        }
        if let Some(known) = TYPE_NAMES.into_iter().find(|known| *known == name) {
            return Ok(constant(Value::Type(known)));
        }
        if name == "variables" {
            return self.fault(at, "write variables.NAME");
        }
        let known = Vec::from_iter(self.allowed.iter().map(Input::name)).join(", ");
        let message = format!("unknown variable {name}; here there are {known} and variables");
        self.fault(at, message)
    }

    fn select(&mut self, at: &IdedExpr, select: &SelectExpr) -> Checked {
        let is_variable = matches!(&select.operand.expr, Expr::Ident(name) if name == "variables");
        if is_variable && self.local("variables").is_none() {
            let (node, of_type) = self.variable(at, &select.field)?;
            if !select.test {
                return Ok((node, of_type));
            }
            // A declared variable is present even if it is null, and `has` fails if the variable does.
            let only = Node::List(vec![Element {
                node,
                is_optional: false,
            }]);
            let first = Node::Constant(Value::Int(0));
            return Ok((
                Node::Lookup(Lookup::Presence, [only, first].into()),
                Type::BOOL,
            ));
        }
        let how = if select.test {
            Lookup::Presence
        } else {
            Lookup::Required
        };
        let before = self.reads;
        let operand = self.check(&select.operand)?;
        let is_request = matches!(&select.operand.expr, Expr::Ident(_))
            && matches!(operand.0, Node::Input(Input::Request));
        if is_request && select.field != "userInfo" {
            self.reads = before.with(Input::Request);
        }
        let key = constant(Value::Text(select.field.as_str().into()));
        self.lookup(at, how, operand, key)
    }

    fn variable(&mut self, at: &IdedExpr, name: &str) -> Checked {
        let mut declared = self.compiler.variables.iter();
        let Some(variable) = declared.find(|variable| variable.name == name) else {
            return self.fault(at, format!("variables.{name} is not declared before this"));
        };
        let mut read = variable.reads.iter();
        if let Some(input) = read.find(|input| !self.allowed.contains(*input)) {
            let (input, restriction) = (input.name(), input.restriction());
            let message = format!("variables.{name} reads {input}, which {restriction}");
            return self.fault(at, message);
        }
        self.reach(at, self.depth + variable.depth)?;
        self.reads = self.reads.union(variable.reads);
        Ok((Node::Variable(variable.clone()), variable.of_type.clone()))
    }

    pub fn lookup(
        &self,
        at: &IdedExpr,
        how: Lookup,
        (mut operand, operand_type): (Node, Type),
        (key, key_type): (Node, Type),
    ) -> Checked {
        let is_optional = operand_type.name == "optional_type";
        let holder = if is_optional {
            operand_type.parameter(0)
        } else {
            operand_type
        };
        let fits = |wanted: &Type| wanted.common(&key_type).is_some();
        let member = match holder.name {
            "dyn" => Type::DYN,
            "list" if fits(&Type::INT) => holder.parameter(0),
            "map" if fits(&holder.parameter(0)) => holder.parameter(1),
            _ => return self.fault(at, format!("{holder} has no members by {key_type}")),
        };
        let result = match how {
            Lookup::Presence => Type::BOOL,
            Lookup::Required if !is_optional => member,
            _ => Type::of("optional_type", [member]),
        };
        narrow_namespace(&mut operand, &key);
        Ok((Node::Lookup(how, [operand, key].into()), result))
    }

    /// Checks one more member of a literal against the type of those before it.
    fn element(
        &mut self,
        tree: &IdedExpr,
        is_optional: bool,
        so_far: &mut Option<Type>,
    ) -> Checked<Element> {
        let (node, mut found) = self.check(tree)?;
        if is_optional {
            found = self.inside_optional(tree, &found)?;
        }
        let earlier = so_far.as_ref().unwrap_or(&found);
        *so_far = match earlier.common(&found) {
            None if self.may_mix_types => Some(Type::DYN),
            None => {
                let advice = "the members of a literal share one type, unless they are in dyn()";
                return self.fault(tree, format!("expected {earlier}, found {found}: {advice}"));
            }
            common => common,
        };
        Ok(Element { node, is_optional })
    }

    pub fn inside_optional(&self, at: &IdedExpr, found: &Type) -> Checked<Type> {
        if !found.is_dyn() && found.name != "optional_type" {
            return self.fault(at, format!("expected an optional, found {found}"));
        }
        Ok(found.parameter(0))
    }

    fn list(&mut self, list: &ListExpr) -> Checked {
        let (mut elements, mut item) = (Vec::new(), None);
        for (index, tree) in list.elements.iter().enumerate() {
            let is_optional = list.optional_indices.contains(&index);
            elements.push(self.element(tree, is_optional, &mut item)?);
        }
        let of_type = Type::of("list", [item.unwrap_or(Type::DYN)]);
        let fixed = elements.iter().map(|element| match &element.node {
            Node::Constant(value) if !element.is_optional => Some(Ok(value.clone())),
            _ => None,
        });
        let made = fixed.collect::<Option<Vec<_>>>();
        match made.map(|items| Value::list(items, &self.meter)) {
            Some(Ok(value)) => Ok((Node::Constant(value), of_type)),
            _ => Ok((Node::List(elements), of_type)),
        }
    }

    fn map(&mut self, at: &IdedExpr, map: &MapExpr) -> Checked {
        let (mut entries, mut key_type, mut value_type) = (Vec::new(), None, None);
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else {
                return self.fault(at, "expected a key and a value");
            };
            let key = self.element(&entry.key, false, &mut key_type)?;
            let value = self.element(&entry.value, entry.optional, &mut value_type)?;
            entries.push((key.node, value));
        }
        let parameters = [key_type, value_type].map(|known| known.unwrap_or(Type::DYN));
        Ok((Node::Map(entries), Type::of("map", parameters)))
    }
}

/// Spares `namespaceObject.metadata.labels` and `.name` the fetching of the rest.
fn narrow_namespace(operand: &mut Node, key: &Node) {
    if matches!(key, Node::Constant(Value::Text(key)) if key == "labels" || key == "name")
        && let Node::Lookup(_, inner) = operand
        && let [Node::Input(input @ Input::NamespaceObject), _] = &mut **inner
    {
        *input = Input::LabelledNamespace;
    }
}

fn constant(value: Value) -> (Node, Type) {
    let of_type = Type::plain(value.type_name());
    (Node::Constant(value), of_type)
}

fn literal_value(literal: &LiteralValue) -> Value {
    match literal {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(on) => Value::Bool(*on.inner()),
        LiteralValue::Int(number) => Value::Int(*number.inner()),
        LiteralValue::UInt(number) => Value::Uint(*number.inner()),
        LiteralValue::Double(number) => Value::Double(*number.inner()),
        LiteralValue::String(text) => Value::Text(text.inner().into()),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
    }
}

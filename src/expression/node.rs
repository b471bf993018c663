//! An expression after checking: names are resolved, macros are loops, and literal patterns are compiled.

use std::sync::Arc;

use super::input::{Input, InputSet};
use super::library::Implementation;
use super::types::Type;
use super::value::Value;
use crate::json::Text;

#[derive(Debug)]
pub enum Node {
    Constant(Value),
    Input(Input),
    Variable(Arc<Variable>),
    /// A name that a loop binds, by its position among those in scope.
    Local(usize),
    /// `a.b` and `a[b]`, with or without a question mark, and `has(a.b)`.
    Lookup(Lookup, Box<[Node; 2]>),
    /// `&&`, which `false` decides, and `||`, which `true` decides.
    Logic(bool, Box<[Node; 2]>),
    Conditional(Box<[Node; 3]>),
    Call(&'static str, Vec<Implementation>, Vec<Node>),
    /// A method of optionals whose argument is evaluated only if it is needed.
    Lazy(Lazy, Box<[Node; 2]>),
    List(Vec<Element>),
    Map(Vec<(Node, Element)>),
    Loop(Box<Loop>),
}

/// An entry of a policy's `variables`.
#[derive(Debug)]
pub struct Variable {
    pub index: usize,
    pub name: Text,
    pub root: Node,
    pub of_type: Type,
    pub reads: InputSet,
    pub depth: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup {
    Required,
    Optional,
    Presence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lazy {
    Or,
    OrValue,
    Map,
    FlatMap,
}

/// An item of a list literal, or a value of a map literal. An optional one is written after a question mark.
#[derive(Debug)]
pub struct Element {
    pub node: Node,
    pub is_optional: bool,
}

#[derive(Debug)]
pub struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    /// Whether the loop binds an index or key, and then a value.
    pub binds_two: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
}

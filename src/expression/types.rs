//! Types as they are known when a policy loads. Whatever comes from an input is `dyn`, as in Kubernetes.

use std::fmt;

/// A type with more parts than this becomes `dyn`, since each `{x: x}` would double it.
const MOST_PARTS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub parameters: Vec<Type>,
}

impl Type {
    pub const DYN: Type = Type::plain("dyn");
    pub const BOOL: Type = Type::plain("bool");
    pub const INT: Type = Type::plain("int");
    pub const STRING: Type = Type::plain("string");

    pub const fn plain(name: &'static str) -> Type {
        Type {
            name,
            parameters: Vec::new(),
        }
    }

    pub fn of(name: &'static str, parameters: impl Into<Vec<Type>>) -> Type {
        let parameters = parameters.into();
        let whole = Type { name, parameters };
        if whole.parts() > MOST_PARTS {
            Type::DYN
        } else {
            whole
        }
    }

    fn parts(&self) -> usize {
        1 + self.parameters.iter().map(Type::parts).sum::<usize>()
    }

    pub fn is_dyn(&self) -> bool {
        self.name == "dyn"
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.name == name || self.parameters.iter().any(|inner| inner.mentions(name))
    }

    /// A parameter of the type; `dyn` for one that has none.
    pub fn parameter(&self, index: usize) -> Type {
        self.parameters.get(index).cloned().unwrap_or(Type::DYN)
    }

    /// The type that covers both, unless no value could be of both.
    pub fn common(&self, other: &Type) -> Option<Type> {
        if self.name == other.name {
            let pairs = self.parameters.iter().zip(&other.parameters);
            let parameters: Option<Vec<_>> = pairs.map(|(a, b)| a.common(b)).collect();
            return Some(Type::of(self.name, parameters?));
        }
        let is_open = |side: &Type| matches!(side.name, "dyn" | "null_type");
        (is_open(self) || is_open(other)).then_some(Type::DYN)
    }

    /// Reads one type, such as `map(string, list(A))`, from the start of a signature.
    fn read(text: &mut &'static str) -> Type {
        let end = text.find(['(', ',', ')', ' ']).unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        *text = rest;
        let mut parameters = Vec::new();
        if let Some(inner) = text.strip_prefix('(') {
            *text = inner;
            while !text.starts_with(')') {
                parameters.push(Type::read(text));
                *text = text.trim_start_matches(", ");
            }
            *text = &text[1..];
        }
        Type { name, parameters }
    }

    /// Whether `actual` fits this parameter of a signature. `variable` is what `A` has stood for so far.
    fn accepts(&self, actual: &Type, variable: &mut Option<Type>) -> bool {
        match self.name {
            "dyn" => true,
            "number" => matches!(actual.name, "int" | "uint" | "double" | "dyn"),
            "A" => {
                *variable = variable.as_ref().unwrap_or(actual).common(actual);
                variable.is_some()
            }
            _ if actual.is_dyn() || actual.name == self.name => {
                let mut parameters = self.parameters.iter().enumerate();
                parameters.all(|(index, inner)| inner.accepts(&actual.parameter(index), variable))
            }
            _ => false,
        }
    }

    fn substitute(&self, variable: &Type) -> Type {
        if self.name == "A" {
            return variable.clone();
        }
        let parameters = self.parameters.iter();
        let parameters = parameters.map(|inner| inner.substitute(variable));
        Type::of(self.name, parameters.collect::<Vec<_>>())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)?;
        if self.parameters.is_empty() {
            return Ok(());
        }
        write!(formatter, "({})", listed(&self.parameters))
    }
}

pub fn listed(types: &[Type]) -> String {
    Vec::from_iter(types.iter().map(Type::to_string)).join(", ")
}

/// A function's name and types, written as `.indexOf(list(A), A) int`.
/// A leading dot marks a method, whose first parameter is its receiver. `A` is any one type.
pub struct Signature {
    pub name: &'static str,
    parameters: Vec<Type>,
    result: Type,
}

impl Signature {
    pub fn read(mut text: &'static str) -> Signature {
        let Type { name, parameters } = Type::read(&mut text);
        let result = Type::read(&mut text.trim_start());
        Signature {
            name,
            parameters,
            result,
        }
    }

    /// The type of a call with these arguments, if they fit.
    pub fn apply(&self, arguments: &[Type]) -> Option<Type> {
        let mut variable = None;
        let mut pairs = self.parameters.iter().zip(arguments);
        let fits = self.parameters.len() == arguments.len()
            && pairs.all(|(parameter, actual)| parameter.accepts(actual, &mut variable));
        fits.then(|| self.result.substitute(&variable.unwrap_or(Type::DYN)))
    }
}

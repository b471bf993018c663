//! Conditions in CEL, simplified as they are built so that the result is short.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};

use super::literal;

const LINE_WIDTH: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Constant(bool),
    /// Both texts bind tighter than `&&`.
    Atom {
        holds: String,
        negated: String,
    },
    /// All of the terms, or else any of them.
    Junction {
        is_all: bool,
        terms: Vec<Formula>,
    },
    /// The body holds for all items of the list, or else for any of them.
    Loop {
        is_all: bool,
        list: String,
        variable: String,
        body: Box<Formula>,
    },
}

impl Formula {
    pub const TRUE: Formula = Formula::Constant(true);
    pub const FALSE: Formula = Formula::Constant(false);

    /// A call or a field, to which `!` applies without parentheses.
    pub fn call(text: impl Into<String>) -> Formula {
        let holds = text.into();
        let negated = format!("!{holds}");
        Formula::Atom { holds, negated }
    }

    pub fn compare(left: &str, operator: &str, right: &str) -> Formula {
        let holds = format!("{left} {operator} {right}");
        let opposites = [("==", "!="), ("<", ">="), (">", "<=")];
        let mut both_ways = opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        let negated = match both_ways.find(|(own, _)| *own == operator) {
            Some((_, opposite)) => format!("{left} {opposite} {right}"),
            None => format!("!({holds})"),
        };
        Formula::Atom { holds, negated }
    }

    pub fn is_one_of(value: &str, texts: &[&str]) -> Formula {
        match texts {
            [] => Formula::FALSE,
            [only] => Formula::compare(value, "==", &literal::text(only)),
            _ => Formula::compare(value, "in", &literal::of(&texts.iter().copied().collect())),
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Formula>) -> Formula {
        Formula::join(true, terms)
    }

    pub fn any(terms: impl IntoIterator<Item = Formula>) -> Formula {
        Formula::join(false, terms)
    }

    fn join(is_all: bool, given: impl IntoIterator<Item = Formula>) -> Formula {
        let mut terms = Vec::new();
        for term in given.into_iter().flat_map(|term| term.into_terms(is_all)) {
            if term == Formula::Constant(!is_all) || terms.contains(&!term.clone()) {
                return Formula::Constant(!is_all);
            }
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        // A loop already says whether its list may be empty.
        let implied = terms.iter().filter_map(|term| match term {
            Formula::Loop {
                is_all: own, list, ..
            } if *own != is_all => {
                let is_empty = Formula::for_every(list, "", Formula::FALSE);
                Some(if is_all { !is_empty } else { is_empty })
            }
            _ => None,
        });
        let implied = Vec::from_iter(implied);
        terms.retain(|term| !implied.contains(term));
        match terms.len() {
            0 => Formula::Constant(is_all),
            1 => terms.remove(0),
            _ => Formula::Junction { is_all, terms },
        }
    }

    fn into_terms(self, of_all: bool) -> Vec<Formula> {
        match self {
            Formula::Junction { is_all, terms } if is_all == of_all => terms,
            Formula::Constant(value) if value == of_all => Vec::new(),
            other => vec![other],
        }
    }

    /// `then` where this holds, and `otherwise` elsewhere.
    pub fn choose(self, then: Formula, otherwise: Formula) -> Formula {
        match (then, otherwise) {
            (then, otherwise) if then == otherwise => then,
            (Formula::Constant(true), otherwise) => self | otherwise,
            (then, Formula::Constant(true)) => !self | then,
            (then, otherwise) => self.clone() & then | !self & otherwise,
        }
    }

    pub fn for_every(list: &str, variable: &str, body: Formula) -> Formula {
        match body {
            Formula::Constant(true) => Formula::TRUE,
            Formula::Constant(false) => Formula::compare(&format!("size({list})"), "==", "0"),
            body => Formula::Loop {
                is_all: true,
                list: list.into(),
                variable: variable.into(),
                body: body.into(),
            },
        }
    }

    pub fn for_some(list: &str, variable: &str, body: Formula) -> Formula {
        !Formula::for_every(list, variable, !body)
    }

    /// The expression, on several lines if it is long.
    pub fn laid_out(&self) -> String {
        self.write(Some(0))
    }

    fn write(&self, indent: Option<usize>) -> String {
        if let Some(indent) = indent {
            let line = self.write(None);
            if indent + line.len() <= LINE_WIDTH {
                return line;
            }
        }
        let deeper = indent.map(|indent| indent + 2);
        let gap =
            |indent: Option<usize>| indent.map_or(" ".into(), |n| format!("\n{}", " ".repeat(n)));
        match self {
            Formula::Constant(value) => value.to_string(),
            Formula::Atom { holds, .. } => holds.clone(),
            Formula::Junction { is_all, terms } => {
                let written = terms.iter().map(|term| match term {
                    Formula::Junction { .. } => format!("({})", term.write(deeper)),
                    _ => term.write(indent),
                });
                let operator = if *is_all { "&&" } else { "||" };
                Vec::from_iter(written).join(&format!(" {operator}{}", gap(indent)))
            }
            Formula::Loop {
                is_all,
                list,
                variable,
                body,
            } => {
                let name = if *is_all { "all" } else { "exists" };
                let body = gap(deeper) + &body.write(deeper);
                format!("{list}.{name}({variable},{body})")
            }
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.write(None))
    }
}

impl Not for Formula {
    type Output = Formula;

    fn not(mut self) -> Formula {
        match &mut self {
            Formula::Constant(value) => *value = !*value,
            Formula::Atom { holds, negated } => std::mem::swap(holds, negated),
            Formula::Junction { is_all, terms } => {
                *is_all = !*is_all;
                *terms = terms.drain(..).map(Not::not).collect();
            }
            Formula::Loop { is_all, body, .. } => {
                *is_all = !*is_all;
                **body = !std::mem::replace(&mut **body, Formula::TRUE);
            }
        }
        self
    }
}

impl BitAnd for Formula {
    type Output = Formula;

    fn bitand(self, other: Formula) -> Formula {
        Formula::all([self, other])
    }
}

impl BitOr for Formula {
    type Output = Formula;

    fn bitor(self, other: Formula) -> Formula {
        Formula::any([self, other])
    }
}

//! The part of JMESPath that can be converted, and the `{{ }}` around it.

use crate::import::reason::{Converted, Reason, demand, refuse};
use crate::json::Json;

/// This bounds the parser's depth and the size of the result.
const MOST_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Current,
    Member(String),
    Literal(Json),
    /// Text with the results of queries in it.
    Interpolation(Vec<Query>),
    /// The second is asked of the first's result.
    Chain(Box<Query>, Box<Query>),
    Index(usize),
    /// `[a, b]`, which must be flattened.
    Several(Vec<Query>),
    /// `each` is asked of those items that `pick` picks.
    Projection {
        list: Box<Query>,
        pick: Pick,
        each: Box<Query>,
    },
    Or(Box<Query>, Box<Query>),
    And(Box<Query>, Box<Query>),
    Not(Box<Query>),
    Comparison(Box<Query>, &'static str, Box<Query>),
    Function(String, Vec<Query>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    All,
    Flattened,
    Where(Box<Query>),
}

/// Each operator with its binding power, as JMESPath's grammar has them. The longer of two alike comes first.
const OPERATORS: [(&str, u8); 13] = [
    ("||", 2),
    ("|", 1),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("[]", 9),
    ("[?", 21),
    (".", 40),
    ("[", 55),
];
/// An operator that binds less than this ends a projection.
const PROJECTION_END: u8 = 10;

pub fn parse(source: &str) -> Converted<Query> {
    let mut parser = QueryParser::new(source)?;
    let query = parser.query(0)?;
    parser.rest = parser.rest.trim_start();
    if parser.rest.is_empty() {
        Ok(query)
    } else {
        Err(parser.stuck())
    }
}

/// A setting's text. One that is a single `{{ }}` gives that query's result, of any type.
pub fn parse_text(text: &str) -> Converted<Query> {
    if !text.contains("{{") {
        demand(!text.contains("$("), "it has a $() reference")?;
        return Ok(Query::Literal(text.into()));
    }
    let mut parts = QueryParser::new(text)?.parts(None)?;
    match parts.len() {
        1 => Ok(parts.remove(0)),
        _ => Ok(Query::Interpolation(parts)),
    }
}

struct QueryParser<'a> {
    rest: &'a str,
}

impl<'a> QueryParser<'a> {
    fn new(rest: &'a str) -> Converted<Self> {
        let long = format!("a text with JMESPath is longer than {MOST_BYTES} bytes");
        demand(rest.len() <= MOST_BYTES, long)?;
        demand(
            !rest.contains("\\{{") && !rest.contains("\\'"),
            "its JMESPath has escapes",
        )?;
        Ok(QueryParser { rest })
    }

    fn stuck(&self) -> Reason {
        let near = String::from_iter(self.rest.trim().chars().take(30));
        Reason(format!("its JMESPath is not simple at {near:?}"))
    }

    fn take(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expect(&mut self, token: &str) -> Converted<()> {
        if self.take(token) {
            Ok(())
        } else {
            Err(self.stuck())
        }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn next_operator(&self) -> Option<(&'static str, u8)> {
        let mut operators = OPERATORS.into_iter();
        operators.find(|(token, _)| self.rest.trim_start().starts_with(token))
    }

    /// Text and queries by turns, up to a quote or the end.
    fn parts(&mut self, quote: Option<char>) -> Converted<Vec<Query>> {
        let mut parts = Vec::new();
        loop {
            let ends = [self.rest.find("{{"), quote.and_then(|q| self.rest.find(q))];
            let end = ends.into_iter().flatten().min().unwrap_or(self.rest.len());
            let (text, rest) = self.rest.split_at(end);
            parts.extend((!text.is_empty()).then(|| Query::Literal(text.into())));
            self.rest = rest;
            if !self.take("{{") {
                return Ok(parts);
            }
            parts.push(self.query(0)?);
            self.expect("}}")?;
        }
    }

    fn query(&mut self, power: u8) -> Converted<Query> {
        let first = self.primary()?;
        self.continued(first, power)
    }

    fn continued(&mut self, mut left: Query, power: u8) -> Converted<Query> {
        while let Some((operator, own)) = self.next_operator().filter(|(_, own)| *own > power) {
            self.expect(operator)?;
            left = self.operation(left.into(), operator, own)?;
        }
        Ok(left)
    }

    fn operation(
        &mut self,
        left: Box<Query>,
        operator: &'static str,
        power: u8,
    ) -> Converted<Query> {
        Ok(match operator {
            // Grouping from the right means the same, and gives far fewer cases.
            "||" => Query::Or(left, self.query(power - 1)?.into()),
            "&&" => Query::And(left, self.query(power - 1)?.into()),
            "|" => Query::Chain(left, self.query(power)?.into()),
            "." => Query::Chain(left, self.after_dot(power)?.into()),
            "[]" => self.projection(left, Pick::Flattened, power)?,
            "[?" => {
                let test = self.query(0)?;
                self.expect("]")?;
                self.projection(left, Pick::Where(test.into()), power)?
            }
            "[" if self.take("*]") => self.projection(left, Pick::All, 20)?,
            "[" => {
                let index = self.take_while(|c| c.is_ascii_digit()).parse();
                let index = index.map_err(|_| self.stuck())?;
                self.expect("]")?;
                Query::Chain(left, Query::Index(index).into())
            }
            _ => Query::Comparison(left, operator, self.query(power)?.into()),
        })
    }

    fn projection(&mut self, list: Box<Query>, pick: Pick, power: u8) -> Converted<Query> {
        let each = match self.next_operator() {
            Some((".", _)) => self.expect(".").and_then(|()| self.after_dot(power))?,
            Some((_, own)) if own >= PROJECTION_END => self.query(power)?,
            _ => Query::Current,
        };
        let each = each.into();
        Ok(Query::Projection { list, pick, each })
    }

    fn after_dot(&mut self, power: u8) -> Converted<Query> {
        if !self.take("[") {
            return self.query(power);
        }
        let several = self.listed("]")?;
        match self.next_operator() {
            Some(("[]", _)) => Ok(Query::Several(several)),
            _ => Err(self.stuck()),
        }
    }

    fn listed(&mut self, end: &str) -> Converted<Vec<Query>> {
        let mut queries = vec![self.query(0)?];
        while self.take(",") {
            queries.push(self.query(0)?);
        }
        self.expect(end).map(|()| queries)
    }

    fn primary(&mut self) -> Converted<Query> {
        if let Some((operator @ ("[]" | "[?" | "["), power)) = self.next_operator() {
            self.expect(operator)?;
            return self.operation(Query::Current.into(), operator, power);
        }
        if self.take("@") {
            Ok(Query::Current)
        } else if self.take("!") {
            Ok(Query::Not(self.query(45)?.into()))
        } else if self.take("(") {
            let inner = self.query(0)?;
            self.expect(")").map(|()| inner)
        } else if self.take("'") {
            let parts = self.parts(Some('\''))?;
            self.expect("'").map(|()| Query::Interpolation(parts))
        } else if self.take("`") {
            let text = self.take_while(|c| c != '`');
            self.expect("`")?;
            match text.parse() {
                Ok(value) if !text.contains("{{") => Ok(Query::Literal(value)),
                _ => refuse(format!("the JMESPath literal {text:?} is no plain JSON")),
            }
        } else if self.take("\"") {
            let key = self.take_while(|c| !"\"\\{".contains(c));
            self.expect("\"").map(|()| Query::Member(key.into()))
        } else {
            self.rest = self.rest.trim_start();
            match self.take_while(|c| c.is_ascii_alphanumeric() || c == '_') {
                "" => Err(self.stuck()),
                name if self.take("(") => Ok(Query::Function(name.into(), self.listed(")")?)),
                name => Ok(Query::Member(name.into())),
            }
        }
    }
}

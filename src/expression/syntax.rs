//! Parsing within limits, and the place of a fault in an expression's text.

use cel::IdedExpr;
use cel::parser::pratt_parser::{Lexer, TokenKind};
use cel::parser::{ParseErrors, PrattParser};

use crate::json::FieldPath;
use crate::k8s::Invalid;

const MOST_BYTES: usize = 16 << 10;
const MOST_TOKENS: usize = 4_000;
/// This bounds the stack that an evaluation needs.
pub(super) const MOST_DEPTH: u16 = 100;

/// Why an expression is refused, and where in its own text. Both numbers start at 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} (at {line}:{column} of the expression)")]
pub struct Uncompilable {
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// How many characters other than spaces come before the place.
    offset: usize,
}

impl Uncompilable {
    /// The fault of the setting that holds the expression.
    pub fn of_setting(self, setting: impl Into<FieldPath>) -> Invalid {
        Invalid {
            offset: Some(self.offset),
            ..Invalid::new(setting, self.to_string())
        }
    }

    /// A fault of the expression as a whole.
    pub(super) fn whole(message: impl Into<String>) -> Uncompilable {
        Uncompilable::at_byte("", 0, message.into())
    }

    pub(super) fn at_node(source: &str, id: u64, message: String) -> Uncompilable {
        // The parser gives out positions only with an error, so one is provoked after the last token.
        let errors = parser().parse(&format!("{source}\n)")).err();
        let error = errors.and_then(|errors| errors.errors.into_iter().next());
        let range = error.and_then(|error| error.source_info?.offset_for(id));
        let offset = range.map_or(0, |(start, _)| start as usize);
        Uncompilable::at_byte(source, offset, message)
    }

    fn at_byte(source: &str, offset: usize, message: String) -> Uncompilable {
        let before = &source[..source.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Uncompilable {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            message,
            offset: before.chars().filter(|c| !c.is_whitespace()).count(),
        }
    }

    fn first_of(source: &str, errors: ParseErrors) -> Uncompilable {
        // The errors are sorted by place, and only one about a limit has none. Any other follows from that one.
        let Some(error) = errors.errors.first().filter(|error| error.pos.0 > 0) else {
            return Uncompilable::whole(too_deep());
        };
        let (line, column) = error.pos;
        let earlier_lines = source.split_inclusive('\n').take(line as usize - 1);
        let offset = earlier_lines.map(str::len).sum::<usize>() + column.max(1) as usize - 1;
        let cause = error.msg.trim_start_matches("Syntax error: ");
        Uncompilable::at_byte(source, offset, format!("syntax error: {cause}"))
    }
}

pub(super) fn too_deep() -> String {
    format!("the expression nests more than {MOST_DEPTH} deep, counting the variables that it uses")
}

fn parser() -> PrattParser {
    PrattParser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(MOST_DEPTH)
        .error_recovery_limit(u32::MAX)
}

/// The number of tokens in an expression that is short enough to parse.
pub(super) fn measure(source: &str) -> Result<usize, Uncompilable> {
    if source.len() > MOST_BYTES {
        let message = format!("the expression is longer than {MOST_BYTES} bytes");
        return Err(Uncompilable::whole(message));
    }
    let mut lexer = Lexer::new(source);
    let tokens = std::iter::repeat_with(|| lexer.lex().kind)
        .take(MOST_BYTES)
        .take_while(|kind| *kind != TokenKind::TokEnd)
        .filter(|kind| !matches!(kind, TokenKind::TokWhitespace | TokenKind::TokComment))
        .count();
    if tokens > MOST_TOKENS {
        let message = format!("the expression has more than {MOST_TOKENS} tokens");
        return Err(Uncompilable::whole(message));
    }
    Ok(tokens)
}

pub(super) fn parse(source: &str) -> Result<IdedExpr, Uncompilable> {
    let parsed = parser().parse(source);
    parsed.map_err(|errors| Uncompilable::first_of(source, errors))
}

//! The functions and operators, as Kubernetes 1.34 offers them to a new policy.
//!
//! The evaluator charges a call for reading its text arguments. A function charges for anything more, and for what
//! it makes. One whose result can be far larger than its arguments charges first.

use std::sync::LazyLock;

use super::failure::Fallible;
use super::meter::Meter;
use super::types::Signature;
use super::value::Value;

/// Gives `None` if the arguments are of other types than it takes.
pub type Implementation = fn(&[Value], &Meter) -> Fallible<Option<Value>>;

/// Declares `OVERLOADS`. Each row has one or more [`Signature`]s, a pattern for the arguments, and the result.
macro_rules! overloads {
    ($meter:ident; $($($signature:literal)|+, $arguments:pat => $result:expr;)*) => {
        pub const OVERLOADS: &[(&[&str], super::Implementation)] = &[$((
            &[$($signature),+],
            |arguments, $meter| {
                let _ = $meter;
                match arguments {
                    $arguments => Ok(Some($result)),
                    _ => Ok(None),
                }
            },
        )),*];
    };
}

mod conversions;
mod formatting;
mod go_regex;
mod lists;
mod named_formats;
mod network;
mod operators;
mod patterns;
mod quantities;
mod strings;
mod time;
mod urls;
mod versions;

pub use named_formats::NamedFormat;
pub use patterns::Pattern;
pub use urls::Url;

static ALL: LazyLock<Vec<(Signature, Implementation)>> = LazyLock::new(|| {
    let libraries = [
        operators::OVERLOADS,
        conversions::OVERLOADS,
        strings::OVERLOADS,
        formatting::OVERLOADS,
        patterns::OVERLOADS,
        lists::OVERLOADS,
        quantities::OVERLOADS,
        time::OVERLOADS,
        network::OVERLOADS,
        urls::OVERLOADS,
        versions::OVERLOADS,
        named_formats::OVERLOADS,
    ];
    let rows = libraries.into_iter().flatten();
    rows.flat_map(|(signatures, run)| signatures.iter().map(|text| (Signature::read(text), *run)))
        .collect()
});

/// The overloads of a function, or of a method if the name starts with a dot.
pub fn overloads(name: &str) -> impl Iterator<Item = &'static (Signature, Implementation)> {
    ALL.iter()
        .filter(move |(signature, _)| signature.name == name)
}

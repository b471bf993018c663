//! Kubernetes quantities, compared exactly and spelt as the API server stores them.

use std::fmt;
use std::str::FromStr;

use crate::json::Json;

const NANOS: i128 = 1_000_000_000;
/// Far past any resource, and low enough that rounding up cannot overflow.
const MOST_NANOS: i128 = 10_i128.pow(36);
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("not a quantity; write a number with an optional suffix, such as 500m, 2 or 128Mi")]
pub struct NotAQuantity;

impl Quantity {
    /// Reads a string or a bare number.
    pub fn of(value: &Json) -> Result<Quantity, NotAQuantity> {
        match value {
            Json::String(text) => text.parse(),
            Json::Number(number) => number.to_string().parse(),
            _ => Err(NotAQuantity),
        }
    }

    /// The exact amount, for comparing and adding.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// The amount in whole units (bytes, cores), rounded up.
    pub fn units(self) -> i128 {
        ceil_div(self.nanos, NANOS)
    }

    #[must_use]
    pub fn times(self, factor: i128) -> Quantity {
        Quantity {
            nanos: self.nanos.saturating_mul(factor),
            ..self
        }
    }

    /// The sum in the same notation, unless it is past any resource.
    pub fn plus_nanos(self, nanos: i128) -> Option<Quantity> {
        let nanos = self.nanos.checked_add(nanos)?;
        (nanos.abs() <= MOST_NANOS).then_some(Quantity { nanos, ..self })
    }

    /// The amount as the API server stores a request or limit.
    #[must_use]
    pub fn rounded_to_milli(self) -> Quantity {
        Quantity {
            nanos: ceil_div(self.nanos, 1_000_000).saturating_mul(1_000_000),
            ..self
        }
    }
}

/// Rounds away from zero, as Kubernetes does.
fn ceil_div(value: i128, divisor: i128) -> i128 {
    value / divisor + (value % divisor).signum()
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Quantity, NotAQuantity> {
        parse(text.trim()).ok_or(NotAQuantity)
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let mut digits = whole.chars().chain(fraction.chars());
    let mut mantissa = digits.try_fold(0_i128, |sum, c| {
        sum.checked_mul(10)?.checked_add(c.to_digit(10)?.into())
    })?;

    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    let (notation, exponent) = if let Some(index) = position(&DECIMAL_SUFFIXES) {
        (Notation::Decimal, 3 * index as i64 - 9)
    } else if let Some(index) = position(&BINARY_SUFFIXES) {
        mantissa = mantissa.checked_mul(1 << (10 * index))?;
        (Notation::Binary, 0)
    } else {
        (
            Notation::Exponent,
            suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
        )
    };
    let shift = exponent + 9 - fraction.len() as i64;
    let power = u32::try_from(shift.abs())
        .ok()
        .and_then(|shift| 10_i128.checked_pow(shift));
    let nanos = match power {
        _ if mantissa == 0 => 0,
        _ if shift >= 0 => mantissa.checked_mul(power?)?,
        Some(power) => ceil_div(mantissa, power),
        None => 1,
    };
    (nanos <= MOST_NANOS).then_some(Quantity {
        nanos: if text.starts_with('-') { -nanos } else { nanos },
        notation,
    })
}

/// The canonical spelling: the largest suffix of the same notation that leaves a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reduce = |mut amount: i128, base: i128, suffixes: usize| {
            let mut steps = 0;
            while amount % base == 0 && steps + 1 < suffixes {
                (amount, steps) = (amount / base, steps + 1);
            }
            (amount, steps)
        };
        if self.nanos == 0 {
            return formatter.write_str("0");
        }
        if self.notation == Notation::Binary
            && self.nanos % NANOS == 0
            && self.units().abs() >= 1024
        {
            let (amount, steps) = reduce(self.units(), 1024, BINARY_SUFFIXES.len());
            return write!(formatter, "{amount}{}", BINARY_SUFFIXES[steps]);
        }
        let (amount, steps) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES.len());
        match 3 * steps as i32 - 9 {
            exponent if self.notation == Notation::Exponent && exponent != 0 => {
                write!(formatter, "{amount}e{exponent}")
            }
            _ => write!(formatter, "{amount}{}", DECIMAL_SUFFIXES[steps]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nanos(text: &str) -> i128 {
        text.parse::<Quantity>().unwrap().nanos()
    }

    #[test]
    fn spellings_of_one_amount_compare_equal() {
        assert_eq!(
            Quantity::of(&Json::from(1)).unwrap().nanos(),
            nanos("1000m")
        );
        assert_eq!(nanos("1"), nanos("1000m"));
        assert_eq!(nanos("0.5"), nanos("500m"));
        assert_eq!(nanos("1e3"), nanos("1k"));
        assert_eq!(nanos("1Gi"), nanos("1073741824"));
        assert!(nanos("9007199254740993") > nanos("9007199254740992"));
    }

    #[test]
    fn canonical_spelling_is_the_api_servers() {
        for (written, stored) in [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("0.1Gi", "107374182400m"),
            ("1e3", "1e3"),
            ("12E4", "120e3"),
            ("2000", "2k"),
            ("100u", "1m"),
            ("1E", "1E"),
            ("0Mi", "0"),
            ("1e-999", "1e-3"),
        ] {
            assert_eq!(
                written
                    .parse::<Quantity>()
                    .unwrap()
                    .rounded_to_milli()
                    .to_string(),
                stored,
                "{written}"
            );
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "",
            ".",
            "Mi",
            "1MB",
            "1 Gi",
            "1.2.3",
            "1e",
            "1ki",
            "1e999",
            "--1",
            "170141183460469231731687303715884105727n",
        ] {
            assert_eq!(
                text.parse::<Quantity>().unwrap_err(),
                NotAQuantity,
                "{text}"
            );
        }
    }
}

//! Resource quantities.

use super::operators::OVERFLOW;
use crate::expression::failure::{Failure, Fallible};
use crate::expression::value::Value::{self, *};
use crate::k8s::quantity;

const NANOS: i128 = 1_000_000_000;

overloads! { meter;
    "quantity(string) quantity", [Text(text)] => Quantity(parse(text)?.into());
    "isQuantity(string) bool", [Text(text)] => Bool(parse(text).is_ok());
    "sign(quantity) int", [Quantity(amount)] => Int(amount.nanos().signum() as i64);
    ".isInteger(quantity) bool", [Quantity(amount)] => Bool(whole(amount).is_ok());
    ".asInteger(quantity) int", [Quantity(amount)] => Int(whole(amount)?);
    ".asApproximateFloat(quantity) double", [Quantity(amount)] => Double(amount.nanos() as f64 / NANOS as f64);

    ".compareTo(quantity, quantity) int", [Quantity(a), Quantity(b)] => Int(a.nanos().cmp(&b.nanos()) as i64);
    ".isLessThan(quantity, quantity) bool", [Quantity(a), Quantity(b)] => Bool(a.nanos() < b.nanos());
    ".isGreaterThan(quantity, quantity) bool", [Quantity(a), Quantity(b)] => Bool(a.nanos() > b.nanos());

    ".add(quantity, quantity) quantity", [Quantity(a), Quantity(b)] => plus(a, b.nanos())?;
    ".sub(quantity, quantity) quantity", [Quantity(a), Quantity(b)] => plus(a, -b.nanos())?;
    ".add(quantity, int) quantity", [Quantity(a), Int(b)] => plus(a, i128::from(*b) * NANOS)?;
    ".sub(quantity, int) quantity", [Quantity(a), Int(b)] => plus(a, -i128::from(*b) * NANOS)?;
}

/// A manifest's quantity may have spaces around it, but not this one.
fn parse(text: &str) -> Fallible<quantity::Quantity> {
    let parsed = text.parse().ok().filter(|_| text.trim() == text);
    parsed.ok_or(Failure::Invalid("the string is not a quantity"))
}

fn whole(amount: &quantity::Quantity) -> Fallible<i64> {
    let units = amount.units().try_into().ok();
    let units = units.filter(|_| amount.nanos() % NANOS == 0);
    units.ok_or(Failure::Invalid("the quantity is not an int"))
}

fn plus(amount: &quantity::Quantity, nanos: i128) -> Fallible<Value> {
    Ok(Quantity(amount.plus_nanos(nanos).ok_or(OVERFLOW)?.into()))
}

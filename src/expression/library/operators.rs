//! Arithmetic, comparison, membership and size.

use std::cmp::Ordering;

use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value::Value::{self, *};

pub const OVERFLOW: Failure = Failure::Invalid("the result is out of range");
const BY_ZERO: Failure = Failure::Invalid("division by zero, or a result out of range");

overloads! { meter;
    "!(bool) bool", [Bool(on)] => Bool(!on);
    "==(A, A) bool", [a, b] => Bool(a.equals(b, meter)?);
    "!=(A, A) bool", [a, b] => Bool(!a.equals(b, meter)?);
    "<(A, A) bool" | "<(number, number) bool", [a, b] => Bool(order(a, b)?.is_lt());
    "<=(A, A) bool" | "<=(number, number) bool", [a, b] => Bool(order(a, b)?.is_le());
    ">(A, A) bool" | ">(number, number) bool", [a, b] => Bool(order(a, b)?.is_gt());
    ">=(A, A) bool" | ">=(number, number) bool", [a, b] => Bool(order(a, b)?.is_ge());
    "in(A, list(A)) bool", [item, List(list)] => Bool(list.contains(item, meter)?);
    "in(A, map(A, dyn)) bool", [key, Map(map)] => Bool(map.get(key, meter)?.is_some());

    "+(string, string) string", [Text(a), Text(b)] => Value::text(&[a.as_str(), b].concat(), meter)?;
    "+(bytes, bytes) bytes", [Bytes(a), Bytes(b)] => bytes(&[&**a, b].concat(), meter)?;
    "+(list(A), list(A)) list(A)", [List(a), List(b)] => Value::list(a.iter().chain(b.iter()).map(Ok), meter)?;

    "+(int, int) int", [Int(a), Int(b)] => Int(a.checked_add(*b).ok_or(OVERFLOW)?);
    "-(int, int) int", [Int(a), Int(b)] => Int(a.checked_sub(*b).ok_or(OVERFLOW)?);
    "*(int, int) int", [Int(a), Int(b)] => Int(a.checked_mul(*b).ok_or(OVERFLOW)?);
    "/(int, int) int", [Int(a), Int(b)] => Int(a.checked_div(*b).ok_or(BY_ZERO)?);
    "%(int, int) int", [Int(a), Int(b)] => Int(a.checked_rem(*b).ok_or(BY_ZERO)?);
    "-(int) int", [Int(a)] => Int(a.checked_neg().ok_or(OVERFLOW)?);

    "+(uint, uint) uint", [Uint(a), Uint(b)] => Uint(a.checked_add(*b).ok_or(OVERFLOW)?);
    "-(uint, uint) uint", [Uint(a), Uint(b)] => Uint(a.checked_sub(*b).ok_or(OVERFLOW)?);
    "*(uint, uint) uint", [Uint(a), Uint(b)] => Uint(a.checked_mul(*b).ok_or(OVERFLOW)?);
    "/(uint, uint) uint", [Uint(a), Uint(b)] => Uint(a.checked_div(*b).ok_or(BY_ZERO)?);
    "%(uint, uint) uint", [Uint(a), Uint(b)] => Uint(a.checked_rem(*b).ok_or(BY_ZERO)?);

    "+(double, double) double", [Double(a), Double(b)] => Double(a + b);
    "-(double, double) double", [Double(a), Double(b)] => Double(a - b);
    "*(double, double) double", [Double(a), Double(b)] => Double(a * b);
    "/(double, double) double", [Double(a), Double(b)] => Double(a / b);
    "-(double) double", [Double(a)] => Double(-a);

    "size(list(A)) int" | ".size(list(A)) int", [List(list)] => Value::count(list.size());
    "size(map(A, dyn)) int" | ".size(map(A, dyn)) int", [Map(map)] => Value::count(map.size(meter)?);
    "size(string) int" | ".size(string) int", [Text(text)] => Value::count(text.chars().count());
    "size(bytes) int" | ".size(bytes) int", [Bytes(bytes)] => Value::count(bytes.len());
}

pub fn order(a: &Value, b: &Value) -> Fallible<Ordering> {
    a.order(b).ok_or_else(|| Failure::NoOverload {
        function: "a comparison",
        types: format!("{}, {}", a.type_name(), b.type_name()),
    })
}

pub fn bytes(bytes: &[u8], meter: &Meter) -> Fallible<Value> {
    meter.allocate(bytes.len())?;
    Ok(Bytes(bytes.into()))
}

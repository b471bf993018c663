//! Functions on lists, and on lists taken as sets.

use std::cmp::Ordering;

use super::operators::{OVERFLOW, order};
use crate::expression::failure::{Failure, Fallible};
use crate::expression::meter::Meter;
use crate::expression::value;
use crate::expression::value::Value::{self, *};

overloads! { meter;
    ".first(list(A)) optional_type(A)", [List(list)] => Value::optional(list.get(0))?;
    ".last(list(A)) optional_type(A)", [List(list)] => Value::optional(list.iter().next_back())?;
    ".unwrapOpt(list(optional_type(A))) list(A)" | "optional.unwrap(list(optional_type(A))) list(A)",
        [List(list)] => unwrap(list, meter)?;

    ".isSorted(list(A)) bool", [List(list)] => Bool(is_sorted(list, meter)?);
    ".min(list(A)) A", [List(list)] => extreme(list, Ordering::Less, meter)?;
    ".max(list(A)) A", [List(list)] => extreme(list, Ordering::Greater, meter)?;
    ".sum(list(int)) int", [List(list)] => sum(list, Int(0), meter)?;
    ".sum(list(uint)) uint", [List(list)] => sum(list, Uint(0), meter)?;
    ".sum(list(double)) double", [List(list)] => sum(list, Double(0.0), meter)?;
    ".sum(list(duration)) duration", [List(list)] => sum(list, Duration(0), meter)?;
    ".indexOf(list(A), A) int", [List(list), item] =>
        list.search(0..list.size(), item, meter)?.map_or(Int(-1), Value::count);
    ".lastIndexOf(list(A), A) int", [List(list), item] =>
        list.search((0..list.size()).rev(), item, meter)?.map_or(Int(-1), Value::count);

    "sets.contains(list(A), list(A)) bool", [List(whole), List(part)] => Bool(!has_any(part, whole, false, meter)?);
    "sets.intersects(list(A), list(A)) bool", [List(a), List(b)] => Bool(has_any(a, b, true, meter)?);
    "sets.equivalent(list(A), list(A)) bool", [List(a), List(b)] =>
        Bool(!has_any(a, b, false, meter)? && !has_any(b, a, false, meter)?);
}

/// Whether `list` has an item that is in `other`, or with `is_in` false, one that is not.
fn has_any(list: &value::List, other: &value::List, is_in: bool, meter: &Meter) -> Fallible<bool> {
    for item in list.iter() {
        meter.work(1)?;
        if other.contains(&item, meter)? == is_in {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unwrap(list: &value::List, meter: &Meter) -> Fallible<Value> {
    meter.work(list.size())?;
    let present = list.iter().filter_map(|item| match item {
        Optional(inner) => inner.as_deref().cloned().map(Ok),
        other => Some(Err(other.is_not("optional_type"))),
    });
    Value::list(present, meter)
}

fn paid_order(a: &Value, b: &Value, meter: &Meter) -> Fallible<Ordering> {
    meter.work(1)?;
    meter.scan(a.text_bytes())?;
    order(a, b)
}

fn is_sorted(list: &value::List, meter: &Meter) -> Fallible<bool> {
    for (earlier, later) in list.iter().zip(list.iter().skip(1)) {
        if paid_order(&earlier, &later, meter)?.is_gt() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn extreme(list: &value::List, wanted: Ordering, meter: &Meter) -> Fallible<Value> {
    let empty = Failure::Invalid("an empty list has no min or max");
    let mut best = list.get(0).ok_or(empty)?;
    for item in list.iter() {
        if paid_order(&item, &best, meter)? == wanted {
            best = item;
        }
    }
    Ok(best)
}

/// The items decide the type of the sum, which is `zero`'s only for an empty list.
fn sum(list: &value::List, zero: Value, meter: &Meter) -> Fallible<Value> {
    meter.work(list.size())?;
    let mut items = list.iter();
    let first = items.next().unwrap_or(zero);
    if !matches!(first, Int(_) | Uint(_) | Double(_) | Duration(_)) {
        return Err(first.is_not("a number or a duration"));
    }
    items.try_fold(first, |total, item| match (&total, &item) {
        (Int(a), Int(b)) => a.checked_add(*b).map(Int).ok_or(OVERFLOW),
        (Uint(a), Uint(b)) => a.checked_add(*b).map(Uint).ok_or(OVERFLOW),
        (Duration(a), Duration(b)) => a.checked_add(*b).map(Duration).ok_or(OVERFLOW),
        (Double(a), Double(b)) => Ok(Double(a + b)),
        _ => Err(item.is_not(total.type_name())),
    })
}

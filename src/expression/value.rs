//! Values at run time. A list or map that comes from an input is a view of its [`Json`], and nothing is converted.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::Arc;

use super::failure::{Failure, Fallible};
use super::library::{NamedFormat, Pattern, Url};
use super::meter::Meter;
use crate::json::{Json, Text};
use crate::k8s::quantity::Quantity;

/// How deeply an expression may nest the values that it makes. Comparing and dropping them takes stack.
const MOST_NESTING: u8 = 32;
/// What one place in a list is charged as.
pub const SLOT_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text),
    Bytes(Arc<[u8]>),
    List(List),
    Map(Map),
    Optional(Option<Arc<Value>>),
    Type(&'static str),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(jiff::Timestamp),
    Quantity(Arc<Quantity>),
    Ip(IpAddr),
    Cidr(ipnet::IpNet),
    Url(Arc<Url>),
    Version(Arc<semver::Version>),
    Format(&'static NamedFormat),
    /// A literal regular expression, which only the function that it was written for gets to see.
    Pattern(Arc<Pattern>),
}

#[derive(Clone, Debug)]
pub enum List {
    View(Json),
    Made { nesting: u8, items: Arc<[Value]> },
}

#[derive(Clone, Debug)]
pub enum Map {
    /// A null member is absent, as it is to Kubernetes.
    View(Json),
    Made {
        nesting: u8,
        entries: Arc<[(Value, Value)]>,
    },
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(on) => Value::Bool(*on),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Value::Int(whole),
                None => Value::Double(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(_) => Value::List(List::View(json.clone())),
            Json::Object(_) => Value::Map(Map::View(json.clone())),
        }
    }
}

fn nesting_around<'a>(values: impl IntoIterator<Item = &'a Value>) -> Fallible<u8> {
    let inner = values.into_iter().map(Value::nesting).max().unwrap_or(0);
    if inner >= MOST_NESTING {
        return Err(Failure::Invalid("a value nests more than 32 deep"));
    }
    Ok(inner + 1)
}

impl Value {
    pub const NONE: Value = Value::Optional(None);

    /// New text, paid for.
    pub fn text(text: &str, meter: &Meter) -> Fallible<Value> {
        meter.allocate(text.len())?;
        Ok(Value::Text(text.into()))
    }

    pub fn count(count: usize) -> Value {
        Value::Int(count as i64)
    }

    /// A new list. Each item is paid for before the next is made.
    pub fn list(
        items: impl IntoIterator<Item = Fallible<Value>>,
        meter: &Meter,
    ) -> Fallible<Value> {
        let paid = |item: Fallible<Value>| {
            let item = item?;
            meter.work(1)?;
            meter.allocate(SLOT_BYTES + item.boxed_bytes())?;
            Ok(item)
        };
        let items: Arc<[Value]> = items.into_iter().map(paid).collect::<Fallible<_>>()?;
        let nesting = nesting_around(&*items)?;
        Ok(Value::List(List::Made { nesting, items }))
    }

    /// A new map, whose keys must be distinct.
    pub fn map(entries: Vec<(Value, Value)>, meter: &Meter) -> Fallible<Value> {
        let parts = entries.iter().flat_map(|(key, value)| [key, value]);
        meter.allocate(
            parts
                .clone()
                .map(|part| SLOT_BYTES + part.boxed_bytes())
                .sum(),
        )?;
        let nesting = nesting_around(parts)?;
        let entries = entries.into();
        Ok(Value::Map(Map::Made { nesting, entries }))
    }

    pub fn optional(value: Option<Value>) -> Fallible<Value> {
        nesting_around(&value)?;
        Ok(Value::Optional(value.map(Arc::new)))
    }

    fn nesting(&self) -> u8 {
        match self {
            Value::List(List::Made { nesting, .. }) | Value::Map(Map::Made { nesting, .. }) => {
                *nesting
            }
            Value::Optional(Some(inner)) => 1 + inner.nesting(),
            _ => 0,
        }
    }

    /// What holding the value costs beyond its slot, apart from text and items, which are paid for when made.
    fn boxed_bytes(&self) -> usize {
        match self {
            Value::Optional(Some(inner)) => 2 * SLOT_BYTES + inner.boxed_bytes(),
            Value::Quantity(_) | Value::List(_) | Value::Map(_) => 2 * SLOT_BYTES,
            Value::Url(_) | Value::Version(_) => 8 * SLOT_BYTES,
            _ => 0,
        }
    }

    /// How much text a function may have to read when it is given the value.
    pub fn text_bytes(&self) -> usize {
        match self {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Url(url) => url.bytes(),
            Value::Version(version) => version.pre.len() + version.build.len(),
            _ => 0,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null_type",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Uint(_) => "uint",
            Value::Double(_) => "double",
            Value::Text(_) | Value::Pattern(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Optional(_) => "optional_type",
            Value::Type(_) => "type",
            Value::Duration(_) => "duration",
            Value::Timestamp(_) => "timestamp",
            Value::Quantity(_) => "quantity",
            Value::Ip(_) => "ip",
            Value::Cidr(_) => "cidr",
            Value::Url(_) => "url",
            Value::Version(_) => "semver",
            Value::Format(_) => "format",
        }
    }

    pub fn is_not(&self, wanted: &'static str) -> Failure {
        let found = self.type_name();
        Failure::WrongType { wanted, found }
    }

    pub fn to_bool(&self) -> Fallible<bool> {
        match self {
            Value::Bool(on) => Ok(*on),
            other => Err(other.is_not("bool")),
        }
    }

    /// The order of two values, if they have one. Numbers of different types do.
    pub fn order(&self, other: &Value) -> Option<Ordering> {
        use Value::*;
        Some(match (self, other) {
            (Text(a), Text(b)) => a.cmp(b),
            (Int(a), Int(b)) | (Duration(a), Duration(b)) => a.cmp(b),
            (Uint(a), Uint(b)) => a.cmp(b),
            (Int(a), Uint(b)) => i128::from(*a).cmp(&i128::from(*b)),
            (Double(a), Double(b)) => a.partial_cmp(b)?,
            (Int(a), Double(b)) => (*a as f64).partial_cmp(b)?,
            (Uint(a), Double(b)) => (*a as f64).partial_cmp(b)?,
            (Uint(_), Int(_)) | (Double(_), Int(_) | Uint(_)) => other.order(self)?.reverse(),
            (Bool(a), Bool(b)) => a.cmp(b),
            (Bytes(a), Bytes(b)) => a.cmp(b),
            (Timestamp(a), Timestamp(b)) => a.cmp(b),
            _ => return None,
        })
    }

    /// Equality, at a step for each part: a few steps can make a value that has one part in a billion places.
    pub fn equals(&self, other: &Value, meter: &Meter) -> Fallible<bool> {
        use Value::*;
        meter.work(1)?;
        meter.scan(self.text_bytes().min(other.text_bytes()))?;
        Ok(match (self, other) {
            (List(a), List(b)) => a.equals(b, meter)?,
            (Map(a), Map(b)) => a.equals(b, meter)?,
            (Optional(Some(a)), Optional(Some(b))) => a.equals(b, meter)?,
            (Null, Null) | (Optional(None), Optional(None)) => true,
            (Type(a), Type(b)) => a == b,
            (Quantity(a), Quantity(b)) => a.nanos() == b.nanos(),
            (Ip(a), Ip(b)) => a == b,
            (Cidr(a), Cidr(b)) => a == b,
            (Url(a), Url(b)) => a == b,
            (Version(a), Version(b)) => a.cmp_precedence(b).is_eq(),
            (Format(a), Format(b)) => a.name == b.name,
            _ => self.order(other) == Some(Ordering::Equal),
        })
    }

    /// The value as a field of a manifest. All of it is paid for, shared or not, because it will be written out.
    pub fn to_json(&self, meter: &Meter) -> Fallible<Json> {
        meter.allocate(SLOT_BYTES + self.text_bytes())?;
        Ok(match self {
            Value::Null | Value::Optional(None) => Json::Null,
            Value::Optional(Some(inner)) => inner.to_json(meter)?,
            Value::Bool(on) => Json::Bool(*on),
            Value::Int(number) => Json::Number((*number).into()),
            Value::Uint(number) => Json::Number((*number).into()),
            Value::Double(number) => Json::Number(
                serde_json::Number::from_f64(*number)
                    .ok_or(Failure::Invalid("the number is not finite"))?,
            ),
            Value::Text(text) => Json::String(text.clone()),
            Value::Quantity(quantity) => quantity.to_string().into(),
            Value::List(list) => {
                let items = list.iter().map(|item| item.to_json(meter));
                Json::array(items.collect::<Fallible<Vec<_>>>()?)
            }
            Value::Map(map) => {
                let member = |(key, value): (Value, Value)| match key {
                    Value::Text(key) => {
                        meter.allocate(key.len())?;
                        Ok((key, value.to_json(meter)?))
                    }
                    other => Err(other.is_not("a string as a key")),
                };
                let members = map.entries(meter)?.into_iter().map(member);
                Json::object(members.collect::<Fallible<Vec<_>>>()?)
            }
            other => return Err(other.is_not("a value that a manifest can hold")),
        })
    }
}

impl List {
    pub fn size(&self) -> usize {
        match self {
            List::View(json) => json.items().len(),
            List::Made { items, .. } => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        match self {
            List::View(json) => json.items().get(index).map(Value::from),
            List::Made { items, .. } => items.get(index).cloned(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value> {
        (0..self.size()).filter_map(|index| self.get(index))
    }

    /// The first of `indexes` at which the list holds `wanted`.
    pub fn search(
        &self,
        indexes: impl Iterator<Item = usize>,
        wanted: &Value,
        meter: &Meter,
    ) -> Fallible<Option<usize>> {
        for index in indexes {
            if let Some(item) = self.get(index)
                && item.equals(wanted, meter)?
            {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub fn contains(&self, wanted: &Value, meter: &Meter) -> Fallible<bool> {
        Ok(self.search(0..self.size(), wanted, meter)?.is_some())
    }

    fn equals(&self, other: &List, meter: &Meter) -> Fallible<bool> {
        if self.size() != other.size() {
            return Ok(false);
        }
        for (ours, theirs) in self.iter().zip(other.iter()) {
            if !ours.equals(&theirs, meter)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Where `key` is among the entries of a map that an expression makes.
pub fn position_of_key(
    entries: &[(Value, Value)],
    key: &Value,
    meter: &Meter,
) -> Fallible<Option<usize>> {
    for (index, (known, _)) in entries.iter().enumerate() {
        if known.equals(key, meter)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

impl Map {
    pub fn size(&self, meter: &Meter) -> Fallible<usize> {
        match self {
            Map::View(json) => {
                meter.scan(json.members().len())?;
                let members = json.members().iter();
                Ok(members.filter(|(_, value)| value.is_set()).count())
            }
            Map::Made { entries, .. } => Ok(entries.len()),
        }
    }

    pub fn get(&self, key: &Value, meter: &Meter) -> Fallible<Option<Value>> {
        match (self, key) {
            (Map::View(json), Value::Text(key)) => {
                meter.scan(json.members().len() * (4 + key.len() / 8))?;
                let member = json.get(key);
                Ok(member.is_set().then(|| member.into()))
            }
            (Map::View(_), _) => Ok(None),
            (Map::Made { entries, .. }, _) => {
                let found = position_of_key(entries, key, meter)?;
                Ok(found.map(|index| entries[index].1.clone()))
            }
        }
    }

    /// The entries. A view's are sorted by key, so that the order of a manifest's lines changes no result.
    pub fn entries(&self, meter: &Meter) -> Fallible<Vec<(Value, Value)>> {
        match self {
            Map::View(json) => {
                let members = json.members().iter();
                let key_bytes: usize = members.clone().map(|(key, _)| 16 + key.len()).sum();
                meter.scan(key_bytes * (1 + members.len().max(1).ilog2() as usize))?;
                // Loops nest, and each holds its copy. Only a large one is worth counting.
                meter.allocate(2 * SLOT_BYTES * members.len().saturating_sub(256))?;
                let mut members: Vec<_> = members.filter(|(_, value)| value.is_set()).collect();
                members.sort_unstable_by_key(|(key, _)| key);
                let entry = |(key, value): &(Text, Json)| (Value::Text(key.clone()), value.into());
                Ok(members.into_iter().map(entry).collect())
            }
            Map::Made { entries, .. } => {
                meter.work(entries.len())?;
                meter.allocate(2 * SLOT_BYTES * entries.len().saturating_sub(256))?;
                Ok(entries.to_vec())
            }
        }
    }

    fn equals(&self, other: &Map, meter: &Meter) -> Fallible<bool> {
        if self.size(meter)? != other.size(meter)? {
            return Ok(false);
        }
        for (key, ours) in self.entries(meter)? {
            match other.get(&key, meter)? {
                Some(theirs) if ours.equals(&theirs, meter)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

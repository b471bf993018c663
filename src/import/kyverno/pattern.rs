//! `pattern` and `anyPattern`.
//!
//! Kyverno takes the members of a map in a fixed order, and the first that does not pass decides. One that fails
//! breaks the rule. One whose conditional anchor does not hold *skips* the rest, up to the nearest list item.

use super::scalars;
use crate::import::fields::{Operand, Sort};
use crate::import::formula::Formula;
use crate::import::reason::{Converted, demand, refuse};
use crate::import::wildcard;
use crate::json::Json;

/// The formulas of a pattern can double with each level.
const MOST_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    None,
    Condition,
    IfPresent,
    Absence,
    Existence,
    Global,
    Addition,
}

pub fn split_anchor(key: &str) -> (Anchor, &str) {
    let anchors = [
        ("(", Anchor::Condition),
        ("=(", Anchor::IfPresent),
        ("X(", Anchor::Absence),
        ("^(", Anchor::Existence),
        ("<(", Anchor::Global),
        ("+(", Anchor::Addition),
    ];
    let mut found = anchors.into_iter().filter_map(|(start, anchor)| {
        Some((anchor, key.trim().strip_prefix(start)?.strip_suffix(')')?))
    });
    found.next().unwrap_or((Anchor::None, key))
}

#[derive(Clone, PartialEq)]
struct PatternOutcome {
    /// It passes or skips.
    admits: Formula,
    /// This is read only where `admits` holds.
    skips: Formula,
}

impl PatternOutcome {
    fn plain(admits: Formula) -> Self {
        let skips = Formula::FALSE;
        PatternOutcome { admits, skips }
    }

    fn passes(self) -> Formula {
        self.admits & !self.skips
    }

    /// This where a member is present, and otherwise a plain verdict.
    fn when(self, is_present: Formula, admits_absence: bool) -> Self {
        PatternOutcome {
            admits: (is_present.clone()).choose(self.admits, Formula::Constant(admits_absence)),
            skips: is_present & self.skips,
        }
    }
}

/// Whether a value is not refused by any one of these patterns, of which one passing is enough.
pub fn admits(patterns: &[Json], value: &Operand) -> Converted<Formula> {
    let mut outcomes = Vec::new();
    for pattern in patterns {
        let text = pattern.to_string();
        demand(
            !text.contains("{{") && !text.contains("$("),
            "its pattern has variables or references",
        )?;
        demand(pattern.is_object(), "a pattern must be a map")?;
        outcomes.push(element(pattern, value, 0)?);
    }
    if let [only] = &outcomes[..] {
        return Ok(only.admits.clone());
    }
    let can_skip = outcomes.iter().all(|one| one.skips != Formula::FALSE);
    let admitted = outcomes.iter().map(|one| one.admits.clone());
    let none_fails = Formula::Constant(can_skip) & Formula::all(admitted);
    Ok(Formula::any(outcomes.into_iter().map(PatternOutcome::passes)) | none_fails)
}

fn element(pattern: &Json, value: &Operand, depth: usize) -> Converted<PatternOutcome> {
    let deep = format!("its pattern nests more than {MOST_DEPTH} deep");
    demand(depth <= MOST_DEPTH, deep)?;
    let misfit = || {
        refuse(format!(
            "its pattern does not fit the type of {}",
            value.key()
        ))
    };
    match (pattern, value.sort) {
        (Json::Object(_), Sort::Map | Sort::Unknown) => members(pattern, value, depth + 1),
        (Json::Array(_), Sort::List | Sort::Unknown) => match pattern.items() {
            // Kyverno reads only the first.
            [first, ..] if !first.is_array() => items(first, value, depth + 1),
            _ => misfit(),
        },
        (Json::Object(_) | Json::Array(_), _) | (_, Sort::Map) => misfit(),
        (_, Sort::List) => items(pattern, value, depth + 1),
        _ => Ok(PatternOutcome::plain(scalars::matches(pattern, value)?)),
    }
}

/// A list skips only if it has items and all of them skip.
fn items(pattern: &Json, list: &Operand, depth: usize) -> Converted<PatternOutcome> {
    let name = list.item_name();
    let each = element(pattern, &list.item(name), depth)?;
    let every = |body| Formula::for_every(&list.cel, name, body);
    let skips = match each.skips {
        Formula::Constant(false) => Formula::FALSE,
        skips => !every(Formula::FALSE) & every(skips),
    };
    let admits = every(each.admits);
    Ok(PatternOutcome { admits, skips })
}

fn members(pattern: &Json, map: &Operand, depth: usize) -> Converted<PatternOutcome> {
    let mut pattern = pattern.clone();
    let mut outcomes = Vec::from_iter(every_container(&mut pattern, map, depth)?);
    for (key, member) in in_kyvernos_order(&pattern) {
        outcomes.push(self::member(key, member, map, depth)?);
    }
    let mut rest = PatternOutcome::plain(Formula::TRUE);
    for PatternOutcome { admits, skips } in outcomes.into_iter().rev() {
        rest = PatternOutcome {
            admits: admits & (skips.clone() | rest.admits),
            skips: skips | rest.skips,
        };
    }
    Ok(rest)
}

/// Takes one pattern for all three lists of containers out of a pod's spec, and makes one loop of it.
fn every_container(
    pattern: &mut Json,
    spec: &Operand,
    depth: usize,
) -> Converted<Option<PatternOutcome>> {
    const LISTS: [&str; 3] = ["containers", "=(initContainers)", "=(ephemeralContainers)"];
    let each = pattern.get(LISTS[0]).clone();
    let is_shared = each.is_array() && LISTS.iter().all(|list| *pattern.get(list) == each);
    // Where something can skip, the order of the members counts.
    let is_conditional =
        |key: &str| matches!(split_anchor(key).0, Anchor::Condition | Anchor::Global);
    match spec.all_containers() {
        Some(containers) if is_shared && !has_key(pattern, &is_conditional) => {
            LISTS.iter().for_each(|list| drop(pattern.remove(list)));
            element(&each, &containers, depth).map(Some)
        }
        _ => Ok(None),
    }
}

fn has_key(pattern: &Json, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    let mut members = pattern.members().iter();
    members.any(|(key, member)| is_wanted(key) || has_key(member, is_wanted))
        || pattern.items().iter().any(|item| has_key(item, is_wanted))
}

/// Anchors come first by name, then global anchors and what has anchors within it in reverse, and then the rest.
fn in_kyvernos_order(pattern: &Json) -> Vec<(&str, &Json)> {
    let members = pattern.members().iter();
    let mut sorted = Vec::from_iter(members.map(|(key, member)| (key.as_str(), member)));
    sorted.sort_by_key(|(key, _)| *key);
    let (mut anchors, mut nested, mut plain) = (Vec::new(), Vec::new(), Vec::new());
    for (key, member) in sorted {
        match split_anchor(key).0 {
            Anchor::None if !has_key(member, &|key| split_anchor(key).0 != Anchor::None) => {
                plain.push((key, member));
            }
            Anchor::None | Anchor::Global => nested.insert(0, (key, member)),
            _ => anchors.push((key, member)),
        }
    }
    [anchors, nested, plain].concat()
}

fn member(key: &str, pattern: &Json, map: &Operand, depth: usize) -> Converted<PatternOutcome> {
    let (anchor, key) = split_anchor(key);
    if wildcard::has_wildcards(key) {
        return members_like(anchor, key, pattern, map).map(PatternOutcome::plain);
    }
    let (is_present, value) = map.visible_member(key)?;
    let within = || element(pattern, &value, depth);
    let skipping = |skips| PatternOutcome {
        admits: Formula::TRUE,
        skips,
    };
    Ok(match anchor {
        Anchor::None if pattern.text() == "*" => PatternOutcome::plain(is_present),
        Anchor::None => within()?.when(is_present, scalars::matches_absent(pattern)),
        Anchor::IfPresent => within()?.when(is_present, true),
        Anchor::Absence => PatternOutcome::plain(!is_present),
        Anchor::Condition => skipping(!(is_present & within()?.passes())),
        Anchor::Global => skipping(is_present & !within()?.passes()),
        Anchor::Existence => {
            demand(pattern.is_array(), "a ^() anchor must hold a list")?;
            let (name, mut has_each) = (value.item_name(), Formula::TRUE);
            for wanted in pattern.items() {
                let is_wanted = element(wanted, &value.item(name), depth + 1)?.passes();
                has_each = has_each & Formula::for_some(&value.cel, name, is_wanted);
            }
            PatternOutcome::plain(!is_present | has_each)
        }
        Anchor::Addition => return refuse("a +() anchor belongs in a mutation"),
    })
}

/// Where several keys match, Kyverno checks one of them at random. So only what passes for all is sure to be admitted.
fn members_like(anchor: Anchor, keys: &str, pattern: &Json, map: &Operand) -> Converted<Formula> {
    demand(
        matches!(map.key(), "labels" | "annotations"),
        format!("the key {keys} has a wildcard outside labels and annotations"),
    )?;
    let is_like = wildcard::test("key", &[keys]);
    let has_one = Formula::for_some(&map.cel, "key", is_like.clone());
    let value = Operand::computed(format!("{}[key]", map.cel), Sort::Text);
    let all_match = || {
        let matches = scalars::matches(pattern, &value)?;
        Ok(Formula::for_every(&map.cel, "key", !is_like | matches))
    };
    match anchor {
        Anchor::Absence => Ok(!has_one),
        Anchor::IfPresent => all_match(),
        Anchor::None if !scalars::matches_absent(pattern) => Ok(has_one & all_match()?),
        _ => refuse(format!("it has a condition on the keys {keys}")),
    }
}

//! Fragments in which `{$cel: ...}` stands for a value.
//!
//! Such a fragment is checked on load as far as it is written out, and in full each time that it is computed.

use serde::de::DeserializeOwned;

use crate::engine::draft::Draft;
use crate::expression::{Compiler, Evaluation, Expression, InputSet, Scene, Wanted};
use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::shape::{self, List};
use crate::k8s::{Invalid, fragment, require};
use crate::model::KeyPath;
use crate::model::budget::Share;

const MARKER: &str = "$cel";
/// Checking a computed fragment takes about this many steps, and more for each byte of it.
const CHECK_STEPS: usize = 200;
const CHECK_STEPS_A_BYTE: usize = 2;

/// The builder's own check of a fragment, which gives it as the API server would store it.
type Prepare<'a> = &'a dyn Fn(&Json) -> Result<Json, Invalid>;

pub(super) struct Computed {
    /// The fragment, as the policy has it.
    written: Json,
    parts: Vec<Part>,
    pub share: Share,
}

/// A piece that is filled whole or not at all: a field, a list item, a probe.
struct Part {
    place: FieldPath,
    holes: Vec<(FieldPath, Expression)>,
}

/// A part that stands back.
pub(super) struct Setback<'a> {
    place: &'a FieldPath,
    pub reason: String,
}

impl Setback<'_> {
    /// Warns of it, unless the author has a value of their own there and so loses nothing. The fragment is for
    /// the place `root`, where the author wrote `authored`.
    pub fn report(self, draft: &mut Draft, root: &KeyPath, authored: &Json) {
        let segments = self.place.segments();
        let fields = Vec::from_iter(segments.iter().map_while(Segment::name));
        let theirs = authored.at(&fields);
        let is_plain = theirs.is_set() && !theirs.is_object() && !theirs.is_array();
        if !is_plain || fields.len() < segments.len() {
            draft.stand_back(root.clone().join(&fields), self.reason);
        }
    }
}

pub fn is_computed(fragment: &Json) -> bool {
    !holes(fragment).is_empty()
}

/// The places of all the expressions in a fragment.
fn holes(fragment: &Json) -> Vec<FieldPath> {
    if fragment.get(MARKER).is_set() {
        return vec![FieldPath::default()];
    }
    let members = fragment.members().iter();
    let members = members.map(|(key, member)| (FieldPath::from(key), member));
    let items = fragment.items().iter().enumerate();
    let children = members.chain(items.map(|(index, item)| (index.into(), item)));
    let below = |(step, child): (FieldPath, &Json)| {
        let holes = holes(child).into_iter();
        holes.map(move |hole| step.clone().join(hole))
    };
    children.flat_map(below).collect()
}

fn prefix(place: &FieldPath, length: usize) -> FieldPath {
    place.segments()[..length].iter().cloned().collect()
}

/// What is left out when the expression at `hole` has no value: the list item or whole object that it is in.
fn holder(hole: &FieldPath) -> FieldPath {
    let is_holder = |segment: &Segment| segment.name().is_none_or(shape::is_whole);
    let position = hole.segments().iter().position(is_holder);
    position.map_or_else(|| hole.clone(), |at| prefix(hole, at + 1))
}

/// What stands back when it fails. A list without keys, such as `args`, goes whole.
fn part_around(hole: &FieldPath) -> FieldPath {
    let holder = holder(hole);
    match holder.segments() {
        [.., Segment::Member(list), Segment::Item { .. }] if List::of(list).is_none() => {
            prefix(&holder, holder.segments().len() - 1)
        }
        _ => holder,
    }
}

fn put(fragment: &mut Json, place: &FieldPath, value: Json) {
    let node = place
        .segments()
        .iter()
        .fold(fragment, |node, segment| match segment {
            Segment::Member(name) | Segment::Key(name) => node.entry(name),
            Segment::Item { index, .. } => &mut node.items_mut()[*index],
        });
    *node = value;
}

fn without<'p>(fragment: &Json, places: impl IntoIterator<Item = &'p FieldPath>) -> Json {
    // A null keeps the indexes of the items after it, until all are gone.
    let mut rest = fragment.clone();
    for place in places {
        if place.find(&rest).is_set() {
            put(&mut rest, place, Json::Null);
        }
    }
    fragment::without_nulls(&rest)
}

/// The fragment without the parts that are computed, for the checks on load.
fn written_part(fragment: &Json) -> Json {
    // Requests and limits are judged together, so half of them could look wrong.
    let unchecked = |hole: &FieldPath| {
        let mut segments = hole.segments().iter();
        match segments.position(|segment| segment.name() == Some("resources")) {
            Some(at) => prefix(hole, at + 1),
            None => part_around(hole),
        }
    };
    match &Vec::from_iter(holes(fragment).iter().map(unchecked))[..] {
        [] => fragment.clone(),
        places => without(fragment, places),
    }
}

/// Where a place in the written part is in the whole fragment, whose lists may have computed items too.
pub fn original_place(fragment: &Json, written: &FieldPath) -> FieldPath {
    let (mut node, mut place) = (fragment, FieldPath::default());
    for mut segment in written.segments().iter().cloned() {
        if let Segment::Item { index, .. } = &mut segment {
            let mut kept = (0..node.items().len()).filter(|at| !is_computed(&node.items()[*at]));
            *index = kept.nth(*index).unwrap_or(*index);
        }
        node = segment.find(node);
        place.push(segment);
    }
    place
}

/// Prepares the written part of a fragment.
pub(super) fn prepare_written(fragment: &Json, prepare: Prepare) -> Result<Json, Invalid> {
    prepare(&written_part(fragment)).map_err(|fault| Invalid {
        field: original_place(fragment, &fault.field),
        ..fault
    })
}

/// Refuses an expression that stands in or for one of these fields, or for anything that holds one.
pub(super) fn require_written(fragment: &Json, fields: &[&str]) -> Result<(), Invalid> {
    // This comes before the checks on load, which take time for each expression.
    let holes = holes(fragment);
    let most = Compiler::MOST_EXPRESSIONS;
    require(
        holes.len() <= most,
        "",
        format!("has more than {most} expressions"),
    )?;
    holes.into_iter().try_for_each(|hole| {
        let mut fields = fields.iter().map(|field| FieldPath::from(*field));
        let is_free =
            fields.all(|field| field.below(hole.clone()).is_none() && hole.below(field).is_none());
        require(is_free, hole, "cannot be computed; write it out")
    })
}

impl Computed {
    /// `None` for a fragment with no expression. `T` and `field` are those of [`fragment::prepare`].
    pub fn compile<T: DeserializeOwned>(
        field: &str,
        fragment: &Json,
        allowed: InputSet,
        compiler: &mut Compiler,
    ) -> Result<Option<Computed>, Invalid> {
        let (mut parts, mut shape) = (Vec::<Part>::new(), fragment.clone());
        // Taking out a list item would move those after it.
        for hole in holes(fragment).into_iter().rev() {
            let at = hole.clone().join(&Text::from(MARKER));
            let source = match hole.find(fragment).members() {
                [(_, Json::String(source))] => source,
                _ => return Err(Invalid::new(at, "must be a string, with no key beside it")),
            };
            let expression = compiler.compile(source, Wanted::Field, allowed);
            let expression = expression.map_err(|fault| fault.of_setting(at))?;
            match hole.segments() {
                [.., Segment::Item { .. }] => hole.remove_from(&mut shape),
                [.., Segment::Member(map), _] if shape::is_map(map) => hole.remove_from(&mut shape),
                _ => put(&mut shape, &hole, Json::Null),
            }
            let place = part_around(&hole);
            match parts.first_mut().filter(|part| part.place == place) {
                Some(part) => part.holes.insert(0, (hole, expression)),
                None => parts.insert(
                    0,
                    Part {
                        place,
                        holes: vec![(hole, expression)],
                    },
                ),
            }
        }
        if parts.is_empty() {
            return Ok(None);
        }
        fragment::check_fields::<T>(field, &shape)?;
        let written = fragment.clone();
        Ok(Some(Computed {
            written,
            parts,
            share: compiler.share,
        }))
    }

    /// The prepared fragment without the parts that stand back, and those.
    pub fn resolve(
        &self,
        evaluation: &mut Evaluation,
        prepare: Prepare,
    ) -> (Json, Vec<Setback<'_>>) {
        let (filled, mut setbacks) = self.fill(evaluation);
        let attempt = |setbacks: &[Setback], skipped: &[Part]| {
            let left_out = setbacks.iter().map(|setback| setback.place);
            filled.check(
                left_out.chain(skipped.iter().map(|part| &part.place)),
                evaluation,
                prepare,
            )
        };
        if let Ok(prepared) = attempt(&setbacks, &[]) {
            return (prepared, setbacks);
        }
        // Adding one part at a time shows which are at fault.
        let mut sound = attempt(&[], &self.parts).unwrap_or_default();
        for (index, Part { place, .. }) in self.parts.iter().enumerate() {
            if evaluation.charge(setbacks.len()).is_err() {
                break;
            }
            if setbacks.iter().all(|setback| setback.place != place) {
                match attempt(&setbacks, &self.parts[index + 1..]) {
                    Ok(prepared) => sound = prepared,
                    Err(reason) => setbacks.push(Setback { place, reason }),
                }
            }
        }
        (sound, setbacks)
    }

    /// The prepared fragment, or why all of it stands back.
    pub fn resolve_whole(
        &self,
        evaluation: &mut Evaluation,
        prepare: Prepare,
    ) -> Result<Json, String> {
        let (filled, setbacks) = self.fill(evaluation);
        match setbacks.into_iter().next() {
            Some(setback) => Err(setback.reason),
            None => filled.check(std::iter::empty(), evaluation, prepare),
        }
    }

    fn fill(&self, evaluation: &mut Evaluation) -> (Filled, Vec<Setback<'_>>) {
        let (mut fragment, mut absent, mut setbacks) =
            (self.written.clone(), Vec::new(), Vec::new());
        for Part { place, holes } in &self.parts {
            for (hole, expression) in holes {
                match evaluation.json(expression) {
                    Ok(Json::Null) => absent.push(holder(hole)),
                    Ok(value) => put(&mut fragment, hole, value),
                    Err(failure) => {
                        let reason = format!("its expression failed: {failure}");
                        setbacks.push(Setback { place, reason });
                        break;
                    }
                }
            }
        }
        (Filled { fragment, absent }, setbacks)
    }
}

/// A fragment with the values of its expressions in it.
struct Filled {
    fragment: Json,
    /// What is left out because an expression in it has no value.
    absent: Vec<FieldPath>,
}

impl Filled {
    fn check<'p>(
        &'p self,
        left_out: impl Iterator<Item = &'p FieldPath>,
        evaluation: &Evaluation,
        prepare: Prepare,
    ) -> Result<Json, String> {
        let charge = |steps| evaluation.charge(steps).map_err(|spent| spent.to_string());
        charge(CHECK_STEPS)?;
        charge(CHECK_STEPS_A_BYTE * self.fragment.to_string().len())?;
        prepare(&without(&self.fragment, left_out.chain(&self.absent)))
            .map_err(|fault| format!("its computed value is invalid: {}", fault.message))
    }
}

/// What a default's expressions see: the author's part, and nothing of the request.
pub(super) fn scene<'a>(draft: &Draft<'a>) -> Scene<'a> {
    Scene {
        view: draft.inputs().view,
        facts: draft.facts(),
        occasion: None,
    }
}

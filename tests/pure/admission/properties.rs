//! The promises, on generated workloads and policies. `send` checks each patch on the way.

use fitout::engine::patch;
use fitout::json::Json;
use fitout::model::Kind;
use fitout::policy::PolicySet;

use super::generated::Generator;
use super::review::*;

const CASES: u64 = 400;

fn for_each_case(check: impl Fn(&mut Generator, &Json, &PolicySet, u64)) {
    let mut generator = Generator::new();
    for seed in 0..CASES {
        generator.rng.seed(seed);
        generator.adopts = seed % 4 == 0;
        let (mut object, policies) = (generator.workload(), generator.policies());
        generator.invent_fields("", object.entry("spec"));
        check(&mut generator, &object, &policies, seed);
    }
}

#[test]
fn the_author_wins_and_unknown_fields_survive() {
    let patched = std::cell::Cell::new(0);
    for_each_case(|_, object, policies, seed| {
        let answer = create(policies, object);
        assert!(
            contains(&answer.object, object),
            "seed {seed}: {}",
            answer.patch
        );
        patched.set(patched.get() + u64::from(answer.patch.is_set()));
    });
    assert!(
        patched.get() > CASES * 3 / 4,
        "most cases must exercise the merge"
    );
}

#[test]
fn our_own_output_is_settled_and_the_same_input_gives_the_same_bytes() {
    for_each_case(|_, object, policies, seed| {
        let answer = create(policies, object);
        assert_eq!(
            create(policies, object).response.to_string(),
            answer.response.to_string(),
            "seed {seed}"
        );
        let (stored, renamed) = (
            &answer.object,
            with(&answer.object, "metadata name", "other"),
        );
        for again in [
            create(policies, stored),
            create(policies, &renamed),
            update(policies, &new_image(stored), stored),
        ] {
            assert!(again.patch.is_null(), "seed {seed}: {}", again.patch);
        }
        assert!(
            update(policies, stored, stored)
                .warnings()
                .iter()
                .all(|warning| !warning.contains("waiting")),
            "seed {seed}"
        );
    });
}

#[test]
fn withdrawing_gives_back_the_authors_template() {
    for_each_case(|_, object, policies, seed| {
        let stored = create(policies, object).object;
        assert_eq!(
            update(&PolicySet::default(), &new_image(&stored), &stored).object,
            new_image(object),
            "seed {seed}"
        );
    });
}

#[test]
fn a_policy_change_waits_for_a_template_change_and_then_leaves_no_trace_of_the_old_policy() {
    for_each_case(|generator, object, policies, seed| {
        let (stored, later) = (create(policies, object).object, generator.policies());
        for unchanged in [&stored, object] {
            assert_eq!(
                update(&later, unchanged, &stored).template(),
                stored.at(&["spec", "template"]),
                "seed {seed}"
            );
        }
        assert_eq!(
            update(&later, &new_image(&stored), &stored).object,
            create(&later, &new_image(object)).object,
            "seed {seed}"
        );
    });
}

#[test]
fn adopting_keeps_another_engines_output_and_replaces_it_at_the_next_rollout() {
    for_each_case(|generator, object, policies, seed| {
        if !generator.adopts {
            return;
        }
        let (before, after) = (applied(object), applied(&new_image(object)));
        // The other engine added the same, and left no record.
        let mut foreign = create(policies, &before).object;
        let metadata = foreign.entry_at(&["spec", "template", "metadata"]);
        fitout::model::remove_annotations(metadata, &[fitout::engine::record::ANNOTATION]);
        for unchanged in [&foreign, &before] {
            assert_eq!(
                update(policies, unchanged, &foreign).object.get("spec"),
                foreign.get("spec"),
                "seed {seed}"
            );
        }
        let mut rolled = new_image(&foreign);
        let annotations = after.at(&["metadata", "annotations"]);
        rolled.entry("metadata").set("annotations", annotations);
        assert_eq!(
            update(policies, &rolled, &foreign).object.get("spec"),
            create(policies, &after).object.get("spec"),
            "seed {seed}"
        );
    });
}

#[test]
fn a_patch_between_any_two_templates_applies() {
    for_each_case(|generator, from, policies, seed| {
        let mut to = create(policies, &generator.workload()).object;
        generator.rng.shuffle(
            to.entry_at(&["spec", "template", "spec", "containers"])
                .items_mut(),
        );
        let editable =
            |object: &Json| fitout::object! {"template" => object.at(&["spec", "template"])};
        let (before, after) = (editable(from), editable(&to));
        let operations =
            serde_json::to_value(patch::between(Kind::DEPLOYMENT, &before, &after)).unwrap();
        let mut patched = from.to_value();
        json_patch::patch(
            &mut patched,
            &serde_json::from_value::<json_patch::Patch>(operations).unwrap(),
        )
        .unwrap();
        assert_eq!(editable(&patched.into()), after, "seed {seed}");
    });
}

//! Decides a request under every builder and rule, and checks that the patch gives the intended template.

use std::sync::{Arc, LazyLock};

use fitout::admission::{Phase, Request, Verdict, decide, wire};
use fitout::cli::input::documents;
use fitout::engine::patch;
use fitout::model::facts::NoCluster;
use fitout::model::write_editable;
use fitout::object;
use fitout::policy::{Policy, PolicySet};

static POLICIES: LazyLock<PolicySet> = LazyLock::new(|| {
    let texts = [
        include_str!("../../examples/every-builder.yaml"),
        include_str!("../../benches/peers/job/rules.yaml"),
    ];
    let documents = texts
        .into_iter()
        .flat_map(|text| documents::parse(text).unwrap())
        .map(|mut document| {
            document.entry("spec").remove("match");
            document
        });
    PolicySet::new(documents.map(|document| Arc::new(Policy::compile(&document, "shop").unwrap())))
});

pub fn check(request: &Request) -> Verdict {
    let [_, verdict] = [Phase::Validate, Phase::Mutate].map(|phase| {
        let verdict = decide(
            phase,
            request,
            &POLICIES,
            &NoCluster::at(jiff::Timestamp::UNIX_EPOCH),
        )
        .unwrap();
        wire::answer("uid", Some(request), &verdict);
        verdict
    });
    if let Some(admitted) = &verdict.admitted {
        let (kind, incoming) = (request.object.kind, request.object.editable());
        let [mut from, to] = [&incoming, admitted].map(|editable| {
            let mut object = object! {"metadata" => object! {}};
            write_editable(kind, editable, &mut object);
            object.to_value()
        });
        let operations = serde_json::to_value(patch::between(kind, &incoming, admitted)).unwrap();
        json_patch::patch(
            &mut from,
            &serde_json::from_value::<json_patch::Patch>(operations).unwrap(),
        )
        .unwrap();
        assert_eq!(from, to);
    }
    verdict
}

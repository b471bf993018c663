#![no_main]

mod decision;

use std::sync::LazyLock;

use fitout::admission::Request;
use fitout::engine::record::{ANNOTATION, Record};
use fitout::json::Json;
use fitout::model::{Kind, Workload, write_editable};

static STORED: LazyLock<Json> = LazyLock::new(|| {
    let mut object =
        fitout::cli::input::documents::parse(include_str!("../../examples/deployment.yaml"))
            .unwrap()
            .remove(0);
    let verdict = decision::check(&Request::create(
        "shop",
        Workload::manifest(Kind::DEPLOYMENT, &object),
    ));
    write_editable(Kind::DEPLOYMENT, &verdict.admitted.unwrap(), &mut object);
    object
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(record) = text.parse::<Record>() {
        assert_eq!(record.encode().parse(), Ok(record));
    }
    let mut forged = STORED.clone();
    forged
        .entry_at(&["spec", "template", "metadata", "annotations"])
        .set(ANNOTATION, text);
    let [stored, forged] =
        [&*STORED, &forged].map(|object| Workload::stored(Kind::DEPLOYMENT, object));
    for old in [None, Some(stored), Some(forged.clone())] {
        decision::check(&Request {
            old,
            ..Request::create("shop", forged.clone())
        });
    }
});

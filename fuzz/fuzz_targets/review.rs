#![no_main]

mod decision;

use fitout::admission::wire::{Review, Subject};
use fitout::json::Json;
use fitout::model::Workload;

/// The API server encodes from structs, so no key comes twice; a patch would have no one meaning if it did.
fn has_distinct_keys(tree: &Json) -> bool {
    Json::from(tree.to_value()) == *tree
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(Review {
        subject: Subject::Workload(request),
        ..
    }) = Review::parse(body)
    else {
        return;
    };
    // Sharing and stepping over text must never change what is read.
    if let Some(review) = serde_json::from_slice(body).ok().filter(has_distinct_keys) {
        let versions = [
            ("object", Some(&request.object)),
            ("oldObject", request.old.as_ref()),
        ];
        for (field, read) in versions
            .into_iter()
            .filter_map(|(field, read)| Some((field, read?)))
        {
            let expected = Workload::stored(read.kind, review.at(&["request", field]));
            assert_eq!(
                (read.editable(), read.annotations()),
                (expected.editable(), expected.annotations())
            );
        }
    }
    if request
        .old
        .iter()
        .chain([&request.object])
        .all(|workload| has_distinct_keys(&workload.editable()))
    {
        decision::check(&request);
    }
});

//! `images.signatures`, where no registry is asked.

use fitout::policy::Policy;
use serde_json::{Value, json};
use support::registry::{Signer, sha256};
use support::rules::{Judge, broken, container, messages, policy, with_container, with_pod};

fn demanding(images: Value) -> Judge {
    let entry = json!({"images": images, "keys": [Signer::generate().public_key()]});
    Judge::rules(json!({"images": {"signatures": [entry]}}))
}

fn pinned(name: &str) -> Value {
    json!({"image": format!("{name}@{}", sha256(name))})
}

#[test]
fn no_spelling_of_a_covered_image_slips_past() {
    let judge = demanding(json!([
        "a.test/shop",
        "B.test:443",
        "c.test:5000",
        "docker.io/library/web"
    ]));
    let is_covered = |name: &str| !judge.create(&with_container(pinned(name))).is_allowed();
    for name in [
        "a.test/shop/web",
        "A.TEST/shop",
        "a.test:443/shop/web",
        "a.test:0443/shop/web:1",
        "a.test./shop/web",
        "b.test/web",
        "c.test:05000/web",
        "web",
        "Index.docker.io/web",
        "registry-1.docker.io:443/library/web",
    ] {
        assert!(is_covered(name), "{name}");
    }
    for name in ["a.test/shopping", "c.test/web", "team/web"] {
        assert!(!is_covered(name), "{name}");
    }
    let volume = json!({"name": "v", "image": {"reference": pinned("b.test/data")["image"]}});
    let verdict = judge.create(&with_pod(json!({"volumes": [volume]})));
    assert_eq!(broken(&verdict), ["images.signatures"]);
}

#[test]
fn a_denial_says_what_is_lacking() {
    let judge = demanding(json!(["a.test"]));
    let last = |containers: Vec<Value>| {
        let verdict = judge.create(&with_pod(json!({"containers": containers})));
        let message = messages(&verdict).pop().unwrap();
        message
            .split_once("(images.signatures); ")
            .unwrap()
            .1
            .to_owned()
    };
    let tagged = container("app", json!({"image": "a.test/web:1"}));
    assert_eq!(
        last(vec![tagged]),
        "pin it with @sha256:..., since only a digest can be verified"
    );
    let many =
        |count| (0..count).map(|n| container(&format!("c{n}"), pinned(&format!("a.test/{n}"))));
    let unlisted =
        "its signature cannot be verified, because its registry is not among --registries";
    assert_eq!(last(many(64).collect()), unlisted);
    assert_eq!(
        last(many(65).collect()),
        "use at most 64 images that need a signature"
    );
}

#[test]
fn a_bad_entry_is_refused_by_name() {
    let key = Signer::generate().public_key();
    for (entry, expected) in [
        (json!({"keys": [key]}), "images: must not be empty"),
        (json!({"images": ["a.test"]}), "keys: must hold 1 to 8 keys"),
        (
            json!({"images": ["a.test"], "keys": [key, "k"]}),
            "keys[1]: must be one PEM block",
        ),
        (
            json!({"images": ["https://a.test"], "keys": [key]}),
            "images[0]: must be a host",
        ),
    ] {
        let document = policy("p", json!({"rules": {"images": {"signatures": [entry]}}}));
        let error = Policy::compile(&document.into(), "shop")
            .err()
            .unwrap()
            .to_string();
        let expected = format!("spec.rules.images.signatures[0].{expected}");
        assert!(error.starts_with(&expected), "{error}");
    }
}

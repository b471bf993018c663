//! What cached look-ups add to a workload's two reviews, beside a source that has the same facts at no cost.

use std::time::Duration;

use fitout::admission::{Phase, Request, admit};
use fitout::cluster::{ImageSource, WithImages, resolve};
use fitout::json::Json;
use fitout::model::facts::{Fact, FactSource, Need, Surroundings};
use fitout::model::{ImageUser, Kind, Signature, Workload};
use fitout::object;
use fitout::registry::{Lifespan, Registries, RegistrySettings};
use hyper_util::client::proxy::matcher::Matcher;
use support::registry::{Mock, Signer, TLS};

use super::{FACTS, microseconds, policy, review};

struct Free;

impl FactSource for Free {
    fn surroundings(&self) -> &Surroundings {
        FACTS.surroundings()
    }

    fn known(&self, namespace: &str, need: &Need) -> Option<Fact> {
        Some(match need {
            Need::ImageUser(_) => Fact::ImageUser(ImageUser::Number(7)),
            Need::Signature(..) => Fact::Signature(Signature::Verified),
            _ => need.unasked(namespace),
        })
    }
}

fn source(mock: &Mock) -> ImageSource {
    let registries = Registries::new(RegistrySettings {
        listed: vec![mock.address.to_string().parse().expect("a host")],
        authorities: Some(TLS.authority.clone()),
        docker_config: None,
        proxies: Matcher::builder().build_lossy(),
        lifespan: Lifespan::Server,
        report: |_, failure| panic!("{failure:?}"),
    });
    ImageSource {
        registries: registries.expect("a client"),
        pull_secrets: None,
        budget: Duration::from_secs(60),
    }
}

pub fn report(usual: &Json) {
    let (mock, signer, mut object) = (Mock::start(), Signer::generate(), usual.clone());
    let containers = object.entry_at(&["spec", "template", "spec", "containers"]);
    for container in containers.items_mut() {
        let image = signer.push_signed(&mock, container.name(), "7");
        container.set("image", image);
    }
    let defaults = object! {"security" => object! {}};
    let policies = policy(object! {"defaults" => defaults, "rules" => signer.rules(&mock)});

    let images = source(&mock);
    let cached = WithImages::new(&FACTS, Some(&images), None);
    let workload = Workload::manifest(Kind::of(&object).expect("a workload"), &object);
    let warming = resolve(&cached, "shop", |facts| {
        admit(Request::create("shop", workload.clone()), &policies, facts).1
    });
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    assert!(runtime.block_on(warming).expect("a verdict").is_allowed());

    println!(
        "\n| Microseconds, two images | Facts at no cost | From the cache | Added |\n|---|--:|--:|--:|"
    );
    let body = review(&object, None);
    for (name, phase) in [
        ("`security`", Phase::Mutate),
        ("rule `images.signatures`", Phase::Validate),
    ] {
        let [free, real] = [&Free as &dyn FactSource, &cached]
            .map(|facts| microseconds(phase, &body, &policies, facts));
        let added = 100.0 * (real - free) / free;
        println!("| {name} | {free:.1} | {real:.1} | {added:.0}% |");
    }
}

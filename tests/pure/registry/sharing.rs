//! The cache, the flights and the turns that namespaces share.

use fitout::model::ImageUser::{Number, Root};
use futures::future::join_all;
use support::registry::{Mock, Store};

use super::*;

fn methods(mock: &Mock) -> Vec<String> {
    mock.seen().into_iter().map(|seen| seen.method).collect()
}

#[tokio::test]
async fn many_reviews_in_many_namespaces_make_one_flight() {
    let mock = Mock::start();
    mock.push("web", "7");
    let (tenant, image) = (Tenant::of(mock.address), mock.tagged("web"));
    assert_eq!(tenant.known(&image), None);
    let tenants: Vec<_> = (0..200)
        .map(|n| tenant.neighbour(&format!("n{}", n % 2)))
        .collect();
    let users = join_all(tenants.iter().map(|tenant| tenant.user(&image))).await;
    assert_eq!(users, vec![Number(7); 200]);
    assert_eq!(tenants[0].known(&image), Some(Number(7)));
    assert_eq!(methods(&mock), ["HEAD", "GET", "GET"]);
}

#[tokio::test]
async fn only_a_new_digest_costs_a_pull() {
    let mock = Mock::start();
    let pinned = mock.pinned("web", &mock.push("web", "7"));
    let (tenant, image) = (Tenant::of(mock.address), mock.tagged("web"));
    assert_eq!(tenant.user(&pinned).await, Number(7));
    assert_eq!(tenant.user(&image).await, Number(7));
    assert_eq!(methods(&mock), ["GET", "GET", "HEAD"]);
    mock.push("web", "");
    assert_eq!(tenant.neighbour("later").user(&image).await, Root);
}

#[tokio::test]
async fn a_look_up_that_misses_its_deadline_still_fills_the_cache() {
    let mock = Mock::start();
    mock.push("web", "7");
    mock.twist(|_, reply| reply.held());
    let (tenant, image) = (Tenant::of(mock.address).impatient(), mock.tagged("web"));
    assert_eq!(tenant.user(&image).await, UNAVAILABLE);
    assert_eq!(tenant.known(&image), None);
    mock.release();
    until("the answer", || tenant.known(&image) == Some(Number(7))).await;

    let (counters, registry) = (
        &tenant.registries.counters,
        ("registry", mock.address.to_string()),
    );
    let answered = vec![registry.clone(), ("outcome", "answered".into())];
    assert_eq!(counters.look_ups.get_or_create(&answered).get(), 1);
    assert_eq!(counters.late.get_or_create(&vec![registry]).get(), 1);
}

#[tokio::test]
async fn a_namespace_that_floods_a_slow_registry_holds_up_no_other() {
    let mock = Mock::start();
    mock.push("web", "7");
    mock.twist(|seen, reply| {
        if seen.path.contains("slow") {
            reply.held()
        } else {
            reply
        }
    });
    let quiet = Tenant::of(mock.address);
    let loud = quiet.neighbour("loud").impatient();
    let images: Vec<_> = (0..500).map(|n| mock.tagged(&format!("slow{n}"))).collect();
    join_all(images.iter().map(|image| loud.user(image))).await;
    assert_eq!(cause(), "too many look-ups are waiting");
    until("its turns to be taken", || mock.seen().len() >= 8).await;
    assert_eq!(quiet.user(&mock.tagged("web")).await, Number(7));
    assert_eq!(mock.seen().len(), 8 + 3);
}

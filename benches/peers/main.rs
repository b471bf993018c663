//! fitout beside its peers, on one job. `cargo bench --profile dist --bench peers [-- SECTION...]` prints Markdown tables.
//!
//! Sections: `latency`, `throughput`, `policies`, `startup` and `files`; `soak` runs only when named.

mod files;
mod handlers;
mod latency;
mod load;
mod recording;
mod registering;
mod servers;
mod soak;
mod throughput;

use support::ControlPlane;

pub const JOB: &str = include_str!("job/fitout.yaml");

fn main() {
    let args: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with("--"))
        .collect();
    if let [command, folder] = &args[..]
        && command == "handlers"
    {
        return handlers::serve(folder.as_ref());
    }
    let is_named = |section: &str| args.iter().any(|arg| arg == section);
    let wanted = |section: &str| args.is_empty() || is_named(section);
    if wanted("files") {
        files::report();
    }
    if wanted("startup") {
        servers::report_startup();
    }
    if !["latency", "throughput", "policies", "soak"]
        .into_iter()
        .any(wanted)
    {
        return;
    }
    let plane = ControlPlane::start(&latency::API_SERVER_FLAGS);
    let reviews = recording::record(&plane);
    if wanted("latency") {
        latency::report(&plane);
    }
    // The rest needs both cores to itself.
    drop(plane);
    if wanted("throughput") {
        throughput::report(&reviews);
    }
    if wanted("policies") {
        throughput::report_many_policies(&reviews);
    }
    if is_named("soak") {
        soak::report(&reviews);
    }
}

/// The value that this share of the samples does not exceed.
pub fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

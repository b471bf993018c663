//! `render` and `check` on one stream of 10,000 workloads: the corpus, fifty times over.

use std::process::Stdio;
use std::time::Instant;

use support::Scratch;

pub fn report() {
    let read = |file| {
        format!(
            "\n---\n{}",
            std::fs::read_to_string(file).expect("a corpus file")
        )
    };
    let stream = support::corpus_workloads()
        .iter()
        .map(read)
        .collect::<String>()
        .repeat(50);
    let files = Scratch::new();
    files.write("workloads.yaml", &stream);
    files.write(
        "policies.yaml",
        format!("{}\n---\n{}", crate::JOB, include_str!("job/rules.yaml")),
    );
    println!(
        "\n| 10,000 workloads, {} MB | Seconds (median of 3) |\n|---|--:|",
        stream.len() / 1_000_000
    );
    for command in ["render", "render -o json", "render -o diff", "check"] {
        let run = |_| {
            let (mut fitout, start) = (support::fitout(), Instant::now());
            fitout
                .args(command.split(' '))
                .args(["--policy", "policies.yaml", "workloads.yaml"])
                .current_dir(files.path());
            assert!(
                fitout
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .status()
                    .expect("fitout starts")
                    .success()
            );
            start.elapsed().as_secs_f64()
        };
        println!(
            "| `{command}` | {:.2} |",
            crate::quantile(&(0..3).map(run).collect::<Vec<_>>(), 0.5)
        );
    }
}

//! Two versions of an object as a unified diff of their YAML.

use anstyle::Style;
use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};

use super::terminal::{ASIDE, BAD, GOOD, HEADING, Painter};
use crate::json::Json;
use crate::yaml;

/// imara-diff takes quadratic time over a run of repeated lines.
const MOST_LINES: usize = 20_000;

/// Each side is a label and an object.
pub fn unified(painter: Painter, [(from, before), (to, after)]: [(&str, &Json); 2]) -> String {
    let (before, after) = (yaml::to_string(before), yaml::to_string(after));
    let input = InternedInput::new(before.as_str(), after.as_str());
    if input.before.len().max(input.after.len()) > MOST_LINES {
        return format!("no diff is shown for {to}, which has over {MOST_LINES} lines\n");
    }
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let hunks = diff
        .unified_diff(
            &BasicLineDiffPrinter(&input.interner),
            UnifiedDiffConfig::default(),
            &input,
        )
        .to_string();
    let styled = hunks.lines().map(|line| match line.chars().next() {
        Some('@') => (ASIDE, line),
        Some('-') => (BAD, line),
        Some('+') => (GOOD, line),
        _ => (Style::new(), line),
    });
    let names = [format!("--- {from}"), format!("+++ {to}")];
    let lines = names
        .iter()
        .map(|name| (HEADING, name.as_str()))
        .chain(styled);
    lines
        .map(|(style, line)| painter.paint(style, line) + "\n")
        .collect()
}

//! A line for each violation and warning, in the form that editors and CI systems link to the file.

use std::fmt;

use rayon::prelude::*;

use super::terminal::{BAD, DOUBTFUL, Painter};
use crate::cli::input::offline::Admitted;
use crate::json::{FieldPath, printable};

pub fn text(workloads: &[Admitted], painter: Painter) -> String {
    workloads
        .par_iter()
        .map(|workload| lines(workload, painter))
        .collect()
}

fn lines(workload: &Admitted, painter: Painter) -> String {
    let line = |style, severity, field: &FieldPath, finding: &dyn fmt::Display| {
        let (place, finding) = (
            workload.object.place(field.clone()),
            format!("{}: {finding}", workload.title()),
        );
        format!(
            "{}: {}: {}\n",
            printable(&place),
            painter.paint(style, severity),
            printable(&finding)
        )
    };
    let errors = workload
        .violations
        .iter()
        .map(|violation| line(BAD, "error", &violation.field, violation));
    let warnings = workload.warnings.iter().map(|warning| {
        line(
            DOUBTFUL,
            "warning",
            &warning.field().unwrap_or_default(),
            warning,
        )
    });
    errors.chain(warnings).collect()
}

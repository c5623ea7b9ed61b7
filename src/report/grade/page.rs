//! A grade as a page to hand in.

use maud::{Markup, html};

use super::{label, parts, result, score};
use crate::grade::{Grade, Mark};
use crate::measure::Verdict;
use crate::report::{frame, page};

/// The whole page.
pub fn html(grade: &Grade) -> anyhow::Result<String> {
    let charts = grade.outage.as_ref().map(page::charts).transpose()?;
    let body = html! {
        header {
            p.above { "Cascade Lab " (env!("CARGO_PKG_VERSION")) " " (frame::badge(grade.verdict)) " " (score(grade)) }
            h1 { @if grade.is_whole { "A booking service, graded" } @else { "Part of a grade" } }
            p {
                @if grade.command.is_empty() { "A running service" } @else { code { (grade.command.join(" ")) } }
                ", on " (grade.graded_at.date()) ". It was judged from outside: by its answers, payment's call log, "
                "the PSP's ledger, and PostgreSQL's view of its connections."
            }
        }
        @for (heading, marks) in parts(grade) {
            section {
                h2 { (heading) }
                table.marks {
                    tr { th { "result" } th { "check" } th { "expected" } th { "seen" } }
                    @for mark in marks { (rows(mark)) }
                }
            }
        }
        @if let Some(charts) = charts { (charts) }
    };
    Ok(frame::page("Grade", &body))
}

fn rows(mark: &Mark) -> Markup {
    html! {
        tr.fails[mark.verdict != Verdict::Passed] {
            td { (result(mark)) } td { (label(mark)) } td { (mark.check.expected) } td { (mark.seen) }
        }
        @if mark.verdict == Verdict::Failed {
            tr {
                td {}
                td colspan="3" {
                    p.small { "Lesson: " code { (mark.check.lesson) } ". Rerun it with " code { "--only " (mark.check.name) } "." }
                    @if !mark.evidence.is_empty() { pre { (mark.evidence.join("\n")) } }
                }
            }
        }
    }
}

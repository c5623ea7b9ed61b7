//! The HTML report. It is one file with no script, and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::charts::{ROWS, Row};
use super::{lesson, waterfall, wording};
use crate::charts::Canvas;
use crate::measure::{Outcome, VariantOutcome};
use crate::scenario::Window;

const CSS: &str = include_str!("page.css");
/// The first figures of a scenario are its headline.
const HEADLINE_FIGURES: usize = 6;

/// The whole page.
pub fn html(outcome: &Outcome) -> anyhow::Result<String> {
    let charts = outcome
        .charts
        .iter()
        .filter_map(|name| ROWS.iter().find(|row| row.name == *name))
        .map(|row| chart_row(row, &outcome.variants))
        .collect::<Result<Vec<_>, _>>()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (outcome.scenario) " - Cascade Lab" }
                style { (PreEscaped(CSS)) }
            }
            body {
                (header(outcome))
                @if wording::has_many_variants(outcome) {
                    (side_by_side(outcome))
                } @else {
                    section.variants { @for variant in &outcome.variants { (card(variant)) } }
                }
                @for chart in charts { (chart) }
                (waterfall::section(outcome))
                div.beside[outcome.lesson.is_some()] {
                    @if let Some(markdown) = outcome.lesson { section.lesson { (lesson::html(markdown)) } }
                    div {
                        @if !wording::has_many_variants(outcome) { (side_by_side(outcome)) }
                        section {
                            h2 { "What was expected" }
                            @for variant in &outcome.variants { (checks(variant)) }
                        }
                    }
                }
            }
        }
    };
    Ok(page.into_string())
}

fn header(outcome: &Outcome) -> Markup {
    html! {
        header {
            p.above {
                "Cascade Lab, " code { (outcome.scenario) } " "
                strong class=(outcome.verdict.to_string().to_lowercase()) { (outcome.verdict) }
                " " (wording::verdict(outcome.verdict))
            }
            h1 { (outcome.title) }
            p { (outcome.summary) }
        }
    }
}

fn card(variant: &VariantOutcome) -> Markup {
    let protections: Vec<_> = variant.protections.iter().map(ToString::to_string).collect();
    let load = &variant.plan.load;
    html! {
        article {
            h2 { (variant.name) }
            p { (variant.summary) }
            @for doubt in &variant.doubts { p.doubt { "Unsound: " (doubt) } }
            dl {
                @for figure in variant.figures.iter().take(HEADLINE_FIGURES) {
                    div { dt { (figure.label) } dd { (wording::value(figure)) } }
                }
            }
            p.audit { (wording::audit(variant)) }
            p.small {
                "Protections: " @if protections.is_empty() { "none" } @else { (protections.join(", ")) } "."
                br;
                "Each second: " (load.browses_per_s) " seat maps, " (load.holds_per_s) " holds, "
                (load.confirms_per_s) " confirms."
                @for fault in &variant.faults {
                    br;
                    "From " (fault.window.from_s) " s to " (fault.window.until_s) " s, " (fault.what) "."
                }
            }
        }
    }
}

/// The variants share both axes, so that their charts can be compared by eye.
fn chart_row(
    Row { chart, hint, limit, protection, .. }: &Row,
    variants: &[VariantOutcome],
) -> anyhow::Result<Markup> {
    let seconds = variants.iter().map(|variant| variant.plan.load.seconds).max().unwrap_or(1);
    let highest = variants
        .iter()
        .map(|variant| chart.highest(&variant.series, limit(&variant.plan)))
        .fold(0.0, f64::max);
    let figure = |variant: &VariantOutcome| {
        let picture = chart.draw(&Canvas {
            size: (if variants.len() == 1 { 1_140 } else { 560 }, 170),
            time: Window { from_s: 0.0, until_s: seconds.into() },
            series: &variant.series,
            faults: &variant.faults.iter().map(|fault| fault.window).collect::<Vec<_>>(),
            limit: limit(&variant.plan),
            highest,
        })?;
        let lacked = protection.filter(|shown| !variant.protections.contains(shown));
        Ok(
            html! { figure { figcaption { (variant.name) @if let Some(lacked) = lacked { " (no " (lacked) ")" } } (picture) } },
        )
    };
    let figures = variants.iter().map(figure).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(html! {
        section.chart {
            (chart.heading())
            p.small { (hint) }
            div.variants { @for figure in figures { (figure) } }
        }
    })
}

fn side_by_side(outcome: &Outcome) -> Markup {
    let rows = wording::side_by_side(outcome);
    html! {
        section {
            h2 { "Your figures, side by side" }
            table {
                tr { @for heading in &rows[0] { th { (heading) } } }
                @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } }
            }
        }
    }
}

fn checks(variant: &VariantOutcome) -> Markup {
    html! {
        table {
            tr { @for heading in wording::check_headings(variant) { th { (heading) } } }
            @for check in &variant.checks {
                tr.fails[!check.holds] { @for cell in wording::check(check) { td { (cell) } } }
            }
        }
    }
}

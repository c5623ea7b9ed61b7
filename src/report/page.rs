//! A scenario's HTML report.

use maud::{Markup, html};

use super::charts::{ROWS, Row};
use super::{frame, lesson, waterfall, wording};
use crate::charts::Canvas;
use crate::measure::{Outcome, VariantOutcome};
use crate::scenario::Window;

/// The first figures of a scenario are its headline.
const HEADLINE_FIGURES: usize = 6;

/// The whole page.
pub fn html(outcome: &Outcome) -> anyhow::Result<String> {
    let body = html! {
        (header(outcome))
        @if wording::has_many_variants(outcome) {
            (side_by_side(outcome))
        } @else {
            section.variants { @for variant in &outcome.variants { (card(variant)) } }
        }
        (charts(outcome)?)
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
    };
    Ok(frame::page(&outcome.scenario, &body))
}

/// The charts that the scenario asks for.
pub(super) fn charts(outcome: &Outcome) -> anyhow::Result<Markup> {
    let rows = outcome.charts.iter().filter_map(|name| ROWS.iter().find(|row| row.name == *name));
    Ok(html! { @for row in rows { (chart_row(row, &outcome.variants)?) } })
}

fn header(outcome: &Outcome) -> Markup {
    html! {
        header {
            p.above {
                "Cascade Lab, " code { (outcome.scenario) } " "
                (frame::badge(outcome.verdict))
                " " (wording::verdict(outcome))
            }
            h1 { (outcome.title) }
            p { (outcome.summary) }
        }
    }
}

fn card(variant: &VariantOutcome) -> Markup {
    let protections = match variant.protections.as_deref() {
        None => "your own".to_owned(),
        Some([]) => "none".to_owned(),
        Some(on) => on.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    };
    let load = &variant.plan.load;
    html! {
        article {
            h2 { (variant.name) }
            p { (variant.summary) }
            @for doubt in &variant.doubts { p.doubt { "Unsound: " (doubt) } }
            dl {
                @for figure in variant.figures.iter().take(HEADLINE_FIGURES) {
                    div { dt { (figure.label) } dd { (figure) } }
                }
            }
            p.audit { (wording::audit(variant)) }
            p.small {
                "Protections: " (protections) "."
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
    let limit = |variant: &VariantOutcome| variant.protections.as_ref().and(limit(&variant.plan));
    let highest = variants
        .iter()
        .map(|variant| chart.highest(&variant.series, limit(variant)))
        .fold(0.0, f64::max);
    let figure = |variant: &VariantOutcome| {
        let picture = chart.draw(&Canvas {
            size: (if variants.len() == 1 { 1_140 } else { 560 }, 170),
            time: Window { from_s: 0.0, until_s: seconds.into() },
            series: &variant.series,
            faults: &variant.faults.iter().map(|fault| fault.window).collect::<Vec<_>>(),
            limit: limit(variant),
            highest,
        })?;
        let lacked = protection
            .filter(|shown| variant.protections.as_ref().is_some_and(|on| !on.contains(shown)));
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
            @for (fails, cells) in wording::checks(variant) {
                tr.fails[fails] { @for cell in cells { td { (cell) } } }
            }
        }
    }
}

//! The HTML report. It is one file with no script, and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::charts::{CHARTS, Chart, STYLES};
use super::{plot, wording};
use crate::measure::{Outcome, VariantOutcome};

const CSS: &str = include_str!("page.css");
/// The first figures of a scenario are its headline.
const HEADLINE_FIGURES: usize = 6;

/// The whole page.
pub fn html(outcome: &Outcome) -> anyhow::Result<String> {
    let charts =
        CHARTS.iter().map(|chart| chart_row(chart, outcome)).collect::<Result<Vec<_>, _>>()?;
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
                section.variants { @for variant in &outcome.variants { (card(variant)) } }
                @for chart in charts { (chart) }
                (side_by_side(outcome))
                section {
                    h2 { "What was expected" }
                    @for variant in &outcome.variants { (checks(variant)) }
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
    let protections: Vec<_> =
        variant.protections.iter().map(|p| format!("{p:?}").to_lowercase()).collect();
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

fn chart_row(chart: &Chart, outcome: &Outcome) -> anyhow::Result<Markup> {
    let plots =
        outcome.variants.iter().map(|variant| Ok((variant, plot::svg(chart, variant, outcome)?)));
    let plots = plots.collect::<anyhow::Result<Vec<_>>>()?;
    Ok(html! {
        section.chart {
            h2 { (chart.title) }
            @for ((_, legend), style) in chart.lines.iter().zip(&STYLES) {
                @let (red, green, blue) = style.rgb;
                @let (dash, gap) = style.dash.unwrap_or_default();
                span.legend {
                    svg width="28" height="8" aria-hidden="true" {
                        line x2="28" y1="4" y2="4" stroke-width="3" stroke={ "rgb(" (red) "," (green) "," (blue) ")" }
                            stroke-dasharray={ (dash) " " (gap) } {}
                    }
                    " " (legend)
                }
            }
            p.small { (chart.hint) }
            div.variants {
                @for (variant, svg) in plots {
                    @let name = &variant.name;
                    @let is_off = chart.protection.is_some_and(|shown| !variant.protections.contains(&shown));
                    figure {
                        figcaption { (name) @if is_off { " (switched off)" } }
                        div role="img" aria-label={ (chart.title) ", " (name) } { (PreEscaped(svg)) }
                    }
                }
            }
        }
    })
}

fn side_by_side(outcome: &Outcome) -> Markup {
    html! {
        section {
            h2 { "Side by side" }
            table {
                tr { th {} @for variant in &outcome.variants { th { (variant.name) } } }
                @for (label, values) in wording::side_by_side(outcome) {
                    tr { td { (label) } @for value in values { td { (value) } } }
                }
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

//! What every HTML report has. It is one file with no script, and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::measure::Verdict;

const CSS: &str = include_str!("page.css");

pub(super) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " - Cascade Lab" }
                style { (PreEscaped(CSS)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

pub(super) fn badge(verdict: Verdict) -> Markup {
    html! { strong class=(verdict.to_string().to_lowercase()) { (verdict) } }
}

//! A scenario's lesson, as HTML.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Lessons are our own files. Their links lead to the repository's other files, which a report does
/// not have beside it, so only the words of a link are kept.
pub(super) fn html(markdown: &str) -> Markup {
    let is_link =
        |event: &Event| matches!(event, Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link));
    let mut html = String::new();
    pulldown_cmark::html::push_html(
        &mut html,
        Parser::new_ext(markdown, Options::ENABLE_TABLES).filter(|event| !is_link(event)),
    );
    PreEscaped(html)
}

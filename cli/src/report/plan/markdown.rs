//! A plan as a comment on a pull request. All of the users' text is in one code block, where it can
//! mention nobody and link to nothing.

use anstream::adapter::strip_str;
use openstack_sync_common::base::shorten;

use super::human;
use super::model::PlanReport;
use crate::report::render;
use crate::report::terminal::{one_line, plural};

/// GitHub takes 65,536 characters in a comment. The rest is room for the summary and the fences.
const MAX_BLOCK: usize = 58_000;
const MAX_LINE: usize = 2000;

pub fn render(report: &PlanReport) -> String {
    let (verdict, details) = match (&report.error, report.faults()) {
        (Some(error), _) => {
            let unread = report.check.iter().flat_map(|it| &it.unchecked).filter(|it| it.is_error);
            let lines = unread.map(one_line).chain([one_line(error)]);
            (
                "**Nothing was planned, since `plan` could not run.**".into(),
                Vec::from_iter(lines).join("\n"),
            )
        }
        (_, Some(faults)) => (
            "**Nothing was planned, since the manifests have faults.**".into(),
            render::human(faults),
        ),
        _ => {
            let warnings = human::warnings(report).into_iter().map(|it| format!("**{it}**\n\n"));
            let verdict: String = warnings.chain([human::summary(report)]).collect();
            (verdict, report.items.iter().map(human::item).collect())
        }
    };
    format!(
        "### openstack-sync plan\n\n{verdict}\n{}",
        code_block(&strip_str(&details).to_string())
    )
}

fn code_block(text: &str) -> String {
    let (mut lines, mut block) = (text.trim_end().lines(), String::new());
    while block.len() < MAX_BLOCK
        && let Some(line) = lines.next()
    {
        block += &(shorten(line, MAX_LINE) + "\n");
    }
    if block.is_empty() {
        return block;
    }
    // Only a longer run of backticks than any in the text ends the block.
    let longest = block.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let cut = match lines.count() {
        0 => String::new(),
        left => format!(
            "\n**This is cut short by {}.** Run `plan` for the rest.\n",
            plural(left, "line")
        ),
    };
    format!("\n{fence}diff\n{block}{fence}\n{cut}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;
    use crate::report::plan::Item;

    fn with_notes(notes: Vec<String>) -> String {
        let items = vec![Item { notes, ..Item::default() }];
        render(&PlanReport { items, ..PlanReport::default() })
    }

    /// What a reader of CommonMark finds outside code blocks.
    fn outside_code(markdown: &str) -> String {
        let mut is_code = false;
        let events = Parser::new(markdown).filter(|event| {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                _ => {}
            }
            !is_code
        });
        format!("{:?}", Vec::from_iter(events))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_stays_in_the_code_block(text in "(```|`|~~~|\n|\r|\u{1b}\\[0m|@all|<img src=x>|\\[a\\]\\(b\\)| ){1,8}") {
            let plain = with_notes(vec!["a".into()]);
            prop_assert_eq!(outside_code(&with_notes(vec![text.clone()])), outside_code(&plain));
            let failed = |text: String| render(&PlanReport { error: Some(text + "a"), ..PlanReport::default() });
            prop_assert_eq!(outside_code(&failed(text)), outside_code(&failed(String::new())));
        }
    }

    #[test]
    fn long_plan_fits_a_comment_and_says_that_it_is_cut() {
        let markdown = with_notes(vec!["`".repeat(5000); 100]);
        assert!(markdown.chars().count() < 65_536);
        assert!(outside_code(&markdown).contains("This is cut short by"));
    }
}

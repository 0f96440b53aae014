//! Every link in the docs leads somewhere, and every guide has a test.

use std::path::{Path, PathBuf};

use openstack_sync_tests::repository;
use pulldown_cmark::{Event, Options, Parser, Tag};

fn pages(folder: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(repository(folder)).unwrap().map(|it| it.unwrap().path());
    files.filter(|it| it.extension().is_some_and(|ending| ending == "md")).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let text = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        text.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    std::fs::read_to_string(page)
        .unwrap()
        .lines()
        .filter(|it| it.starts_with('#'))
        .map(anchor)
        .collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in ["", "docs", "docs/guides", "docs/kinds"].into_iter().flat_map(pages) {
        for event in
            Parser::new_ext(&std::fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES)
        {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let exists =
                target.exists() && (anchor.is_empty() || anchors(&target).contains(&anchor.into()));
            if !exists && !file.contains("://") {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_guide_is_run_and_listed() {
    let read = |path: &str| std::fs::read_to_string(repository(path)).unwrap();
    let tests = ["daily", "machines", "start"]
        .map(|it| read(&format!("tests/e2e/guides/{it}.rs")))
        .concat();
    for page in pages("docs/guides") {
        let name = page.file_stem().unwrap().to_str().unwrap();
        assert!(tests.contains(&format!("\"{name}\"")), "no test runs {name}");
        assert!(
            read("README.md").contains(&format!("guides/{name}.md")),
            "the README lacks {name}"
        );
    }
}

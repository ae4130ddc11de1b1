//! Links lead somewhere, and every page and picture can be reached.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::pages::{self, Page, repository};

/// Each link and picture that stays in the repository, with its line.
fn links(page: &Page) -> Vec<(usize, String)> {
    let links = page.events().filter_map(|(line, event)| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some((line, dest_url.into_string()))
        }
        _ => None,
    });
    links.filter(|(_, link)| !link.starts_with("https://")).collect()
}

/// The anchors that code hosts make of the headings.
fn anchors(page: &Page) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    let mut heading = String::new();
    for (_, event) in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = heading.to_lowercase().replace(' ', "-");
                anchor.retain(|it| it.is_alphanumeric() || "-_".contains(it));
                let repeats = (1..).map(|number| format!("{anchor}-{number}"));
                let mut choices = [anchor.clone()].into_iter().chain(repeats);
                anchors.insert(choices.find(|it| !anchors.contains(it)).unwrap());
            }
            _ => {}
        }
    }
    anchors
}

/// The file or folder that a link of `page` leads to.
fn follow(page: &Page, link: &str) -> Result<PathBuf, &'static str> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let mut path = repository().join(&page.name);
    if !file.is_empty() {
        path.pop();
        for part in file.split('/') {
            match part {
                ".." if path == repository() => return Err("it leaves the repository"),
                ".." => _ = path.pop(),
                part => path.push(part),
            }
        }
    }
    if !path.exists() {
        return Err("there is no such file");
    }
    if !anchor.is_empty() && !anchors(&Page::read(&path)).contains(anchor) {
        return Err("there is no such heading");
    }
    Ok(path)
}

fn targets(page: &Page) -> Vec<PathBuf> {
    links(page).iter().flat_map(|(_, link)| follow(page, link)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for (line, link) in links(&page) {
            if let Err(cause) = follow(&page, &link) {
                broken.push(format!("{}:{line}: {link}: {cause}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page_and_some_page_to_every_picture() {
    let readme = repository().join("README.md");
    let indexed = targets(&Page::read(&readme));
    let shown = Vec::from_iter(Page::all().iter().flat_map(targets));
    let is_page = |file: &Path| file.extension() == Some("md".as_ref());
    let mut lost = pages::files();
    lost.retain(|it| *it != readme && !if is_page(it) { &indexed } else { &shown }.contains(it));
    assert!(lost.is_empty(), "no link leads to {lost:#?}");
}

#[test]
fn broken_links_are_noticed() {
    let text = "# The `Gpu`'s jobs\n## A\n## A\n```sh\n# Comment\n```\n\n| [a](b) |\n| - |\n";
    let page = Page { name: "docs/guide.md".into(), text: text.into() };
    assert_eq!(Vec::from_iter(anchors(&page)), ["a", "a-1", "the-gpus-jobs"]);
    assert_eq!(links(&page), [(8, "b".into())]);
    assert_eq!(follow(&page, "../README.md#limits"), Ok(repository().join("README.md")));
    assert_eq!(follow(&page, "README.md"), Err("there is no such file"));
    assert_eq!(follow(&page, "../README.md#limit"), Err("there is no such heading"));
    assert_eq!(follow(&page, "../../README.md"), Err("it leaves the repository"));
}

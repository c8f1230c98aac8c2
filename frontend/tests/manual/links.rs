use crate::page::Page;

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || Page::read(&target).headings.iter().any(|heading| anchor(heading) == wanted);
            if !(target.exists() && (wanted.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md");
    let is_linked = |page: &Page| readme.links.iter().any(|link| page.path.ends_with(link));
    let pages = Page::all().into_iter().filter(|page| page.path.parent().unwrap().ends_with("docs"));
    let unreachable: Vec<_> = pages.filter(|page| !is_linked(page)).map(|page| page.path).collect();
    assert!(unreachable.is_empty(), "{unreachable:#?}");
}

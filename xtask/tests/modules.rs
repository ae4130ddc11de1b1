//! No crate's top-level modules import each other in a circle.
//!
//! A module imports another if its code, outside `#[cfg(test)]`, names it by a path through the crate
//! root, or names something that the root takes from it with `use`. What the root itself defines
//! belongs to no module.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, ItemMod, Lit, Meta, UseTree};

/// A path as it is written, and where.
struct Mention {
    module: Vec<String>,
    file: PathBuf,
    path: Vec<String>,
    /// The name that a `use` gives it.
    alias: Option<String>,
}

/// Walks through the files of a crate.
#[derive(Default)]
struct Reader {
    module: Vec<String>,
    file: PathBuf,
    /// Where the files of this module's children are.
    folder: PathBuf,
    top_level: BTreeSet<String>,
    mentions: Vec<Mention>,
}

impl Reader {
    fn read(&mut self, file: PathBuf, folder: PathBuf) {
        let text = fs::read_to_string(&file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
        let syntax = syn::parse_file(&text).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
        self.file = file;
        self.folder = folder;
        self.visit_file(&syntax);
    }

    fn mention(&mut self, path: Vec<String>, alias: Option<String>) {
        let mention = Mention { module: self.module.clone(), file: self.file.clone(), path, alias };
        self.mentions.push(mention);
    }

    fn imports(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |last: &dyn ToString| [prefix, &[last.to_string()]].concat();
        match tree {
            UseTree::Path(it) => self.imports(&with(&it.ident), &it.tree),
            UseTree::Group(it) => it.items.iter().for_each(|tree| self.imports(prefix, tree)),
            UseTree::Name(it) if it.ident == "self" => {
                self.mention(prefix.to_vec(), prefix.last().cloned());
            }
            UseTree::Name(it) => self.mention(with(&it.ident), Some(it.ident.to_string())),
            UseTree::Rename(it) => self.mention(with(&it.ident), Some(it.rename.to_string())),
            UseTree::Glob(_) => self.mention(with(&"*"), Some("*".into())),
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
    let mut conditions =
        conditions.filter_map(|it| Some(it.meta.require_list().ok()?.tokens.to_string()));
    conditions.any(|text| text == "test" || text.replace(' ', "").starts_with("all(test,"))
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|it| it.path().is_ident("path"))?;
    let Meta::NameValue(pair) = &attribute.meta else { return None };
    let Expr::Lit(syn::ExprLit { lit: Lit::Str(path), .. }) = &pair.value else { return None };
    Some(path.value())
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(it) if is_for_tests(&it.attrs) => {}
            Item::Mod(it) if is_for_tests(&it.attrs) => {}
            Item::Fn(it) if is_for_tests(&it.attrs) => {}
            Item::Impl(it) if is_for_tests(&it.attrs) => {}
            Item::Use(it) => self.imports(&[], &it.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        let name = item.ident.to_string();
        let outer = (self.file.clone(), self.folder.clone());
        if self.module.is_empty() {
            self.top_level.insert(name.clone());
        }
        self.folder.push(&name);
        self.module.push(name);
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else if let Some(path) = path_attribute(&item.attrs) {
            let file = self.file.with_file_name(path);
            self.read(file.clone(), file.parent().unwrap().into());
        } else {
            let plain = Some(self.folder.with_extension("rs")).filter(|file| file.exists());
            self.read(plain.unwrap_or(self.folder.join("mod.rs")), self.folder.clone());
        }
        self.module.pop();
        (self.file, self.folder) = outer;
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|it| it.ident.to_string()).collect(), None);
        visit::visit_path(self, path);
    }

    /// The arguments and bodies of macros, in which a path is words joined by `::`.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut paths: Vec<Vec<String>> = Vec::new();
        let mut colons = 0;
        for token in tokens.clone() {
            match (&token, paths.last_mut()) {
                (TokenTree::Ident(word), Some(path)) if colons == 2 => path.push(word.to_string()),
                (TokenTree::Ident(word), _) => paths.push(vec![word.to_string()]),
                (TokenTree::Group(group), _) => self.visit_token_stream(&group.stream()),
                _ => {}
            }
            let is_colon = matches!(&token, TokenTree::Punct(it) if it.as_char() == ':');
            colons = if is_colon { colons + 1 } else { 0 };
        }
        paths.into_iter().for_each(|path| self.mention(path, None));
    }
}

impl Mention {
    /// The path from the crate root, if it says how to get there.
    fn absolute(&self) -> Option<Vec<&str>> {
        let mut path: Vec<_> = self.module.iter().map(String::as_str).collect();
        if !path.is_empty() && !["crate", "super"].contains(&self.path[0].as_str()) {
            return None;
        }
        for part in &self.path {
            match part.as_str() {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                "self" => {}
                name => path.push(name),
            }
        }
        Some(path)
    }
}

/// For each top-level module, those that it imports, each with one place where it does.
type Imports = BTreeMap<String, BTreeMap<String, String>>;

fn imports(root: &Path) -> Imports {
    let mut reader = Reader::default();
    reader.read(root.into(), root.parent().unwrap().into());
    let Reader { top_level, mentions, .. } = &reader;

    let mut owners: BTreeMap<&str, &str> = top_level.iter().map(|it| (&**it, &**it)).collect();
    for import in mentions.iter().filter(|it| it.module.is_empty()) {
        let (Some(alias), Some(path)) = (&import.alias, import.absolute()) else { continue };
        if let Some(&module) = path.first().filter(|&&it| top_level.contains(it)) {
            assert!(alias != "*", "{}: name what it takes from `{module}`", root.display());
            owners.insert(alias, module);
        }
    }
    let globs = mentions.iter().filter(|it| it.absolute().is_some_and(|path| path == ["*"]));
    let sees_the_root: BTreeSet<_> = globs.map(|it| &it.module).collect();

    let mut imports = Imports::new();
    for mention in mentions {
        let Some(from) = mention.module.first() else { continue };
        let name = match mention.absolute() {
            Some(path) => path.first().copied(),
            None if sees_the_root.contains(&mention.module) => {
                // One word in lower case is a variable, not a module.
                let first = mention.path[0].as_str();
                Some(first).filter(|it| mention.path.len() > 1 || !top_level.contains(*it))
            }
            None => None,
        };
        if let Some(to) = name.and_then(|name| owners.get(name)).filter(|&to| to != from) {
            let place = format!("{} in {}", mention.path.join("::"), mention.file.display());
            imports.entry(from.clone()).or_default().entry(to.to_string()).or_insert(place);
        }
    }
    imports
}

/// The shortest circle through each module that is on one.
fn circles(imports: &Imports) -> BTreeSet<Vec<&str>> {
    let mut circles = BTreeSet::new();
    for start in imports.keys() {
        let mut seen = BTreeSet::new();
        let mut ways = VecDeque::from([vec![start.as_str()]]);
        while let Some(mut way) = ways.pop_front() {
            let Some(next) = imports.get(way[way.len() - 1]) else { continue };
            if next.contains_key(start) {
                let first = (0..way.len()).min_by_key(|&index| way[index]).unwrap();
                way.rotate_left(first);
                circles.insert(way);
                break;
            }
            let new = next.keys().filter(|&it| seen.insert(it));
            ways.extend(new.map(|it| [&way[..], &[it.as_str()]].concat()));
        }
    }
    circles
}

#[test]
fn top_level_modules_form_no_circle() {
    let mut metadata = Command::new(env!("CARGO"));
    metadata.current_dir(env!("CARGO_MANIFEST_DIR"));
    let metadata = metadata.args(["metadata", "--format-version=1", "--no-deps"]).output().unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let mut report = String::new();
    let mut arrows = 0;
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        // The loom models of the runtime put stand-ins in the place of its modules, on purpose.
        for target in
            package["targets"].as_array().unwrap().iter().filter(|it| it["name"] != "loom")
        {
            let imports = imports(target["src_path"].as_str().unwrap().as_ref());
            arrows += imports.len();
            for circle in circles(&imports) {
                report += &format!("{name}: {}\n", circle.join(" -> "));
                for (from, to) in circle.iter().zip(circle.iter().cycle().skip(1)) {
                    report += &format!("    {}\n", imports[*from][*to]);
                }
            }
        }
    }
    assert!(arrows > 0, "no imports were found at all");
    assert!(report.is_empty(), "these modules import each other:\n{report}");
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let count = |b: &str| {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("b")).unwrap();
        let files = [
            ("lib.rs", "mod a; mod b; mod c; pub use a::{A as Renamed}; struct Root;"),
            ("a.rs", "use crate::c;"),
            ("c.rs", "use super::b::deep::B;"),
            ("b/mod.rs", "mod deep;"),
            ("b/deep.rs", b),
        ];
        files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
        circles(&imports(&dir.path().join("lib.rs"))).len()
    };
    for code in [
        "use crate::{Root, a::A};",
        "use crate::Renamed;",
        "use crate::*; struct B(Renamed);",
        "fn f() { super::super::a::f() }",
        "fn f() { assert!([crate::Renamed::new()]); }",
    ] {
        assert_eq!(count(code), 1, "{code}");
    }
    for code in ["use crate::Root;", "use super::a;", "#[cfg(test)] mod t { use crate::a; }"] {
        assert_eq!(count(code), 0, "{code}");
    }
}

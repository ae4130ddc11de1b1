//! Finding an OBJ file's material libraries, and its materials in them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use kelson_runtime::Source;

use super::document::Document;
use super::material::{Draft, Pictures};
use super::statements::statements;
use crate::error::Parsed;
use crate::import::{Import, work};
use crate::material::Mappings;
use crate::{Model, text};

pub(super) struct Libraries<'a> {
    import: &'a Import<'a>,
    /// For each of the model's materials.
    pub(super) mappings: Vec<Mappings>,
    /// The index of the last material with a name, and whether it is the only one.
    by_name: HashMap<String, (usize, bool)>,
    by_lower_case: HashMap<String, usize>,
    has_stray_names: bool,
    /// Resolved, so that a library is read once however it is spelled.
    seen: HashSet<PathBuf>,
    /// Whether a warning already says why materials may be missing.
    has_failed: bool,
}

impl<'a> Libraries<'a> {
    /// Adds their materials, pictures and paths to the model.
    pub(super) fn read(document: &Document, import: &'a Import<'a>, model: &mut Model) -> Self {
        let mut all = Self {
            import,
            mappings: Vec::new(),
            by_name: HashMap::new(),
            by_lower_case: HashMap::new(),
            has_stray_names: false,
            seen: HashSet::new(),
            has_failed: false,
        };
        let mut pictures = Pictures::new(import);
        let folder = import.folder();
        for names in &document.libraries.all {
            // It is one name that may have spaces, or else several.
            let names = names.trim_matches('"');
            let exists = |name| import.finder.find(folder, name).is_some();
            let is_list = !exists(names) && names.split_whitespace().any(exists);
            let names = names.split(|it: char| is_list && it.is_whitespace());
            for name in names.filter(|it| !it.is_empty()) {
                let path = import.finder.locate(folder, name);
                if let Err(problem) = path.and_then(|it| all.add(it, &mut pictures, model)) {
                    let warning = format!("the materials of {name:.200} are not used: {problem}");
                    import.warnings.push(warning);
                    all.has_failed = true;
                }
            }
        }
        // Renaming the two files leaves the old name in `mtllib`.
        let namesake = import.path.with_extension("mtl");
        if model.materials.is_empty() && !document.materials.all.is_empty() && namesake.is_file() {
            let name = namesake.display().to_string();
            import.warnings.push(match all.add(namesake, &mut pictures, model) {
                Ok(()) => format!("it names no library with materials, so {name} is used"),
                Err(problem) => format!("the materials of {name} are not used: {problem}"),
            });
        }
        model.images = pictures.all;
        all
    }

    fn add(&mut self, path: PathBuf, pictures: &mut Pictures, model: &mut Model) -> Parsed<()> {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            return Ok(());
        }
        model.data_files.push(path.clone());
        let source = Source::file(&path);
        self.import.budget.store(source.size().map_err(|it| it.to_string())?)?;
        let bytes = source.read().map_err(|it| it.to_string())?;
        work::count(bytes.len());
        let folder = path.parent().unwrap_or(Path::new(""));
        let text = text::decode(&bytes);
        let mut draft: Option<Draft> = None;
        for statement in statements(&text) {
            let (keyword, rest) = statement.split();
            if keyword == "newmtl" {
                self.import.budget.make(1, size_of::<crate::Material>())?;
                if let Some(done) = draft.replace(Draft::new(rest)) {
                    self.finish(done, model);
                }
            } else if let Some(draft) = &mut draft
                && let Err(problem) = draft.read(&keyword, rest, |it| pictures.add(folder, it))
            {
                let (path, line) = (path.display(), statement.line);
                self.import.warnings.push(format!("line {line} of {path} is left out: {problem}"));
            }
        }
        draft.into_iter().for_each(|done| self.finish(done, model));
        Ok(())
    }

    fn finish(&mut self, draft: Draft, model: &mut Model) {
        let (material, mappings) = draft.finish();
        let name = material.name.clone().unwrap_or_default();
        let index = model.materials.len();
        self.has_stray_names |= text::has_stray_bytes(&name);
        self.by_lower_case.insert(name.to_lowercase(), index);
        self.by_name.entry(name).and_modify(|it| *it = (index, false)).or_insert((index, true));
        self.mappings.push(mappings);
        model.materials.push(material);
    }

    /// The material that `usemtl` means by `name`. Names that did not decode still serve, as long
    /// as each leads to one material.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        let is_stray = text::has_stray_bytes(name);
        let exact = self.by_name.get(name);
        let found = exact.map(|it| it.0).or(self.by_lower_case.get(&name.to_lowercase()).copied());
        let is_unclear = match exact {
            Some(&(_, is_only)) => is_stray && !is_only,
            None => is_stray || self.has_stray_names && !name.is_ascii(),
        };
        // Exporters have such names for "no material".
        let is_placeholder = matches!(name, "(null)" | "None" | "default" | "Default");
        let warnings = &self.import.warnings;
        if is_unclear {
            warnings.push(format!("materials cannot be told apart: {}", text::not_utf8(name)));
        } else if found.is_none() && !is_placeholder && !self.has_failed {
            warnings.push(format!("no library has the material {name:.200}"));
        }
        found
    }
}

use std::fs;

use crate::record;

#[test]
fn committed_spirv_is_up_to_date() {
    let root = record::repository();
    let sources = record::sources(root).unwrap();
    assert!(sources.iter().any(|source| source.ends_with("scene/sky.frag")));
    let stale = sources.iter().filter_map(|source| {
        Some(format!("{}: {}", source.display(), record::staleness(root, source)?))
    });
    let orphans = record::orphans(root).unwrap();
    let orphans = orphans.iter().map(|file| format!("{}: its source is gone", file.display()));
    let problems: Vec<_> = stale.chain(orphans).collect();
    assert!(problems.is_empty(), "run `cargo xtask shaders`:\n{}", problems.join("\n"));
}

#[test]
fn a_change_to_any_file_of_a_shader_is_noticed() {
    for folder in record::FOLDERS.into_iter().chain(["shaders/glsl/scene"]) {
        let root = tempfile::tempdir().unwrap();
        let (root, dir) = (root.path(), root.path().join(folder).join("deep"));
        fs::create_dir_all(&dir).unwrap();
        let inputs = [dir.join("a.comp"), dir.join("common.glsl")];
        let source = &inputs[0];
        inputs.iter().for_each(|file| fs::write(file, "one\ntwo\n").unwrap());
        assert_eq!(record::sources(root).unwrap(), inputs[..1]);
        assert!(record::staleness(root, source).is_some());

        for file in [source, &inputs[1], &record::output(root, source, "spv")] {
            record::write(root, source, &[1, 2], &inputs).unwrap();
            assert_eq!(record::staleness(root, source), None);
            fs::write(file, "other\n").unwrap();
            let why = record::staleness(root, source).unwrap();
            assert!(why.contains(file.file_name().unwrap().to_str().unwrap()), "{why}");
        }

        record::write(root, source, &[1, 2], &inputs).unwrap();
        fs::write(source, "other\r\n").unwrap();
        assert_eq!(record::staleness(root, source), None, "line endings do not count");
        fs::remove_file(source).unwrap();
        assert_eq!(record::orphans(root).unwrap().len(), 2);
    }
}

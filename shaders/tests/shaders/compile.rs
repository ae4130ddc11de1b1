use std::fs;
use std::path::{Path, PathBuf};

use kelson_shaders::compile::{Compiler, Severity, Stage};

const EMPTY: &str = "#version 450\nvoid main() {}\n";

fn put(dir: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

#[test]
fn includes_are_found_in_order_and_reported_once() {
    let dir = tempfile::tempdir().unwrap();
    let text = "#version 450\n#include \"a.glsl\"\n#include \"a.glsl\"\n#include <b.glsl>\n\
        layout(local_size_x = A + B + C) in;\nvoid main() {}";
    let main = put(dir.path(), "src/main.comp", text);
    let a = put(dir.path(), "src/a.glsl", "#define A 1");
    let b = put(dir.path(), "lib/b.glsl", "#define B 2\n#include \"c.glsl\"");
    let c = put(dir.path(), "lib/c.glsl", "#define C 3");
    for shadowed in ["lib/a.glsl", "src/b.glsl", "src/c.glsl"] {
        put(dir.path(), shadowed, "#error the wrong file");
    }
    let compiled = Compiler::new().include_dir(dir.path().join("lib")).compile_file(&main).unwrap();
    assert_eq!(compiled.files, [main, a, b, c]);
}

#[test]
fn defines_reach_the_code_and_names_are_kept() {
    let text = "#version 450\nlayout(binding = 0) buffer B { uint total_sum; };\n\
        void main() { total_sum = VALUE; }";
    let compiler = Compiler::new().define("VALUE", "1").define("VALUE", "0xabcdef");
    let spirv = compiler.compile(text, Stage::Compute, "a.comp").unwrap().spirv;
    assert!(spirv.contains(&0xab_cdef));
    let bytes: Vec<_> = spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
    assert!(bytes.windows(9).any(|window| window == b"total_sum"));
}

#[test]
fn an_error_in_an_include_names_that_file_and_line() {
    let dir = tempfile::tempdir().unwrap();
    // Nothing in a path may confuse the parsing of the log.
    let dir = dir.path().join(if cfg!(unix) { "é \"x\":3: error: \\" } else { "é x" });
    let main = put(&dir, "a.frag", "#version 450\n#include \"b.glsl\"\nvoid main() {}");
    let include = put(&dir, "b.glsl", "\u{feff}\r\n\r\nfloat f() { return nothing; }\r\n");
    let error = Compiler::new().compile_file(&main).unwrap_err();
    let first = &error.diagnostics[0];
    assert_eq!((&first.file, first.line, first.severity), (&include, Some(3), Severity::Error));
    assert!(first.text.contains("nothing"), "{first}");
    assert_eq!(error.files, [main, include]);
}

#[test]
fn a_character_past_ascii_is_named_with_its_place() {
    let cases = [
        ("/* é */ float grün; // ö", 2, 17, "'ü' (U+00FC)"),
        ("float\u{a0}x;", 2, 6, "(U+00A0)"),
        ("#define HALF ½\n\nfloat x = HALF;", 2, 14, "'½' (U+00BD)"),
        ("#if 0\nö\n#endif\nfloat x = 1.0 − 2.0;", 5, 15, "'−' (U+2212)"),
    ];
    for (code, line, column, name) in cases {
        let text = format!("#version 450\n{code}\nvoid main() {{}}");
        let error = Compiler::new().compile(&text, Stage::Vertex, "a.vert").unwrap_err();
        let [only] = &error.diagnostics[..] else { panic!("{error}") };
        assert_eq!((only.line, only.column), (Some(line), Some(column)), "{only}");
        assert!(only.text.contains(&format!("{name} in column {column}")), "{only}");
    }
}

#[test]
fn warnings_come_with_a_good_result() {
    let text = "#version 450\n#extension GL_no_such : enable\nvoid main() {}";
    let warnings = Compiler::new().compile(text, Stage::Vertex, "a.vert").unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].to_string().starts_with("a.vert:2: warning: "), "{}", warnings[0]);
}

#[test]
fn encodings_and_line_endings_make_no_difference() {
    let dir = tempfile::tempdir().unwrap();
    let compile = |bytes: &[u8]| Compiler::new().compile_file(put(dir.path(), "a.comp", bytes));
    let marked = format!("\u{feff}{}", EMPTY.replace('\n', "\r\n"));
    let variants = [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        EMPTY.replace('\n', "\r").into_bytes(),
        [EMPTY.as_bytes(), b"// Latin-1: \xe9\n"].concat(),
    ];
    let expected = compile(EMPTY.as_bytes()).unwrap().spirv;
    for variant in variants {
        assert_eq!(compile(&variant).unwrap().spirv, expected);
    }
}

#[test]
fn bad_input_gets_an_error_that_names_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    let cases = [
        ("lost.comp", "#version 450\n#include \"gone.glsl\"\n", "cannot find gone.glsl"),
        ("bare.comp", "void main() {}", "#version"),
        ("loop.comp", "#version 450\n#include \"loop.comp\"\n", "include itself"),
        ("binary.comp", "#version 450\0", "NUL"),
        ("plain.glsl", EMPTY, "stage is unknown"),
        ("no_main.comp", "#version 450\n", "entry point"),
    ];
    for (name, text, cause) in cases {
        let error = Compiler::new().compile_file(put(dir.path(), name, text)).unwrap_err();
        let error = error.to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
    let stray = put(dir.path(), "stray.comp", b"#version 450\n#include \"caf\xe9.glsl\"\n");
    let error = Compiler::new().compile_file(stray).unwrap_err().to_string();
    assert!(error.contains("stray.comp:2") && error.contains("not UTF-8"), "{error}");
    let error = Compiler::new().compile_file(dir.path().join("absent.vert")).unwrap_err();
    assert!(error.to_string().contains("absent.vert: error: cannot read"), "{error}");
    assert!(Compiler::new().define("A", "\0").compile(EMPTY, Stage::Compute, "a").is_err());
}

#[test]
fn the_stage_comes_from_the_name_or_a_pragma() {
    assert_eq!(Stage::from_path("dir/a.FRAG.glsl"), Some(Stage::Fragment));
    assert_eq!(Stage::from_path("vert"), None);
    let dir = tempfile::tempdir().unwrap();
    let text = "#version 450\n#pragma shader_stage(vertex)\nvoid main() { gl_PointSize = 1; }";
    Compiler::new().compile_file(put(dir.path(), "a.glsl", text)).unwrap();
}

#[test]
fn every_built_in_source_compiles_without_a_warning() {
    let compiler = Compiler::new().include_dir(kelson_shaders::GLSL_DIR);
    let mut sources = crate::record::sources(crate::record::repository()).unwrap();
    sources.retain(|source| source.starts_with(kelson_shaders::GLSL_DIR));
    assert!(!sources.is_empty());
    for source in sources {
        assert_eq!(compiler.compile_file(source).unwrap().warnings, []);
    }
}

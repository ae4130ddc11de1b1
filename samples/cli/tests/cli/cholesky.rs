//! `kelson cholesky`.

use super::*;

#[test]
fn the_default_graph_gives_its_figures_and_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let arguments = ["cholesky", "--block-size", "8", "--threads", "3", "--json", "--trace"];
    let rows = rows(&run(kelson().args(arguments).arg(&path), 0));
    let figure = |name: &str| rows[0][name].as_f64().unwrap();
    assert_eq!(["tasks", "edges", "workers"].map(figure), [1140.0, 2907.0, 3.0]);
    assert!(figure("residual") < 1e-14);
    assert!(figure("critical_path_ns") <= figure("elapsed_ns"));
    assert!((1.0..1140.0).contains(&figure("speedup_ceiling")));

    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |phase: &str| events.iter().filter(|event| event["ph"] == phase).count();
    assert_eq!(["X", "s", "f"].map(count), [1140, 2907, 2907]);
}

#[test]
fn wrong_sizes_and_a_trace_that_cannot_be_written_are_named() {
    assert!(errors(&run(kelson().args(["cholesky", "--blocks", "0"]), 2)).contains("--blocks"));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("missing").join("trace.json");
    let output = run(kelson().args(["cholesky", "--blocks", "1", "--trace"]).arg(&path), 1);
    assert!(errors(&output).contains(&format!("cannot write {}", path.display())));
    assert!(str::from_utf8(&output.stdout).unwrap().contains("speed-up ceiling"));
}

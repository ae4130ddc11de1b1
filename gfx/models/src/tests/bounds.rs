//! Memory and work follow the size of the data, and what is past a limit is refused at once.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::f64::consts::TAU;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use glam::{Vec3, vec3};
use kelson_runtime::Source;
use serde_json::{Value, json};

use super::{Document, TRIANGLE, read};
use crate::import::work::STEPS;
use crate::{Model, ReadOptions};

const MIB: usize = 1 << 20;
const FACE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn hold(bytes: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + bytes, most.max(now + bytes)));
}

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        hold(layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        hold(-layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The result, and the most bytes that it took at once.
pub(super) fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    HELD.set((0, 0));
    (work(), HELD.get().1.cast_unsigned())
}

fn steps<T>(work: impl FnOnce() -> T) -> (T, usize) {
    STEPS.set(0);
    (work(), STEPS.get())
}

/// Saves the document with its buffer beside it, and loads it.
fn load_saved(document: &Document) -> (Result<Model, String>, usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gltf");
    fs::write(folder.path().join("a.bin"), &document.bytes).unwrap();
    fs::write(&path, document.with_uri("a.bin")).unwrap();
    peak(|| Model::load(path).map_err(|it| it.to_string()))
}

fn row(count: u32) -> Vec<Vec3> {
    (0..count).map(|it| vec3((it / 2) as f32, (it % 2) as f32, 0.0)).collect()
}

#[test]
fn primitives_that_share_vertices_take_only_those_that_they_use() {
    const TRIANGLES: u32 = 50_000;
    let indices = Vec::from_iter((0..TRIANGLES).flat_map(|it| [it, it + 1, it + 2]));
    let mut document = Document::new(json!([{ "mesh": 0 }]));
    let positions = document.add(&row(TRIANGLES + 2), "VEC3", 5126);
    let normals = document.add(&vec![Vec3::Z; TRIANGLES as usize + 2], "VEC3", 5126);
    for count in [1, 100, 1000] {
        let mut document = document.clone();
        let primitives = Value::from_iter(indices.chunks(indices.len() / count).map(|some| {
            let attributes = json!({ "POSITION": positions, "NORMAL": normals });
            json!({ "attributes": attributes, "indices": document.add(some, "SCALAR", 5125) })
        }));
        document.json["meshes"] = json!([{ "primitives": primitives }]);
        let (model, bytes) = load_saved(&document);
        assert!(bytes < 5 * document.bytes.len(), "{count} primitives took {bytes} bytes");
        let model = model.unwrap();
        let primitives = model.meshes()[0].primitives.iter();
        let corners =
            primitives.flat_map(|it| it.indices.iter().map(|&at| it.positions[at as usize]));
        let all = row(TRIANGLES + 2);
        assert!(corners.eq(indices.iter().map(|&it| all[it as usize])));
    }
}

#[test]
fn a_few_scattered_vertices_of_a_large_accessor_are_found() {
    let mut document = Document::new(json!([{ "mesh": 0 }]));
    document.mesh(&row(1000));
    let indices = document.add(&[999_u16, 0, 500, 0], "SCALAR", 5123);
    document.primitive()["indices"] = indices.into();
    document.primitive()["mode"] = 1.into();
    let model = document.load();
    let lines = &model.meshes()[0].points_and_lines[0];
    assert_eq!(lines.positions, [0, 500, 999].map(|it| row(1000)[it]));
    assert_eq!(lines.indices, [2, 0, 1, 0]);
}

#[test]
fn a_buffer_is_read_once_however_often_it_is_named_and_so_are_its_meshes() {
    let folder = tempfile::tempdir().unwrap();
    let positions = row(90_000);
    let length = size_of_val(&positions[..]);
    fs::write(folder.path().join("a.bin"), bytemuck::cast_slice(&positions)).unwrap();
    let hundred = |item: &dyn Fn(usize) -> Value| Value::from_iter((0..100).map(item));
    let json = json!({
        "asset": { "version": "2.0" },
        "buffers": hundred(&|it| json!({ "uri": "./".repeat(it) + "a.bin", "byteLength": length })),
        "bufferViews": hundred(&|it| json!({ "buffer": it, "byteLength": length })),
        "accessors": hundred(&|it| {
            json!({ "bufferView": it, "componentType": 5126, "type": "VEC3", "count": 90_000 })
        }),
        "meshes": hundred(&|it| json!({ "primitives": [{ "attributes": { "POSITION": it } }] })),
    });
    let path = folder.path().join("a.gltf");
    fs::write(&path, json.to_string()).unwrap();
    let (model, bytes) = peak(|| Model::load(path).unwrap());
    assert!(bytes < 6 * length, "it took {bytes} bytes");
    let [first, last] = [0, 99].map(|it| &model.meshes()[it].primitives[0].geometry);
    assert!(Arc::ptr_eq(first, last));
    assert_eq!((first.positions.len(), model.files().count()), (90_000, 1));
}

#[test]
fn what_a_file_describes_but_does_not_hold_is_refused_before_it_is_made() {
    let without_data = |kind, count| json!({ "componentType": 5126, "type": kind, "count": count });
    let mut strip = Document::triangle();
    strip.json["accessors"][0] = without_data("VEC3", 11_000_000);
    strip.primitive()["mode"] = 5.into();

    let mut overlapping = Document::new(json!([]));
    let first = overlapping.add(&row(10_000), "VEC3", 5126);
    let shifted = |it: usize| json!({ "bufferView": first, "byteOffset": it * 12, "componentType": 5126, "type": "VEC3", "count": 9_000 });
    overlapping.json["accessors"] = (0..500).map(shifted).collect();
    let primitive = |it| json!({ "attributes": { "POSITION": it } });
    overlapping.json["meshes"] =
        json!([{ "primitives": Value::from_iter((0..500).map(primitive)) }]);

    let mut clip = Document::triangle();
    clip.animate((0, "scale", "STEP"), &[0.0], &[[1.0; 3]]);
    clip.json["accessors"][1] = without_data("SCALAR", 1 << 30);

    let instanced = |count| {
        let mut document = Document::triangle();
        document.json["accessors"].as_array_mut().unwrap().push(without_data("VEC3", count));
        document.json["nodes"][0]["extensions"] =
            json!({ "EXT_mesh_gpu_instancing": { "attributes": { "SCALE": 1 } } });
        document
    };
    for (document, words) in [
        (strip, "far more than the file holds"),
        (overlapping, "far more than the file holds"),
        (clip, "far more than the file holds"),
        (instanced(4_000_000), "far more than the file holds"),
        (instanced(5_000_000), "5000000 instances, and the limit is 4194304"),
    ] {
        let (model, bytes) = load_saved(&document);
        let error = model.map(drop).unwrap_err();
        assert!(error.contains(words) && bytes < 2 * MIB, "{bytes} bytes for: {error}");
    }
}

#[test]
fn the_limit_on_memory_holds_for_files_and_for_what_is_made_of_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut document = Document::new(json!([]));
    document.mesh(&row(150_000));
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("a.bin", &document.bytes);
    write("a.gltf", document.with_uri("a.bin").as_bytes());
    write("a.obj", FACE.repeat(40_000).as_bytes());
    for (name, limit, most) in
        [("a.gltf", 1, 1), ("a.gltf", 3, 3), ("a.obj", 1, 1), ("a.obj", 2, 4)]
    {
        let options = ReadOptions::new().memory_limit(limit << 20);
        let source = Source::file(folder.path().join(name));
        let (model, bytes) = peak(|| Model::read_with(&source, &options));
        let error = model.map(drop).unwrap_err().to_string();
        assert!(error.contains(&format!("the limit for a model is {limit} MiB")), "{error}");
        assert!(bytes < most * MIB, "{name} took {bytes} bytes under a limit of {limit} MiB");
    }
}

#[test]
fn sparse_morph_targets_and_shared_keys_and_pictures_are_not_multiplied() {
    let mut document = Document::new(Value::from_iter((0..500).map(|_| json!({}))));
    document.mesh(&row(30_000));
    let place = document.add(&[7_u32], "SCALAR", 5125);
    let change = document.add(&[Vec3::Z], "VEC3", 5126);
    document.json["accessors"][change] = json!({
        "componentType": 5126, "type": "VEC3", "count": 30_000,
        "sparse": {
            "count": 1, "values": { "bufferView": change },
            "indices": { "bufferView": place, "componentType": 5125 },
        },
    });
    document.primitive()["targets"] = vec![json!({ "POSITION": change }); 500].into();
    let times = Vec::from_iter((0..10_000).map(|it| it as f32));
    document.animate((0, "scale", "LINEAR"), &times, &[[1.0; 3]; 10_000]);
    let channel = |node| json!({ "sampler": 0, "target": { "node": node, "path": "scale" } });
    document.json["animations"][0]["channels"] = (0..500).map(channel).collect();
    document.json["images"] = vec![json!({ "bufferView": 0 }); 500].into();
    let (model, bytes) = load_saved(&document);
    assert!(bytes < 5 * MIB, "it took {bytes} bytes");
    let model = model.unwrap();
    let [only] = model.meshes()[0].primitives[0].targets[499][..] else { panic!("not one change") };
    assert_eq!((only.vertex, only.position), (7, Vec3::Z));
}

fn load_obj(folder: &Path, obj: &str, mtl: &str) -> (Model, usize) {
    fs::write(folder.join("a.obj"), format!("{obj}{FACE}")).unwrap();
    fs::write(folder.join("paint.mtl"), mtl).unwrap();
    steps(|| Model::load(folder.join("a.obj")).unwrap())
}

#[test]
fn a_library_is_read_once_however_often_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let library = String::from_iter((0..100).map(|it| format!("newmtl m{it}\nKd 1 0 0\n")));
    let (_, once) = load_obj(folder.path(), "mtllib paint.mtl\n", &library);
    let spellings = (0..100).map(|it| format!("mtllib {}paint.mtl\n", "./".repeat(it / 2)));
    let (model, often) = load_obj(folder.path(), &String::from_iter(spellings), &library);
    assert!(once >= library.len() && often == once, "{once} {often}");
    assert_eq!((model.materials().len(), model.files().count()), (101, 1));
}

#[test]
fn ten_times_the_missing_pictures_in_ten_times_the_folder_take_ten_times_the_steps() {
    let [few, many] = [50, 500].map(|count| {
        let folder = tempfile::tempdir().unwrap();
        (0..count).for_each(|it| fs::write(folder.path().join(format!("{it}.txt")), "").unwrap());
        let library = (0..count).map(|it| format!("newmtl m{it:03}\nmap_Kd gone{it:03}.png\n"));
        let (model, steps) =
            load_obj(folder.path(), "mtllib paint.mtl\n", &String::from_iter(library));
        assert_eq!((model.images().len(), model.warnings().len()), (count, count.min(101)));
        steps
    });
    assert!(many <= few * 10, "{few} {many}");
}

#[test]
fn ten_times_the_corners_of_a_concave_face_take_about_ten_times_the_steps() {
    let star = |at: usize, count: usize| {
        let (sin, cos) = (at as f64 / count as f64 * TAU).sin_cos();
        [cos, sin].map(|it| it * if at.is_multiple_of(2) { 100.0 } else { 1.0 })
    };
    // Its teeth lie across the sweep, which meets them all at once.
    let comb = |at: usize, count: usize| match count - at {
        2 => [-1.0, count as f64],
        1 => [-1.0, 0.0],
        _ => [[0.0, 99.0, 99.0, 0.0][at % 4], (at / 2) as f64],
    };
    let shapes: [&dyn Fn(usize, usize) -> [f64; 2]; 2] = [&star, &comb];
    for shape in shapes {
        let [few, many] = [2_002, 20_002].map(|count| {
            let mut text = String::new();
            for [x, y] in (0..count).map(|at| shape(at, count)) {
                writeln!(text, "v {x} {y} 0").unwrap();
            }
            text.push('f');
            (1..=count).for_each(|it| write!(text, " {it}").unwrap());
            let (model, steps) = steps(|| read("a.obj", text).unwrap());
            assert!(model.meshes()[0].primitives[0].indices.len() / 3 > count / 2);
            steps
        });
        assert!(few > 2_000 && many < few * 15, "{few} {many}");
    }
}

#[test]
fn buffers_come_only_from_below_the_model_or_the_root() {
    let top = tempfile::tempdir().unwrap();
    let inner = top.path().join("model");
    let outside = top.path().join("model-data/a.bin");
    let document = Document::triangle();
    fs::create_dir_all(inner.join("below")).unwrap();
    fs::create_dir(outside.parent().unwrap()).unwrap();
    fs::write(inner.join("below/b.bin"), &document.bytes).unwrap();
    fs::write(&outside, &document.bytes).unwrap();
    let load = |uri: &str, options: ReadOptions| {
        fs::write(inner.join("a.gltf"), document.with_uri(uri)).unwrap();
        let model = Model::read_with(&Source::file(inner.join("a.gltf")), &options);
        model.map(|it| it.meshes()[0].primitives[0].positions.clone()).map_err(|it| it.to_string())
    };
    let absolute = outside.to_str().unwrap();
    let url = format!("file://{absolute}");
    let mut escapes =
        vec!["../model-data/a.bin", "below/%2E%2E/..\\MODEL-DATA/a.bin", absolute, &url];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, inner.join("link.bin")).unwrap();
        std::os::unix::fs::symlink(outside.parent().unwrap(), inner.join("linked")).unwrap();
        escapes.extend(["link.bin", "LINK.BIN", "linked/a.bin"]);
    }
    for uri in escapes {
        for options in [ReadOptions::new(), ReadOptions::new().root(inner.join("below"))] {
            let error = load(uri, options).unwrap_err();
            assert!(error.contains("leads out of the model's folder"), "{uri}: {error}");
        }
        assert_eq!(load(uri, ReadOptions::new().root(top.path())).unwrap(), TRIANGLE, "{uri}");
    }
    for uri in ["below/b.bin", "../model/below/b.bin", inner.join("below/b.bin").to_str().unwrap()]
    {
        assert_eq!(load(uri, ReadOptions::new()).unwrap(), TRIANGLE, "{uri}");
    }
}

#[test]
fn pictures_and_libraries_may_lie_in_a_neighbouring_folder() {
    let top = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = top.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    };
    let picture = write("art/wood.png", "").canonicalize().unwrap();
    write("art/paint.mtl", "newmtl paint\nmap_Kd wood.png\n");
    let mut document = Document::triangle();
    document.json["images"] = json!([{ "uri": "../art/wood.png" }]);
    let obj = format!("mtllib ../art/paint.mtl\nusemtl paint\n{FACE}");
    for path in [write("models/a.obj", &obj), write("models/a.gltf", &document.text())] {
        let model = Model::load(path).unwrap();
        assert_eq!(model.files().last().unwrap().canonicalize().unwrap(), picture);
        assert_eq!(model.warnings(), [""; 0]);
    }
}

#[test]
fn what_instances_multiply_has_a_limit() {
    let instanced = |primitives: usize, targets: usize| {
        let mut document = Document::triangle();
        let places = json!({ "componentType": 5126, "type": "VEC3", "count": 1 << 14 });
        document.json["accessors"].as_array_mut().unwrap().push(places);
        document.json["nodes"][0]["extensions"] =
            json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 1 } } });
        document.primitive()["targets"] = vec![json!({}); targets].into();
        let primitive = document.primitive().take();
        document.json["meshes"][0]["primitives"] = vec![primitive; primitives].into();
        document
    };
    assert_eq!(instanced(2, 511).load().parts().count(), 1 << 14);
    let mut skinned =
        Document::rig(vec![json!({ "mesh": 0, "skin": 0 }); 4096].into(), &Vec::from_iter(0..4096));
    skinned.mesh(&TRIANGLE);
    skinned.weigh(&[0; 3]);
    for document in [instanced(1025, 0), instanced(1, 1024), instanced(2, 512), skinned] {
        let error = read("many.gltf", document.text()).map(drop).unwrap_err();
        assert!(error.contains("morph targets and joints, and the limit is 16777216"), "{error}");
    }
}

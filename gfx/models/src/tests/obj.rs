use std::fs;

use glam::{Vec2, Vec3, Vec4};

use super::{TRIANGLE, read};
use crate::{AlphaMode, ImageData, Model};

const PLAIN: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

#[test]
fn every_way_of_saving_gives_the_same_triangle() {
    for bytes in [
        PLAIN.into(),
        PLAIN.replace('\n', "\r\n").into_bytes(),
        PLAIN.replace('\n', "\r").into_bytes(),
        PLAIN.replace(' ', " \t").replace('\n', " # note\n  ").into_bytes(),
        PLAIN.replace("1 2 3", "-3 \\\n -2 -1").into_bytes(),
        format!("\u{feff}{PLAIN}").into_bytes(),
        [b"# caf\xe9\nusemtl\n", PLAIN.as_bytes()].concat(),
    ] {
        let model = read("a.obj", bytes).unwrap();
        let primitive = &model.meshes()[0].primitives[0];
        assert_eq!((&primitive.positions[..], primitive.normals[0]), (&TRIANGLE[..], Vec3::Z));
    }
}

#[test]
fn a_face_is_wound_as_its_normals_say() {
    for (normal, indices) in [("0 0 1", [0, 1, 2]), ("0 0 -1", [0, 2, 1])] {
        let text = PLAIN.replace("f 1 2 3", &format!("vn {normal}\nf 1//1 2//1 3//1"));
        assert_eq!(read("a.obj", text).unwrap().meshes()[0].primitives[0].indices, indices);
    }
}

#[test]
fn materials_come_from_the_library_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let library = "newmtl glass\nKd 0.5\nd 0.25\nmap_Kd -s 2 2 1 -clamp on C:\\art\\Old Wood.PNG\n";
    fs::write(folder.path().join("my stuff.mtl"), library).unwrap();
    fs::write(folder.path().join("old wood.png"), "").unwrap();
    let faces = "vt 0 0.25\nusemtl glass\nf 1/1 2/1 3/1\n";
    let text = format!("mtllib my stuff.mtl\nmtllib gone.mtl\n{PLAIN}{faces}");
    fs::write(folder.path().join("a.obj"), text).unwrap();

    let model = Model::load(folder.path().join("a.obj")).unwrap();
    let [bare, glass] = [0, 1].map(|mesh| &model.meshes()[mesh].primitives[0]);
    assert_eq!(model.materials()[bare.material].name, None);
    let material = &model.materials()[glass.material];
    assert_eq!(
        (material.base_color, material.alpha_mode),
        (Vec4::new(0.5, 0.5, 0.5, 0.25), AlphaMode::Blend)
    );
    assert_eq!(model.images(), [ImageData::File(folder.path().join("old wood.png"))]);
    assert_eq!(glass.uvs[0], Vec2::new(0.0, 0.5));
    assert!(matches!(model.warnings(), [only] if only.contains("gone.mtl")));
}

#[test]
fn faults_are_named() {
    for (text, words) in [
        (PLAIN.replace("1 0 0", "1 0,5 0"), "line 2"),
        (PLAIN.replace("1 0 0", "1 nan 0"), "not finite"),
        (PLAIN.replace("2 3", "2 4"), "out of bounds"),
        (PLAIN.replace("2 3", "2 -9"), "out of bounds"),
        ("Dear diary".into(), "neither glTF nor"),
    ] {
        let error = read("a.obj", text).unwrap_err();
        assert!(error.contains("a.obj") && error.contains(words), "{error}");
    }
}

#[test]
fn no_changed_byte_panics() {
    let text = "o a\nv 0 0 0 1 1 1\nv 1 0 0\nv 0 1 0\nv 2 2 1\nvt 0 0\nvn 0 0 1\nf 1/1/1 2/1/1 3//1 4\nf 1 2 3\n";
    let mut loaded = 0;
    for at in 0..text.len() {
        for byte in *b" \n\\/-09#f\xff" {
            let mut bytes = text.as_bytes().to_vec();
            bytes[at] = byte;
            if let Ok(model) = read("a.obj", bytes) {
                let mut primitives = model.meshes().iter().flat_map(|mesh| &mesh.primitives);
                assert!(
                    primitives.all(|it| it
                        .indices
                        .iter()
                        .all(|&index| (index as usize) < it.normals.len()))
                );
                loaded += 1;
            }
        }
    }
    assert!(loaded > 50);
}

#[test]
fn stray_bytes_harm_only_the_names_that_hold_them_and_are_named_as_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let load = |obj: &[u8], mtl: &[u8]| {
        write("a.obj", &[obj, PLAIN.as_bytes()].concat());
        write("café.mtl", mtl);
        Model::load(folder.path().join("a.obj")).unwrap()
    };
    write("é.png", b"");
    let library = "mtllib café.mtl\n".as_bytes();
    let model = load(
        &[b"# \xa9\n", library, b"usemtl \xe9\n"].concat(),
        &[b"# \xff\nnewmtl \xe9\n", "map_Kd é.png\n".as_bytes()].concat(),
    );
    assert_eq!((model.warnings(), model.materials().len()), (&[][..], 1));
    assert!(model.files().eq(&["café.mtl", "é.png"].map(|name| folder.path().join(name))));

    for model in [
        load(b"mtllib caf\xe9.mtl\n", b""),
        load(library, b"newmtl a\nmap_Kd \xe9.png\n"),
        load(&[library, b"usemtl \xe9\n"].concat(), b"newmtl \xe9\nnewmtl \xe8\n"),
        load(&[library, b"usemtl \xe9\n"].concat(), "newmtl é\n".as_bytes()),
        load(&[library, "usemtl é\n".as_bytes()].concat(), b"newmtl \xe9\n"),
    ] {
        assert!(matches!(model.warnings(), [only] if only.contains("not UTF-8")), "{model:?}");
    }

    let gltf = |uri: &[u8]| {
        let head = b"{\"asset\": {\"version\": \"2.0\", \"copyright\": \"\xa9\"}, \"buffers\": [";
        write("a.gltf", &[head, &b"{\"byteLength\": 1, \"uri\": \""[..], uri, b"\"}]}"].concat());
        Model::load(folder.path().join("a.gltf"))
    };
    write("é.bin", b"x");
    assert!(gltf("é.bin".as_bytes()).unwrap().files().eq([&folder.path().join("é.bin")]));
    for uri in [&b"\xe9.bin"[..], b"%E9.bin"] {
        assert!(gltf(uri).unwrap_err().to_string().contains("not UTF-8"));
    }
}

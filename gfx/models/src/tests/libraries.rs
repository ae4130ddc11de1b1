//! MTL files as exporters write them.

use std::fs;
use std::path::PathBuf;

use glam::{Vec2, Vec4};
use tempfile::TempDir;

use crate::{AlphaMode, ImageData, Material, Model, TextureRef, Wrap};

const FACE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0.5 0.25\nusemtl paint\nf 1/1 2/1 3/1\n";
const RED: Vec4 = Vec4::new(1.0, 0.0, 0.0, 1.0);

struct Folder(TempDir);

impl Folder {
    fn with(pictures: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for path in pictures.iter().map(|it| folder.path(it)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn load(&self, obj: &str, (name, library): (&str, &str)) -> (Model, Material) {
        fs::write(self.path("a.obj"), obj).unwrap();
        fs::write(self.path(name), library).unwrap();
        let model = Model::load(self.path("a.obj")).unwrap();
        let material = model.materials()[model.meshes()[0].primitives[0].material].clone();
        (model, material)
    }

    fn paint(&self, statements: &str) -> (Model, Material) {
        let library = format!("newmtl paint\n{statements}\n");
        self.load(&format!("mtllib b.mtl\n{FACE}"), ("b.mtl", &library))
    }
}

fn file(model: &Model, texture: Option<TextureRef>) -> PathBuf {
    let ImageData::File(path) = &model.images()[texture.unwrap().image] else { panic!("embedded") };
    path.clone()
}

#[test]
fn each_map_has_its_own_scale_and_offset_before_or_after_its_name() {
    let folder = Folder::with(&["old wood.png", "2.png"]);
    let (model, material) = folder.paint(
        "map_Kd -s 3 2 1 -o 0.25 -0.5 0 -blendu off old wood.png\nmap_Ke 2.png -clamp on -s 4\n\
         map_Bump -bm 0.5 -mm 0 1 \"old wood.png\"\nmap_d -imfchan m 2.png # mask",
    );
    let uv = |it: Option<TextureRef>| model.meshes()[0].primitives[0].uv_set(it.unwrap().uv_set)[0];
    assert_eq!(uv(material.base_color_texture), Vec2::new(1.75, 1.0));
    assert_eq!(uv(material.emissive_texture), Vec2::new(2.0, 0.75));
    assert_eq!(uv(material.normal_texture), Vec2::new(0.5, 0.75));
    assert_eq!(material.emissive_texture.unwrap().wrap, [Wrap::Clamp; 2]);
    assert_eq!((material.normal_scale, material.normal_may_be_height), (0.5, true));
    assert_eq!(file(&model, material.normal_texture), folder.path("old wood.png"));
    assert_eq!(file(&model, material.alpha_texture), folder.path("2.png"));
    assert_eq!((material.alpha_mode, model.warnings().len()), (AlphaMode::Mask(0.5), 0));
}

#[test]
fn pictures_are_found_wherever_their_author_kept_them() {
    let folder = Folder::with(&["textures/wall.png", "Art/Old/Été.png", "Map #1.png"]);
    for (written, found) in [
        (r"D:\\work\\house\\textures\\wall.png", "textures/wall.png"),
        ("/home/someone/house/TEXTURES/Wall.PNG", "textures/wall.png"),
        ("wall.png", "textures/wall.png"),
        (r"\\studio.invalid\art\old\ÉTÉ.png", "Art/Old/Été.png"),
        (r"..\..\art\old\été.png", "Art/Old/Été.png"),
        ("Map #1.png", "Map #1.png"),
    ] {
        let (model, material) = folder.paint(&format!("map_Kd {written}"));
        assert_eq!(file(&model, material.base_color_texture), folder.path(found), "{written}");
    }
    let (model, material) = folder.paint(r"map_Kd \\studio.invalid\art\gone.png");
    assert_eq!(file(&model, material.base_color_texture), folder.path("gone.png"));
    assert!(matches!(model.warnings(), [only] if only.contains("gone.png is missing")));
}

#[test]
fn letter_case_and_order_make_no_difference() {
    let folder = Folder::with(&[]);
    for (obj, library) in [
        (format!("{FACE}mtllib b.mtl\n"), "newmtl paint\nKd 1 0 0"),
        (format!("mtllib b.mtl\n{FACE}").to_uppercase(), "NEWMTL Paint\n\tkD 1 0 0 # red"),
        (format!("mtllib b.mtl\n{FACE}"), "newmtl paint\nKd 1 0 0\nnewmtl PAINT\nKd 0 1 0"),
    ] {
        let (model, material) = folder.load(&obj, ("b.mtl", library));
        assert_eq!((material.base_color, model.warnings()), (RED, &[][..]), "{obj}");
    }
}

#[test]
fn a_bad_line_costs_only_itself_and_is_named() {
    let folder = Folder::with(&[]);
    for bad in
        ["map_Kd", "bump -bm 1", "Kd 0,5 0,5 0,5", "Kd 1 1", "Ns", "d -1.#IND", "Kd spectral a.rfl"]
    {
        let (model, material) = folder.paint(&format!("Kd 1 0 0\n{bad}\nPm 1\nillum many"));
        assert_eq!((material.base_color, material.metallic), (RED, 1.0), "{bad}");
        assert!(matches!(model.warnings(), [only] if only.starts_with("line 3 of")), "{bad}");
    }
}

#[test]
fn a_lost_material_is_named_and_a_renamed_library_is_found() {
    let folder = Folder::with(&[]);
    let obj = format!("mtllib b.mtl\n{FACE}");
    let (model, material) = folder.load(&obj, ("b.mtl", "newmtl other\n"));
    assert_eq!(material, Material::default());
    assert_eq!(model.warnings(), ["no library has the material paint"]);
    let (_, material) =
        folder.load(&obj.replace("b.mtl", "old.mtl"), ("a.mtl", "newmtl paint\nKd 1 0 0"));
    assert_eq!(material.base_color, RED);
}

#[test]
fn a_path_that_ends_in_a_backslash_does_not_take_the_next_line_with_it() {
    let (_, material) = Folder::with(&[]).paint("map_Ke C:\\art\\\nKd 1 \\\n0 0");
    assert_eq!(material.base_color, RED);
}

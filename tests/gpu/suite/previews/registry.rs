//! Which preview a file gets.

use kelson_gfx::TextureCache;
use kelson_gfx::decode::encode_png;
use kelson_gfx::previews::{Entry, Figure, FileType, Icon, Previews};
use kelson_gfx::textures::Loader;
use kelson_tests::on_one_topology;

use super::{open, read};

#[test]
fn built_in_types_are_known_by_name_alone() {
    on_one_topology(|rig| {
        let previews = Previews::new(&TextureCache::new(&open(rig)?)?);
        for (name, label, figure, thumbnail) in [
            ("no/such/Rock.JPG", "JPG", Figure::Landscape, true),
            ("fox.v2.glb", "GLB", Figure::Box, true),
            ("notes.txt", "TXT", Figure::Lines, false),
            ("sky.frag", "FRAG", Figure::Lines, false),
            ("Makefile", "", Figure::Lines, false),
            (".gitignore", "", Figure::Lines, false),
            ("step.wav", "WAV", Figure::Wave, false),
        ] {
            let icon = previews.icon(name);
            assert_eq!((&*icon.label, icon.figure, previews.handles(name)), (label, figure, true));
            assert_eq!(previews.thumbnail(name, 64).is_some(), thumbnail, "{name}");
        }
        for (name, label) in [("a.übermäßiglang", "ÜBERMÄS"), ("a.", ""), ("", ""), ("..", "")]
        {
            let icon = previews.icon(name);
            assert_eq!((&*icon.label, icon.figure), (label, Figure::Blank));
            assert!(!previews.handles(name));
        }
        let folder = Entry::new("shots.png", true);
        assert_eq!(previews.icon(folder).figure, Figure::Folder);
        assert!(previews.thumbnail(folder, 64).is_none());
        Ok(())
    });
}

#[test]
fn the_last_registered_wins() {
    on_one_topology(|rig| {
        let gpu = open(rig)?;
        let previews = Previews::new(&TextureCache::new(&gpu)?);
        previews.clone().register(FileType::new(["png", ".Quest"], 1, Figure::Wave));
        assert_eq!(previews.icon("a.png"), Icon::new("PNG", 1, Figure::Wave));
        assert!(
            previews.thumbnail("a.png", 8).is_none() && previews.thumbnail("a.jpg", 8).is_some()
        );

        let dot = Loader::new(|load| Ok(load.upload([1, 1], vec![1, 2, 3, 4])));
        previews.register(FileType::new(["quest"], 2, Figure::Box).thumbnails(dot));
        assert_eq!([previews.icon("a.quest").hue, previews.icon("a.png").hue], [2, 1]);
        let image = previews.thumbnail("a.quest", 8).unwrap().wait()?.image();
        assert_eq!(read(&gpu, &image)?.pixels, [[1, 2, 3, 4]]);
        Ok(())
    });
}

#[test]
fn pictures_share_the_caches_entries_and_are_found_under_any_name() {
    on_one_topology(|rig| {
        let textures = TextureCache::new(&open(rig)?)?;
        let dir = tempfile::tempdir()?;
        let previews = Previews::new(&textures);
        for name in ["a.png", "no extension", "a.bak", "a.obj"] {
            let path = dir.path().join(name);
            std::fs::write(&path, encode_png([4, 2], &[200; 32])?)?;
            assert_eq!(previews.thumbnail(&path, 2).unwrap().wait()?.size(), [2, 1], "{name}");
        }
        textures.thumbnail(dir.path().join("a.png"), 2).wait()?;
        assert_eq!(textures.stats().decodes, 4);
        Ok(())
    });
}

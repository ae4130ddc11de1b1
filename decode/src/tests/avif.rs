//! AVIF. The coded pictures are from libavif, and the containers are written here.

use gamut_isobmff::{
    CleanAperture, ImageGrid, IsoBmffImage, Item, ItemReference, Property, PropertyKind,
};

use super::files::{self, FLAG_AVIF, SIZE, flag};
use super::*;

/// The flag with more done to its container.
fn edited(edit: impl FnOnce(&mut IsoBmffImage)) -> Thumbnail {
    let mut file = gamut_isobmff::read(FLAG_AVIF).unwrap();
    edit(&mut file);
    thumbnail(&gamut_isobmff::write(&file).unwrap(), 128)
}

fn with(kinds: impl IntoIterator<Item = PropertyKind>) -> Thumbnail {
    let properties = kinds.into_iter().map(|kind| Property { essential: true, kind });
    edited(|file| file.items[0].properties.extend(properties))
}

#[test]
fn ten_bits_with_halved_chroma_and_alpha() {
    let file = include_bytes!("encoded/orange.avif");
    assert!(psnr(thumbnail(file, 64).pixels(), &[200, 100, 50, 128].repeat(64 * 64)) > 45.0);
    let texture = open(file).texture(TextureOptions::default(), |_| true).unwrap();
    assert_eq!(texture.format(), crate::vk::Format::R16G16B16A16_UNORM);
}

#[test]
fn it_is_cropped_turned_and_mirrored() {
    use PropertyKind::{Mirror, Rotation};
    assert_eq!(with([Mirror(0)]).pixels(), files::pixels(SIZE, |x, y| flag(x, 21 - y)));
    assert_eq!(with([Mirror(1)]).pixels(), files::pixels(SIZE, |x, y| flag(36 - x, y)));
    assert_eq!(with([Rotation(1)]).pixels(), files::pixels([22, 37], |x, y| flag(36 - y, x)));
    assert_eq!(with([Rotation(1), Mirror(0)]).pixels(), files::pixels([22, 37], |x, y| flag(y, x)));
    let aperture = CleanAperture {
        width_n: 9,
        width_d: 1,
        height_n: 10,
        height_d: 1,
        horiz_off_n: 1,
        horiz_off_d: 1,
        vert_off_n: (-4i32).cast_unsigned(),
        vert_off_d: 2,
    };
    let cropped = with([PropertyKind::CleanAperture(aperture)]);
    assert_eq!(cropped.pixels(), files::pixels([9, 10], |x, y| flag(x + 15, y + 4)));
}

#[test]
fn a_grid_is_put_together_from_its_tiles() {
    let got = edited(|file| {
        let tile = file.items.remove(0);
        let grid = ImageGrid { rows: 2, columns: 3, output_width: 100, output_height: 40 };
        let size = PropertyKind::ImageSpatialExtents { width: 100, height: 40 };
        file.items.push(Item {
            item_type: *b"grid",
            references: vec![ItemReference {
                reference_type: *b"dimg",
                to_item_ids: (2..8).collect(),
            }],
            properties: vec![Property { essential: false, kind: size }],
            payload: grid.to_bytes().unwrap(),
            ..tile.clone()
        });
        file.items.extend((2..8).map(|id| Item { id, hidden: true, ..tile.clone() }));
    });
    assert_eq!(got.pixels(), files::pixels([100, 40], |x, y| flag(x % 37, y % 22)));
}

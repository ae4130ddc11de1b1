//! The sprite renderer.

use kelson_gfx::Color;

use super::*;

#[test]
fn sprites_land_on_their_pixels_in_srgb_and_unorm_targets() {
    const BROWN: Pixel = [150, 90, 30, 255];
    const NONE: Pixel = [0; 4];
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let two = png([2, 1], |x, _| if x == 0 { BROWN } else { [255; 4] });
        let image = cache.thumbnail(in_memory(two), 2).wait()?.image();
        let at = |x: f32, y: f32| Sprite::new(&image, Rect::new([x, y], [2.0, 1.0]));
        let mirrored = at(0.0, 1.0).region(Rect::new([1.0, 0.0], [-1.0, 1.0]));
        let white = Rect::new([0.5, 0.0], [0.5, 1.0]);
        let tinted = at(1.0, 2.0).region(white).nearest().tint(Color::rgb(150, 90, 30));
        let expected = [[NONE, BROWN, [255; 4]], [[255; 4], BROWN, NONE], [NONE, BROWN, BROWN]];
        for format in [vk::Format::R8G8B8A8_SRGB, vk::Format::R8G8B8A8_UNORM] {
            let canvas = Canvas::with_format(cache.gpu(), format)?;
            let drawn = canvas.draw([3, 3], &[at(1.0, 0.0), mirrored, tinted])?;
            assert!(
                drawn.iter().zip(expected.as_flattened()).all(|(&a, &b)| near(a, b, 2)),
                "{drawn:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_shrunk_image_without_mips_loses_no_texel_and_a_checkerboard_is_opaque() {
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        // The middle of each pixel falls between two of the clear columns.
        let lines = png([16, 16], |x, _| [255, 255, 255, if x % 4 == 0 { 255 } else { 0 }]);
        let image = cache.thumbnail(in_memory(lines), 16).wait()?.image();
        let canvas = Canvas::new(cache.gpu())?;
        let sprite = Sprite::new(&image, Rect::new([0.0; 2], [4.0; 2]));
        assert!(canvas.draw([4, 4], &[sprite])?.iter().all(|pixel| pixel[3].abs_diff(64) <= 2));
        assert!(canvas.draw([4, 4], &[sprite.checkerboard()])?.iter().all(|pixel| pixel[3] == 255));
        Ok(())
    });
}

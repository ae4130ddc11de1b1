//! A long pass or a bundle takes shortcuts to the driver. It draws and refuses as a short pass does.

use kelson_rhi::{
    Attachment, Binding,
    Queue::{Graphics, Upload},
    SamplerDesc,
    vk::{BufferUsageFlags as BufferUsage, IndexType},
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::*;

/// Each with the number of commands that go first. The last turns long among the test's own.
const LENGTHS: [(Route, usize); 4] =
    [(Route::Direct, 0), (Route::Direct, 300), (Route::Bundle, 0), (Route::Direct, 247)];

pub(super) fn lengthen(pass: &mut Pass<'_>, commands: usize) {
    (0..commands).for_each(|_| pass.scissor([0; 2], [u32::MAX; 2]));
}

#[test]
fn sets_constants_and_draws_give_one_picture_at_any_length_and_all_are_logged() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [5, 1])?;
        let desc = PassDesc::new("long").color(Attachment::clear(&image, [0.0; 4]));
        let flat = flat(&device, &desc)?;
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let textures = [device.target("a", RGBA, [1, 1])?, device.target("b", RGBA, [1, 1])?];
        let set =
            |texture| device.create_binding_set(&show, 0, &[Binding::texture(texture, &sampler)]);
        let sets = [set(&textures[0])?, set(&textures[1])?];
        let indices = buffer_for(&device, BufferUsage::INDEX_BUFFER, 12)?;
        device.run(Upload, |cmd| cmd.write_buffer(&indices, &[0_u32, 1, 2]))?;
        let mut colors = [RED, GREEN, BLUE];
        for is_logged in [false, true] {
            device.set_logging(is_logged);
            for (route, length) in LENGTHS {
                colors.rotate_left(1);
                let [a, b, c] = colors;
                device.run(Upload, |cmd| cmd.write_image(&textures[0], &[a]))?;
                device.run(Graphics, |cmd| {
                    cmd.write_image(&textures[1], &[b])?;
                    route.render(cmd, &desc, |pass| {
                        lengthen(pass, length);
                        pass.pipeline(&show)?;
                        for (column, set) in (0..3).zip(sets.iter().cycle()) {
                            pass.scissor([column, 0], [1; 2]);
                            pass.bind(0, set)?;
                            pass.draw(0..3, 0..1)?;
                        }
                        paint(pass, &flat, [3, 4], c)?;
                        pass.scissor([4, 0], [1; 2]);
                        // This pipeline has no use for the set, nor for the second colour.
                        pass.bind(0, &sets[0])?;
                        pass.constants(&[color(a | c), color(b)])?;
                        pass.indices(&indices, IndexType::UINT32)?;
                        pass.draw_indexed(0..3, 0, 0..1)
                    })
                })?;
                let texels = device.texels(Graphics, &image)?;
                assert_eq!(texels, [a, b, a, c, a | c], "{route:?} {length}");
                let log = String::from_iter(device.take_log().iter().map(ToString::to_string));
                let draws = ["draw 3 vertices", "draw 3 indices"].map(|it| log.matches(it).count());
                assert_eq!(draws, if is_logged { [4, 1] } else { [0; 2] }, "{route:?} {length}");
            }
        }
        Ok(())
    });
}

#[test]
fn misuse_is_refused_at_any_length() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let image = device.target("image", RGBA, [1, 1])?;
        let desc = PassDesc::new("long").color(Attachment::clear(&image, [0.0; 4]));
        let flat = flat(&device, &desc)?;
        let show =
            device.create_graphics_pipeline("show", &cover("sample.frag", desc.targets())?)?;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let texture = device.target("texture", RGBA, [1, 1])?;
        let set =
            |texture| device.create_binding_set(&show, 0, &[Binding::texture(texture, &sampler)]);
        let [fine, own_target] = [set(&texture)?, set(&image)?];
        let of_a_buffer =
            device.create_binding_set(&flat, 0, &[Binding::buffer(&device.buffer("word", 1)?)])?;
        let indices = buffer_for(&device, BufferUsage::INDEX_BUFFER, 12)?;
        for (route, length) in LENGTHS {
            route.render(&mut device.encoder(Graphics)?, &desc, |pass| {
                lengthen(pass, length);
                refused(pass.draw(0..3, 0..1), "no pipeline");
                pass.pipeline(&show)?;
                refused(pass.draw(0..3, 0..1), "not given set 0");
                refused(pass.bind(0, &of_a_buffer), "binding 0");
                // A bundle meets its attachments only when it is executed.
                if matches!(route, Route::Direct) {
                    (0..2).for_each(|_| refused(pass.bind(0, &own_target), "uses the same part"));
                }
                refused(pass.draw(0..3, 0..1), "not given set 0");
                pass.bind(0, &fine)?;
                refused(pass.draw_indexed(0..3, 0, 0..1), "not given indices");
                pass.indices(&indices, IndexType::UINT32)?;
                refused(pass.draw_indexed(1..4, 0, 0..1), "but 3 are bound");
                refused(pass.draw_mesh_tasks([1; 3]), "mesh");

                pass.pipeline(&flat)?;
                refused(pass.constants(&1.0_f32), "takes 16 bytes");
                refused(pass.draw(0..3, 0..1), "not given constants");
                pass.constants(&color(RED))?;
                pass.pipeline(&show)?;
                refused(pass.draw(0..3, 0..1), "not given set 0");
                pass.bind(0, &fine)?;

                // SAFETY: it records nothing.
                unsafe { pass.raw(|_, _| ()) };
                refused(pass.bind(0, &fine), "no pipeline");
                refused(pass.constants(&color(RED)), "no pipeline");
                refused(pass.draw(0..3, 0..1), "no pipeline");
                Ok(())
            })?;
        }
        Ok(())
    });
}

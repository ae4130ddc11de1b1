//! What shaders draw.

use std::time::Duration;

use kelson_gfx::Color;
use kelson_gfx::debug::{Depth, Drawer, ShaderDrawer};
use kelson_gfx::glam::{Affine3A, Vec3, vec2, vec3};
use kelson_rhi::{
    Binding, ComputeDesc, Device, Encoder, GraphicsDesc, Pipeline, Queue, Shader, Targets,
};
use kelson_shaders::include_spirv;
use kelson_tests::{Outcome, on_each_topology, on_one_topology};

use super::{Canvas, Pixels};

pub(super) const GLSL: &[u32] = include_spirv!("../../shaders/debug/shapes.comp.spv");
const SLANG: &[u32] = include_spirv!("../../compilers/spirv/debug-shapes-slang.spv");
/// The room that those take: eight shapes and four numbers.
const ROOM: u32 = 8 + 4 * 6;

fn shader(spirv: &[u32]) -> Outcome<Shader> {
    // SAFETY: a compiler made it, and validation checks each use.
    Ok(unsafe { Shader::new("test", spirv) }?)
}

pub(super) fn kernel(device: &Device, spirv: &[u32]) -> Outcome<Pipeline> {
    Ok(device.create_compute_pipeline("test", &ComputeDesc::new(&shader(spirv)?))?)
}

pub(super) fn dispatch(
    device: &Device,
    queue: Queue,
    kernel: &Pipeline,
    shapes: &ShaderDrawer,
    times: u32,
) -> Outcome<Encoder> {
    let mut encoder = device.encoder(queue)?;
    encoder.compute(kernel).push(0, &[shapes.binding()]).dispatch([times, 1, 1])?;
    Ok(encoder)
}

/// What `shaders/debug/shapes.glsl` draws.
fn same_shapes(debug: &Drawer) {
    debug.line(vec3(-2.5, 1.8, -2.0), vec3(-1.0, 1.2, -2.0)).color(Color::RED);
    debug.point(vec3(0.0, 1.5, -2.0));
    debug.text(vec3(1.5, 1.5, -2.0), "1.5 -20");
    let debug = debug.with_width(3.0).with_depth(Depth::Dimmed);
    debug.sphere(vec3(-1.5, 0.0, -2.0), 0.5);
    debug.arrow(vec3(-0.5, -0.5, -2.0), vec3(0.5, 0.5, -2.0)).color(Color::RED);
    let debug = debug.with_depth(Depth::Tested);
    debug.aabb(vec3(1.0, -0.5, -2.5), vec3(2.0, 0.25, -2.0));
    let sheared =
        Affine3A::from_cols_array(&[0.2, 0.1, 0.0, 0.0, 0.2, 0.0, 0.0, 0.0, 0.1, 0.0, -1.1, -2.0]);
    debug.transformed(sheared, |debug| drop(debug.aabb(Vec3::NEG_ONE, Vec3::ONE)));
    debug.screen().line(vec2(100.0, 110.0), vec2(150.0, 100.0));
    debug.screen().point(vec2(80.0, 112.0)).color(Color::RED);
    debug.screen().text(vec2(4.0, 100.0), "-7 42").color(Color::RED);
}

#[test]
fn glsl_and_slang_draw_what_the_cpu_does_from_any_queue_and_once() {
    on_each_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let device = canvas.device.clone();
        // Behind this wall, the depth modes differ.
        canvas.wall = Some(0.1);
        let expected = canvas.frame(same_shapes)?;
        assert!(expected.area() > 300.0);
        let shapes = canvas.debug.for_shaders(&device, ROOM)?;
        for (spirv, queue) in [(GLSL, Queue::Compute), (SLANG, Queue::Graphics)] {
            dispatch(&device, queue, &kernel(&device, spirv)?, &shapes, 1)?.submit()?;
            canvas.frame(|_| {})?.assert_like(&expected, 0.02);
            assert_eq!(canvas.frame(|_| {})?.area(), 0.0);
        }

        canvas.wall = None;
        let expected = canvas.frame(same_shapes)?;
        for (spirv, queue) in [(SLANG, Queue::Compute), (GLSL, Queue::Graphics)] {
            let mut encoder = dispatch(&device, queue, &kernel(&device, spirv)?, &shapes, 1)?;
            canvas.renderer.prepare_in(&mut encoder, Duration::ZERO)?;
            let drawn = canvas.pass(|pass| canvas.renderer.draw(pass, canvas.view))?;
            encoder.submit()?;
            Pixels::of(drawn)?.assert_like(&expected, 0.02);
        }
        assert_eq!(shapes.dropped(), 0);
        Ok(())
    });
}

#[test]
fn numbers_are_spelled_to_six_digits() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let device = canvas.device.clone();
        let shapes = canvas.debug.for_shaders(&device, 64)?;
        let kernel = kernel(&device, include_spirv!("../../shaders/debug/numbers.comp.spv"))?;
        let floats = [
            (0.0, "0"),
            (1.0, "1"),
            (-0.1, "-0.1"),
            (1000.0, "1000"),
            (std::f32::consts::PI, "3.14159"),
            (999_999.0, "999999"),
            (999_999.9, "1e6"),
            (0.999_999_9, "1"),
            (-0.000_123_456, "-0.000123456"),
            (2.5e-5, "2.5e-5"),
            (f32::MAX, "3.40282e38"),
            (-f32::MIN_POSITIVE, "-1.17549e-38"),
            (f32::NAN, "NaN"),
            (f32::NEG_INFINITY, "-inf"),
        ];
        let mut cases = floats.map(|(value, text): (f32, _)| ([value.to_bits(), 0], text)).to_vec();
        cases.extend([([1 << 31, 1], "-2147483648"), ([0, 1], "0"), ([u32::MAX, 2], "4294967295")]);
        for cases in cases.chunks(6) {
            let numbers: Vec<_> = cases.iter().map(|(number, _)| *number).collect();
            let mut encoder = device.encoder(Queue::Compute)?;
            let bindings = [shapes.binding(), Binding::buffer(&numbers)];
            encoder.compute(&kernel).push(0, &bindings).dispatch([numbers.len() as u32, 1, 1])?;
            encoder.submit()?;
            let printed = canvas.frame(|_| {})?;
            let expected = canvas.frame(|debug| {
                for (row, (_, text)) in cases.iter().enumerate() {
                    debug.screen().text(vec2(4.0, 20.0 * row as f32), text);
                }
            })?;
            printed.assert_like(&expected, 0.02);
        }
        Ok(())
    });
}

#[test]
fn a_full_buffer_drops_the_rest_and_counts_them() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let device = canvas.device.clone();
        let kernel = kernel(&device, GLSL)?;
        let shapes = canvas.debug.for_shaders(&device, 2)?;
        let first_two = canvas.frame(|debug| {
            debug.line(vec3(-2.5, 1.8, -2.0), vec3(-1.0, 1.2, -2.0)).color(Color::RED);
            debug.point(vec3(0.0, 1.5, -2.0));
        })?;
        for frame in 1..=2 {
            dispatch(&device, Queue::Compute, &kernel, &shapes, 1)?.submit()?;
            canvas.frame(|_| {})?.assert_like(&first_two, 0.02);
            assert_eq!(shapes.dropped(), frame * 8);
        }
        dispatch(&device, Queue::Compute, &kernel, &shapes, 5000)?.submit()?;
        assert!(canvas.frame(|_| {})?.area() > 0.0);
        assert_eq!(shapes.dropped(), 16 + 5000 * 10 - 2);
        Ok(())
    });
}

#[test]
fn the_stages_of_the_overlays_own_pass_draw_into_the_next_frame_on_their_channel() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let shapes = canvas.debug.channel("gpu").for_shaders(&canvas.device, 16)?;
        let vertex = shader(include_spirv!("../../shaders/debug/corner.vert.spv"))?;
        let fragment = shader(include_spirv!("../../shaders/debug/corner.frag.spv"))?;
        let desc = GraphicsDesc::new(&vertex, &fragment, Targets::new(&[canvas.image.format()]));
        let pipeline = canvas.device.create_graphics_pipeline("corner", &desc)?;
        let set = canvas.device.create_binding_set(&pipeline, 0, &[shapes.binding()])?;
        let mut dots = Vec::new();
        for on in [true, true, false] {
            canvas.debug.set_channel("gpu", on);
            canvas.renderer.prepare(Duration::ZERO)?;
            let pixels = Pixels::of(canvas.pass(|pass| {
                pass.pipeline(&pipeline)?;
                pass.bind(0, &set)?;
                pass.draw(0..3, 0..1)?;
                canvas.renderer.draw(pass, canvas.view)
            })?)?;
            dots.push([pixels.alpha(20, 20), pixels.alpha(40, 40)]);
        }
        assert_eq!(dots, [[0.0; 2], [1.0; 2], [0.0; 2]]);
        Ok(())
    });
}

#[test]
fn the_calls_are_left_out_by_a_macro_or_a_constant() {
    on_one_topology(|rig| {
        let mut canvas = Canvas::new(rig)?;
        let device = canvas.device.clone();
        let nothing = kernel(&device, include_spirv!("../../shaders/debug/nothing.comp.spv"))?;
        // It would be refused if it still needed its binding.
        device.encoder(Queue::Compute)?.compute(&nothing).dispatch([1; 3])?;

        let shapes = canvas.debug.for_shaders(&device, ROOM)?;
        for spirv in [GLSL, SLANG] {
            let desc = ComputeDesc::new(&shader(spirv)?).constant(ShaderDrawer::CONSTANT, false);
            let kernel = device.create_compute_pipeline("test", &desc)?;
            dispatch(&device, Queue::Compute, &kernel, &shapes, 9)?.submit()?;
            assert_eq!(canvas.frame(|_| {})?.area(), 0.0);
        }
        assert_eq!(shapes.dropped(), 0);
        Ok(())
    });
}

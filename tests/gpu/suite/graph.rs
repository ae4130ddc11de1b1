//! Pictures of graphs.

#[path = "../../../gfx/graph/src/fixtures.rs"]
mod fixtures;

use kelson_gfx::glam::{Vec2, Vec3};
use kelson_gfx::graph::{Diagram, Graph, GraphPanel, GraphRenderer, GraphStats, GraphView, Layout};
use kelson_gfx::rhi::{Attachment, Encoder, Image, ImageDesc, PassDesc, Queue, Targets, vk};
use kelson_gfx::scene::{Scene, Transform, WorldTransform};
use kelson_gfx::{Color, Gpu, Orbit, Rect, TextureCache};
use kelson_tests::{Outcome, on_each_topology, on_one_topology};

use self::fixtures::{SIZE, center, graph, mesh, view};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;

/// The colour at each pixel.
type Pixels = Box<dyn Fn(Vec2) -> Color>;

fn picture<T>(
    gpu: &Gpu,
    draw: impl FnOnce(&mut Encoder, &Image) -> kelson_gfx::rhi::Result<T>,
) -> Outcome<(Pixels, T)> {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    let desc = ImageDesc::d2(FORMAT, SIZE.as_uvec2().into()).usage(usage);
    let target = gpu.device().create_image("target", &desc)?;
    let mut encoder = gpu.device().encoder(Queue::Graphics)?;
    let drawn = draw(&mut encoder, &target)?;
    let pixels = encoder.read_image(&target)?;
    encoder.submit()?;
    let pixels: Vec<Color> = pixels.wait()?;
    Ok((Box::new(move |at| pixels[at.y as usize * SIZE.x as usize + at.x as usize]), drawn))
}

fn draw(gpu: &Gpu, view: &GraphView) -> Outcome<(Pixels, GraphStats)> {
    draw_in(gpu, view, Rect::new(Vec2::ZERO, SIZE))
}

fn draw_in(gpu: &Gpu, view: &GraphView, viewport: Rect) -> Outcome<(Pixels, GraphStats)> {
    let renderer = GraphRenderer::new(gpu)?;
    renderer.warm_up(Targets::new(&[FORMAT])).wait()?;
    picture(gpu, |encoder, target| {
        let desc = PassDesc::new("graph").color(Attachment::clear(target, [0.0, 0.0, 0.0, 1.0]));
        encoder.render(&desc, |pass| renderer.draw_in(pass, view, viewport))
    })
}

/// Inside a node, and clear of its label.
fn fill(view: &GraphView, node: usize) -> Vec2 {
    view.project(view.diagram().rects()[node].min + Vec2::new(4.0, 11.0))
}

#[test]
fn nodes_labels_edges_and_highlights_reach_the_pixels() {
    on_each_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let mut chain = graph(3, [(0, 1), (1, 2)]);
        chain.add_edge(1, 2, "x");
        let mut view = view(chain);
        (view.style.edge, view.style.path) = (Color::BLUE, Color::RED);
        view.set_path([0, 1, 99]);
        let [first, second] = [0, 1].map(|n| center(&view, n).midpoint(center(&view, n + 1)));
        let (at, stats) = draw(&gpu, &view)?;
        assert_eq!((stats.nodes, stats.edges, stats.labels), (3, 3, 4));
        assert_eq!([fill(&view, 2), first].map(&at), [Color::GREEN, Color::RED]);
        assert!(at(second).b > 100 && at(second).r == 0 && at(Vec2::ONE) == Color::BLACK);
        assert!((-20..20).any(|x| at(center(&view, 2) + Vec2::X * x as f32).g < 128), "no label");

        view.selected = Some(2);
        let rim = center(&view, 2).with_y(view.project(view.diagram().rects()[2].min).y - 1.0);
        assert!(at(rim).r == 0 && draw(&gpu, &view)?.0(rim).r > 200);
        Ok(())
    });
}

#[test]
fn ten_thousand_nodes_are_culled_and_labelled_only_from_near() {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let mut view = view(mesh(100));
        let far = draw(&gpu, &view)?.1;
        assert_eq!((far.nodes, far.edges, far.labels), (10_000, 19_800, 0));
        view.look_at(view.diagram().rects()[5050].center(), SIZE / 2.0, 1.0);
        let (at, near) = draw(&gpu, &view)?;
        assert!(near.nodes < 40 && near.edges < 120 && near.labels >= near.nodes, "{near:?}");
        assert_eq!(at(fill(&view, 5050)), Color::GREEN);
        view.pan(Vec2::splat(1e6));
        assert_eq!(draw(&gpu, &view)?.1, GraphStats::default());
        Ok(())
    });
}

#[test]
fn a_panel_follows_its_entity_beside_one_that_failed() {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let mut scene = Scene::new(&TextureCache::new(&gpu)?)?;
        let panel = GraphPanel::new(graph(1, []).lay_out(gpu.scheduler(), Layout::Layered));
        let place = Transform { translation: Vec3::X * 1.5, ..Transform::IDENTITY };
        let broken = graph(0, [(0, 1)]).lay_out(gpu.scheduler(), Layout::Layered);
        scene.world.spawn((Transform::IDENTITY, GraphPanel::new(broken)));
        let entity = scene.world.spawn((place, panel.clone()));
        let camera = Orbit::new(Vec3::ZERO, 5.0).with_angles(0.0, 0.0).camera(2.0);
        let shoot = |scene: &mut Scene| -> Outcome<[Color; 2]> {
            scene.finish_loading(FORMAT)?;
            let (at, ()) = picture(&gpu, |encoder, target| scene.render(encoder, target, &camera))?;
            Ok([0.6, 0.4].map(|x| at(camera.project(Vec3::X * x, SIZE).unwrap())))
        };
        assert_eq!(shoot(&mut scene)?.map(|color| color == Color::GREEN), [true, false]);
        let view = panel.view(&WorldTransform(place.matrix()), &camera, SIZE).unwrap();
        assert_eq!(view.pick(camera.project(place.translation, SIZE).unwrap()), Some(0));
        scene.despawn(entity);
        assert!(!shoot(&mut scene)?.contains(&Color::GREEN));
        Ok(())
    });
}

#[test]
fn a_viewport_moves_and_clips_shapes_and_labels() {
    on_one_topology(|rig| {
        let gpu = Gpu::builder().device(rig.builder()).workers(1).build()?;
        let mut view = view(mesh(8));
        view.look_at(view.diagram().rects()[27].center(), [50.0, 30.0], 2.0);
        let viewport = Rect::new([130.0, 70.0], [70.0, 60.0]);
        let whole = draw(&gpu, &view)?.0;
        let part = draw_in(&gpu, &view, viewport)?.0;
        for pixel in (0..320 * 160).map(|at| Vec2::new((at % 320) as f32, (at / 320) as f32)) {
            let inside = pixel.cmpge(viewport.min).all() && pixel.cmplt(viewport.max()).all();
            let expected = if inside { whole(pixel - viewport.min) } else { Color::BLACK };
            assert!(part(pixel).g.abs_diff(expected.g) < 16, "at {pixel}");
        }
        assert_eq!(
            part(viewport.min + fill(&view, 27).with_x(30.0) - Vec2::Y * 18.0),
            Color::GREEN
        );
        assert_eq!(draw_in(&gpu, &view, Rect::default())?.1, GraphStats::default());
        Ok(())
    });
}

const _: () = {
    use kelson_gfx::{sprites, text};
    const fn shared<T: Send + Sync>() {}
    shared::<(Graph, Diagram, GraphView, GraphRenderer, GraphPanel)>();
    shared::<(sprites::SpriteRenderer, text::TextRenderer, text::TextBatch)>();
};

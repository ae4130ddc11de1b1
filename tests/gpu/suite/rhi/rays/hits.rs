//! What rays hit, against the CPU.

use fastrand::Rng;
use kelson_rhi::{
    Attachment, BlasSet, GraphicsDesc, PassDesc,
    Queue::{Compute, Graphics, Upload},
};
use kelson_tests::{on_each_topology, on_one_topology, strict::Queues};

use super::{
    reference::{Placed, Shape, check, placement, point, rays},
    *,
};

const RAYS: usize = 500;
const SPHERES: u32 = 3;

/// Three bottom levels, which together use every kind of input, and instances of them.
struct Scene {
    rng: Rng,
    shapes: Vec<Shape>,
    placed: Vec<Placed>,
    blases: Vec<Blas>,
    /// The vertices of the first, each a position and a word of something else.
    vertices: Buffer,
    indices: Vec<u16>,
    instances: Instances,
    tlas: Tlas,
}

fn soup(rng: &mut Rng, count: usize) -> Vec<[Vec3; 3]> {
    let mut triangle = || {
        let center = point(rng, 2.0);
        [(); 3].map(|()| center + point(rng, 1.2))
    };
    (0..count).map(|_| triangle()).collect()
}

fn indexed<'a>(vertices: &'a Buffer, indices: &'a [u16]) -> [Geometry<'a>; 1] {
    // SAFETY: the indices are host data.
    [unsafe { Geometry::triangles(vertices, 16).indices(indices, vk::IndexType::UINT16) }]
}

/// Uploads triangles with their corners in reverse order, which the indices undo.
fn upload(caster: &Caster, vertices: &Buffer, triangles: &[[Vec3; 3]]) -> Result<()> {
    let padded =
        Vec::from_iter(triangles.as_flattened().iter().rev().map(|it| it.extend(f32::NAN)));
    caster.device.run(Upload, |cmd| cmd.write_buffer(vertices, &padded))
}

impl Scene {
    /// The data goes through the upload queue, the bottom levels are built on the compute queue and
    /// the top level on the graphics queue.
    fn new(caster: &Caster) -> Result<Self> {
        let device = &caster.device;
        let mut rng = Rng::with_seed(7);
        let [first, second, cutout] = [40, 20, 30].map(|count| soup(&mut rng, count));
        let vertices = caster.input("vertices", 16 * 3 * 40)?;
        upload(caster, &vertices, &first)?;
        let indices = Vec::from_iter((0..3 * 40).rev());
        let wide_indices = caster.input("indices", 4 * 3 * 30)?;
        device
            .run(Upload, |cmd| cmd.write_buffer(&wide_indices, &Vec::from_iter(0..3 * 30_u32)))?;
        let shift = Mat4::from_translation(Vec3::Y) * Mat4::from_rotation_x(1.0);
        let boxes = Vec::from_iter(
            (0..SPHERES).map(|n| [-1.0, 1.0].map(|side| Vec3::X * 3.0 * n as f32 + side)),
        );

        let moving = indexed(&vertices, &indices);
        let two = [
            Geometry::triangles(&second, 12).transform(shift.to_cols_array()),
            // SAFETY: they count the vertices.
            unsafe {
                Geometry::triangles(&cutout, 12)
                    .non_opaque()
                    .indices(&wide_indices, vk::IndexType::UINT32)
            },
        ];
        // SAFETY: each has its least corner first.
        let spheres = [unsafe { Geometry::boxes(&boxes) }];
        let descs = [
            BlasDesc::new("moving", &moving).refittable(),
            BlasDesc::new("two geometries", &two).compactable(),
            BlasDesc::new("spheres", &spheres).fast_build().compactable(),
        ];
        let blases = device.run(Compute, |cmd| cmd.build_blases(&descs))?;

        let shifted =
            second.iter().map(|corners| corners.map(|it| shift.transform_point3(it))).collect();
        let shapes = vec![
            Shape::Triangles(vec![(first, true)]),
            Shape::Triangles(vec![(shifted, true), (cutout, false)]),
            Shape::Spheres(SPHERES),
        ];
        let mut place = |n: usize| Placed {
            shape: n % 3,
            transform: placement(&mut rng),
            custom_index: rng.u32(..1 << 24),
            mask: rng.u8(1..4),
            hit_group: if n % 3 == 2 { 2 } else { rng.u32(..2) },
        };
        let placed = (0..12).map(&mut place).collect();
        let tlas = device.create_tlas("scene", &TlasDesc::new(16).refittable())?;
        let instances = Instances::new();
        let mut scene = Self { rng, shapes, placed, blases, vertices, indices, instances, tlas };
        scene.list()?;
        device.run(Graphics, |cmd| cmd.build_tlas(&scene.tlas, &scene.instances))?;
        Ok(scene)
    }

    fn list(&mut self) -> Result<()> {
        self.instances.clear();
        for it in &self.placed {
            let instance =
                Instance::new(&self.blases[it.shape]).transform(it.transform.to_cols_array());
            self.instances.push(
                instance.custom_index(it.custom_index).mask(it.mask).hit_group(it.hit_group),
            )?;
        }
        Ok(())
    }

    /// Gives the first bottom level other triangles, in its buffer and in the model.
    fn deform(&mut self, caster: &Caster) -> Result<()> {
        let triangles = soup(&mut self.rng, 40);
        upload(caster, &self.vertices, &triangles)?;
        self.shapes[0] = Shape::Triangles(vec![(triangles, true)]);
        Ok(())
    }

    #[track_caller]
    fn check_on(&mut self, caster: &Caster, queue: Queue) -> Result<()> {
        let rays = rays(&mut self.rng, RAYS);
        for by_query in [false, true].into_iter().filter(|it| !it || caster.query.is_some()) {
            let hits =
                caster.device.run(queue, |cmd| caster.cast(cmd, &self.tlas, &rays, by_query))?;
            check(&self.shapes, &self.placed, &rays, &hits.wait()?, !by_query);
        }
        Ok(())
    }
}

#[test]
fn rays_hit_what_the_cpu_finds_after_builds_refits_and_compaction() {
    on_each_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let mut scene = Scene::new(caster)?;
            scene.check_on(caster, Compute)?;

            scene.deform(caster)?;
            for (index, placed) in scene.placed.iter_mut().enumerate().step_by(2) {
                placed.transform = placement(&mut scene.rng);
                scene.instances.set_transform(index, placed.transform.to_cols_array())?;
            }
            let moved = indexed(&scene.vertices, &scene.indices);
            let updates = [(&scene.blases[0], &moved[..])];
            // SAFETY: the indices are the same, and no position is NaN.
            let refit = |cmd: &mut Encoder| unsafe { cmd.refit_blases(&updates) };
            device.run(Graphics, refit)?;
            device.run(Compute, |cmd| cmd.refit_tlas(&scene.tlas, &scene.instances))?;
            scene.check_on(caster, Graphics)?;

            scene.deform(caster)?;
            let mut cmd = device.encoder(Compute)?;
            cmd.rebuild_blases(&[(&scene.blases[0], &indexed(&scene.vertices, &scene.indices))])?;
            for blas in &mut scene.blases[1..] {
                let copy = cmd.compact_blas(blas)?.expect("its build has finished");
                assert!(copy.is_compacted() && copy.memory_size() <= blas.memory_size());
                println!(
                    "{blas:?}: {} bytes, compacted {}",
                    blas.memory_size(),
                    copy.memory_size()
                );
                *blas = copy;
            }
            scene.list()?;
            scene.placed.swap_remove(3);
            scene.instances.swap_remove(3)?;
            cmd.build_tlas(&scene.tlas, &scene.instances)?;
            cmd.submit()?;
            Ok(scene.check_on(caster, Graphics)?)
        })
    });
}

#[test]
fn sets_indirect_traces_and_queries_in_draws_hit_the_same() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let mut scene = Scene::new(caster)?;
            let rays = rays(&mut scene.rng, RAYS);
            let count = RAYS as u32;
            let listed = device.buffer("rays", 8 * RAYS as u64)?;
            device.run(Upload, |cmd| cmd.write_buffer(&listed, &rays))?;
            let hits = caster.room_for(&rays)?;
            let bindings =
                [Binding::tlas(&scene.tlas), Binding::buffer(&listed), Binding::buffer(&hits)];
            let set = device.create_binding_set(&caster.pipeline, 0, &bindings)?;
            let run = |has_data, record: &dyn Fn(&mut Encoder) -> Result<()>| -> Result<()> {
                let found = device.run(Graphics, |cmd| {
                    cmd.fill_buffer(&hits, 0)?;
                    record(cmd)?;
                    cmd.read_buffer(&hits)
                })?;
                check(&scene.shapes, &scene.placed, &rays, &found.wait()?, has_data);
                Ok(())
            };

            let usage =
                vk::BufferUsageFlags::INDIRECT_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
            let size = device.create_buffer("size", &BufferDesc::new(16, usage))?;
            device.run(Upload, |cmd| cmd.write_buffer(&size, &[0, count, 1, 1]))?;
            // SAFETY: the size is small.
            run(true, &|cmd| unsafe {
                cmd.trace(&caster.pipeline).bind(0, &set).rays_indirect(size.slice(4..))
            })?;

            let Some(query) = &caster.query else {
                kelson_tests::skip("the ray queries need what this device lacks");
                refused(
                    device.create_compute_pipeline(
                        "query",
                        &ComputeDesc::new(&ray_shader("query.comp")?),
                    ),
                    "ray_query",
                );
                return Ok(());
            };
            let plain = device.create_compute_pipeline(
                query.name(),
                &ComputeDesc::new(&ray_shader("query.comp")?),
            )?;
            run(false, &|cmd| cmd.dispatch(&plain, &[&set], [count, 1, 1]))?;
            let target = device.target("target", RGBA, [count, 1])?;
            let desc = PassDesc::new("queries").color(Attachment::overwrite(&target));
            let in_vertex = GraphicsDesc::new(
                &ray_shader("query.vert")?,
                &shader("flat.frag")?,
                desc.targets(),
            );
            let in_vertex = device.create_graphics_pipeline("in vertex", &in_vertex)?;
            run(false, &|cmd| {
                cmd.render(&desc, |pass| {
                    pass.pipeline(&in_vertex)?;
                    pass.push(0, &bindings)?;
                    pass.constants(&[0.0_f32; 8])?;
                    pass.draw(0..count - 2, 0..1)?;
                    pass.draw(count - 3..count, 0..1)
                })
            })?;
            let in_fragment = GraphicsDesc::new(
                &shader("cover.vert")?,
                &ray_shader("query.frag")?,
                desc.targets(),
            );
            let in_fragment = device.create_graphics_pipeline("in fragment", &in_fragment)?;
            Ok(run(false, &|cmd| {
                let bundle = device.bundle_for(&desc, |pass| {
                    pass.pipeline(&in_fragment)?;
                    pass.bind(0, &set)?;
                    pass.draw(0..3, 0..1)
                })?;
                cmd.render_bundles(&desc, [bundle])
            })?)
        })
    });
}

#[test]
fn a_shader_writes_the_instances_and_some_are_left_out() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let write = device.create_compute_pipeline(
                "write",
                &ComputeDesc::new(&ray_shader("instances.comp")?),
            )?;
            let floors =
                [caster.floor_on(Compute, "near", 1)?, caster.floor_on(Graphics, "far", 2)?];
            let mut children = BlasSet::new();
            floors.iter().try_for_each(|blas| children.insert(blas))?;
            let addresses: [u32; 4] = bytemuck::cast(floors.each_ref().map(Blas::address));
            drop(floors);
            let instances = caster.input("instances", 5 * 64)?;
            let tlas = device.create_tlas("scene", &TlasDesc::new(5).refittable())?;
            // Lavapipe 26.2 encodes only as many leaves as are active, and so loses the last ones.
            let left_out = if device.adapter().name.contains("llvmpipe") { 4 } else { 2 };
            for (queue, depth, refits) in [(Compute, 10.0_f32, false), (Graphics, 20.0, true)] {
                let [a, b, c, d] = addresses;
                device.run(Graphics, |cmd| {
                    let compute = cmd.compute(&write).push(0, &[Binding::buffer(&instances)]);
                    compute.constants(&[a, b, c, d, depth.to_bits(), left_out]).dispatch([5, 1, 1])
                })?;
                let build =
                    if refits { Encoder::refit_tlas_from } else { Encoder::build_tlas_from };
                // SAFETY: the shader names only these two, and always leaves the same ones out.
                device.run(queue, |cmd| unsafe { build(cmd, &tlas, &instances, &children) })?;
                let [near, far] = [1, 2].map(|own| own + depth as i32);
                let mut expected = [near, far, near, far, near];
                expected[left_out as usize] = -1;
                assert_eq!(caster.depths_on(Graphics, &tlas, 5)?, expected);
            }
            let floor = caster.floor_on(Compute, "listed", 3)?;
            let mut listed = row([&floor; 3])?;
            listed.set(0, Instance::new(&floor).mask(0))?;
            device.run(Compute, |cmd| cmd.build_tlas(&tlas, &listed))?;
            assert_eq!(caster.depths_on(Graphics, &tlas, 3)?, [-1, 3, 3]);
            listed.set_transform(2, [0.0; 16])?;
            device.run(Compute, |cmd| cmd.build_tlas(&tlas, &listed))?;
            assert_eq!(caster.depths_on(Graphics, &tlas, 3)?, [-1, 3, -1], "a scale of 0 hides it");
            device.run(Compute, |cmd| cmd.build_tlas(&tlas, &Instances::new()))?;
            assert_eq!(caster.depths_on(Graphics, &tlas, 2)?, [-1, -1]);
            Ok(())
        })
    });
}

#[test]
fn compaction_never_waits_and_its_copy_can_be_refitted() {
    on_one_topology(|rig| {
        Caster::test(rig, |caster| {
            let device = &caster.device;
            let corners = floor(3);
            let geometry = [Geometry::triangles(&corners, 12)];
            let desc = BlasDesc::new("floor", &geometry).compactable().refittable();
            let gate = rig.layer().close_gate(Queues::All);
            let mut build = device.encoder(Compute)?;
            let built = build.build_blases(&[BlasDesc::new("plain", &geometry), desc, desc])?;
            let mut cmd = device.encoder(Graphics)?;
            assert_eq!(cmd.compact_blas(&built[2])?, None, "it is not submitted");
            let fence = build.submit()?;
            assert_eq!(cmd.compact_blas(&built[2])?, None, "it is pending");
            drop(gate);
            fence.wait()?;
            let copy = cmd.compact_blas(&built[2])?.expect("its build has finished");
            refused(move_floor(&mut cmd, &built[2], 4), "must stay as it is");
            refused(cmd.compact_blas(&built[0]), "cannot be compacted");
            refused(cmd.compact_blas(&copy), "cannot be compacted");
            refused(cmd.rebuild_blases(&[(&copy, &geometry)]), "no room for a rebuild");
            move_floor(&mut cmd, &copy, 5)?;
            cmd.submit()?;
            let tlas = caster.row_on(Compute, [&built[2], &copy])?;
            assert_eq!(caster.depths_on(Graphics, &tlas, 2)?, [3, 5]);
            Ok(())
        })
    });
}

//! Mesh and task shaders.

use kelson_rhi::{
    Attachment, Binding, Query,
    Queue::{Compute, Download, Graphics, Upload},
    vk::{
        BufferUsageFlags as BufferUsage, QueryPipelineStatisticFlags as Statistics,
        ShaderStageFlags as Stages,
    },
};
use kelson_tests::{on_each_topology, on_one_topology};

use super::{super::compilers::compiled, *};

const COLORS: [u32; 4] = [RED, GREEN, BLUE, RED | BLUE];

fn mesh_desc(mesh: &Shader) -> Result<GraphicsDesc> {
    Ok(GraphicsDesc::mesh(mesh, &own_shader("cell.frag")?, Targets::new(&[RGBA])))
}

fn cells() -> Result<GraphicsDesc> {
    mesh_desc(&own_shader("cells.mesh")?)
}

fn picked() -> Result<GraphicsDesc> {
    Ok(mesh_desc(&own_shader("picked.mesh")?)?.task(&own_shader("pick.task")?))
}

pub(super) fn lacks_meshes(device: &Device) -> bool {
    lacks(device, "mesh_shader", || in_empty_pass(device, |pass| pass.draw_mesh_tasks([1; 3])))
        && lacks(device, "mesh_shader", || device.create_graphics_pipeline("cells", &cells()?))
}

pub(super) fn lacks_tasks(device: &Device) -> bool {
    lacks(device, "task_shader", || device.create_graphics_pipeline("picked", &picked()?))
}

#[derive(Clone, Copy, Debug)]
enum Draw {
    Direct,
    Indirect,
    Counted,
}

impl Draw {
    /// `arguments` has two commands and then a count. A direct draw is as the first of them.
    fn record(self, pass: &mut Pass<'_>, groups: u32, arguments: &Buffer) -> Result<()> {
        match self {
            Self::Direct => pass.draw_mesh_tasks([groups, 1, 1]),
            // SAFETY: the tests write counts that every device takes.
            Self::Indirect => unsafe { pass.draw_mesh_tasks_indirect(arguments, 2) },
            // SAFETY: as above.
            Self::Counted => unsafe {
                pass.draw_mesh_tasks_indirect_count(arguments, arguments.slice(24..), 2)
            },
        }
    }
}

/// Each way to draw, with the count in its buffer and the rows that it then fills.
const DRAWS: [(Draw, u32, usize); 4] =
    [(Draw::Direct, 0, 1), (Draw::Indirect, 0, 2), (Draw::Counted, 1, 1), (Draw::Counted, 9, 2)];

#[test]
fn each_way_to_draw_sees_what_any_queue_wrote_before() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if lacks_meshes(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [4, 2])?;
        let desc = PassDesc::new("cells").color(Attachment::clear(&image, [0.0; 4]));
        let pipeline = device.create_graphics_pipeline("cells", &cells()?)?;
        assert_eq!(pipeline.stages(), Stages::MESH_EXT | Stages::FRAGMENT);
        let palette = device.buffer("colors", 4)?;
        let arguments = buffer_for(&device, BufferUsage::INDIRECT_BUFFER, 28)?;
        let mut colors = COLORS;
        for (route, queues) in ROUTES.into_iter().zip([[Graphics; 2], [Upload, Compute]]) {
            for (draw, count, rows) in DRAWS {
                colors.rotate_left(1);
                device.run(queues[0], |cmd| cmd.write_buffer(&palette, &colors))?;
                device.run(queues[1], |cmd| {
                    cmd.write_buffer(&arguments, &[3, 1, 1, 2, 1, 1, count])
                })?;
                device.run(Graphics, |cmd| {
                    route.render(cmd, &desc, |pass| {
                        pass.pipeline(&pipeline)?;
                        pass.push(0, &[Binding::buffer(&palette)])?;
                        draw.record(pass, 3, &arguments)
                    })
                })?;
                let [a, b, c, _] = colors;
                let mut expected = [a, b, c, 0, a, b, 0, 0];
                expected[4 * rows..].fill(0);
                assert_eq!(device.texels(Graphics, &image)?, expected, "{draw:?} {route:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_task_shader_reads_launches_and_writes_across_queues() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if lacks_tasks(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [4, 2])?;
        let desc = PassDesc::new("picked").color(Attachment::clear(&image, [0.0; 4]));
        let pipeline = device.create_graphics_pipeline("picked", &picked()?)?;
        let palette = device.buffer("colors", 4)?;
        let wanted = device.buffer("wanted", 1)?;
        let launched = device.buffer("launched", 1)?;
        let arguments = buffer_for(&device, BufferUsage::INDIRECT_BUFFER, 28)?;
        let set = [&palette, &wanted, &launched].map(Binding::buffer);
        let set = device.create_binding_set(&pipeline, 0, &set)?;
        device.run(Upload, |cmd| cmd.write_buffer(&palette, &COLORS))?;
        let rounds =
            [(Graphics, 0b1010_u32), (Compute, 0b0111), (Upload, 0b1000), (Graphics, 0b1101)];
        for ((draw, count, rows), (queue, mask)) in DRAWS.into_iter().zip(rounds) {
            device.run(queue, |cmd| {
                cmd.write_buffer(&wanted, &[mask])?;
                cmd.write_buffer(&launched, &[100_u32])?;
                cmd.write_buffer(&arguments, &[1, 1, 1, 1, 1, 1, count])
            })?;
            device.run(Graphics, |cmd| {
                cmd.render(&desc, |pass| {
                    pass.pipeline(&pipeline)?;
                    pass.bind(0, &set)?;
                    draw.record(pass, 1, &arguments)
                })
            })?;
            assert_eq!(device.words(Download, &launched)?, [100 + rows as u32 * mask.count_ones()]);
            let drawn = |cell: usize| cell < 4 * rows && mask >> (cell % 4) & 1 != 0;
            let expected = (0..8).map(|cell| if drawn(cell) { COLORS[cell % 4] } else { 0 });
            assert_eq!(device.texels(Graphics, &image)?, Vec::from_iter(expected), "{draw:?}");
        }
        Ok(())
    });
}

#[test]
fn one_module_of_slang_gives_all_three_stages_and_the_log_shows_the_draw() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_tasks(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [2, 1])?;
        let desc = PassDesc::new("slang").color(Attachment::clear(&image, [0.0; 4]));
        let module = compiled("meshlets-slang")?;
        let stages = GraphicsDesc::mesh(&module, &module, desc.targets()).task(&module);
        let pipeline = device.create_graphics_pipeline("slang", &stages)?;
        let palette = device.buffer("colors", 1)?;
        device.set_logging(true);
        device.run(Graphics, |cmd| {
            cmd.fill_buffer(&palette, GREEN)?;
            cmd.render(&desc, |pass| {
                pass.pipeline(&pipeline)?;
                pass.push(0, &[Binding::buffer(&palette)])?;
                pass.draw_mesh_tasks([1, 2, 1])
            })
        })?;
        let log = String::from_iter(device.take_log().iter().map(ToString::to_string));
        assert!(log.contains("draw 1×2×1 mesh tasks") && log.contains("TASK_SHADER"), "{log}");
        assert_eq!(device.texels(Graphics, &image)?, [GREEN; 2]);
        Ok(())
    });
}

/// `cells.mesh` with another execution mode, which glslang would not compile.
fn with_mode(old: &[u32], new: &[u32]) -> Result<GraphicsDesc> {
    let mut words = own_spirv("cells.mesh").unwrap().to_vec();
    let op_execution_mode = (old.len() as u32 + 2) << 16 | 16;
    let is_it = |words: &[u32]| words[0] == op_execution_mode && words[2..] == *old;
    let start = words.windows(old.len() + 2).position(is_it).unwrap() + 2;
    words[start..][..new.len()].copy_from_slice(new);
    // SAFETY: its pipeline is refused, so no driver sees it.
    mesh_desc(&unsafe { Shader::new("altered", &words) }?)
}

#[test]
fn pipelines_past_a_limit_or_with_stages_that_do_not_fit_are_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_tasks(&device) {
            return Ok(());
        }
        let create = |desc: GraphicsDesc| device.create_graphics_pipeline("bad", &desc);
        let limits = &device.adapter().mesh_properties;
        let targets = Targets::new(&[RGBA]);
        let task = own_shader("pick.task")?;
        let mesh = own_shader("cells.mesh")?;

        refused(create(cover("flat.frag", targets)?.task(&task)), "no mesh shader to launch");
        refused(create(cells()?.vertices(positions())), "a mesh shader and a vertex buffer");
        refused(create(cells()?.geometry(&own_shader("layer.geom")?)), "and a geometry shader");
        refused(create(cells()?.topology(vk::PrimitiveTopology::LINE_LIST)), "and a topology");
        refused(create(mesh_desc(&own_shader("cover.vert")?)?), "it needs a mesh shader");
        refused(create(mesh_desc(&own_shader("picked.mesh")?)?), "20 bytes, but is given 0");
        refused(create(picked()?.constant(1, 2_u32)), "20 bytes, but is given 12");
        refused(create(cells()?.task(&task)), "reads the draw's index");
        let shaded_by = |fragment| create(GraphicsDesc::mesh(&mesh, &fragment, targets));
        refused(shaded_by(compiled("lit.frag")?), "at location 0, which the mesh");
        refused(shaded_by(own_shader("primitive.frag")?), "reads the primitive's id");

        let wide = limits.max_mesh_work_group_invocations + 1;
        refused(create(cells()?.constant(0, wide)), &format!("a workgroup of [{wide}, 1, 1]"));
        let full = limits.max_task_payload_size / 4;
        refused(create(picked()?.constant(1, full)), "bytes of payload, and this device takes");
        let [vertices, primitives, triangles, points] = [26, 5270, 5298, 27];
        let many = limits.max_mesh_output_vertices + 1;
        refused(create(with_mode(&[vertices, 4], &[vertices, many])?), "output vertices");
        let many = limits.max_mesh_output_primitives + 1;
        refused(create(with_mode(&[primitives, 2], &[primitives, many])?), "output primitives");
        refused(create(with_mode(&[triangles], &[points])?), "does not write their size");
        Ok(())
    });
}

#[test]
fn draws_past_a_limit_or_of_the_wrong_kind_are_refused() {
    [0, 300].into_iter().for_each(refuse_draws_after);
}

fn refuse_draws_after(commands: usize) {
    on_one_topology(|rig| {
        let device = rig.device()?;
        if lacks_tasks(&device) || queries::lacks_statistics(&device) {
            return Ok(());
        }
        let image = device.target("image", RGBA, [4, 2])?;
        let desc = PassDesc::new("cells").color(Attachment::clear(&image, [0.0; 4]));
        let flat = flat(&device, &desc)?;
        let picked = device.create_graphics_pipeline("picked", &picked()?)?;
        let cells = device.create_graphics_pipeline("cells", &cells()?)?;
        let [palette, wanted, launched, counts] =
            [(); 4].map(|()| device.buffer("data", 4).unwrap());
        let short = buffer_for(&device, BufferUsage::INDIRECT_BUFFER, 20)?;
        let limits = &device.adapter().mesh_properties;
        device.run(Graphics, |cmd| {
            cmd.write_buffer(&palette, &COLORS)?;
            cmd.render(&desc, |pass| {
                long::lengthen(pass, commands);
                refused(pass.draw_mesh_tasks([1; 3]), "it has no pipeline");
                pass.pipeline(&flat)?;
                refused(pass.draw_mesh_tasks([1; 3]), "it has no mesh shader");
                for (pipeline, most, total) in [
                    (
                        &picked,
                        limits.max_task_work_group_count,
                        limits.max_task_work_group_total_count,
                    ),
                    (
                        &cells,
                        limits.max_mesh_work_group_count,
                        limits.max_mesh_work_group_total_count,
                    ),
                ] {
                    pass.pipeline(pipeline)?;
                    refused(pass.draw_mesh_tasks([1; 3]), "it was not given set 0");
                    pass.push(0, &[&palette, &wanted, &launched].map(Binding::buffer))?;
                    refused(pass.draw(0..3, 0..1), "needs a vertex shader");
                    refused(pass.draw_mesh_tasks([1, 1, most[2] + 1]), "over the device's limits");
                    refused(pass.draw_mesh_tasks(most), &format!("{total} in all"));
                    refused(Draw::Indirect.record(pass, 0, &short), "take 24 bytes, not 20");
                }
                let mut count = |flags| {
                    pass.query(Query::Statistics(flags), &counts, |pass| {
                        pass.draw_mesh_tasks([2, 1, 1])
                    })
                };
                refused(count(Statistics::CLIPPING_PRIMITIVES), "counts CLIPPING_PRIMITIVES");
                count(Statistics::FRAGMENT_SHADER_INVOCATIONS)
            })
        })?;
        assert_eq!(device.texels(Graphics, &image)?, [RED, GREEN, 0, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

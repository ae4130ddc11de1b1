//! Bindless tables. The random programs check them against a model as well.

use kelson_rhi::{
    Access, Attachment, Binding, BufferDesc, Device, Encoder, Image, ImageDesc, Memory, PassDesc,
    Pipeline,
    Queue::{self, Compute, Graphics, Upload},
    Readback, Result, SamplerDesc, TableEntry, Targets, TextureSlot, TextureTable,
    vk::{self, ImageUsageFlags as Usage},
};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology, strict::Queues};

use super::kit::*;

struct Tables {
    device: Device,
    table: TextureTable,
    pick: Pipeline,
    show: Pipeline,
}

impl Tables {
    /// Runs `test`, or checks the refusal of a device that has no tables.
    fn test(rig: &Rig, test: impl FnOnce(&Self) -> Outcome) -> Outcome {
        let device = rig.device()?;
        if !device.features().descriptor_indexing {
            kelson_tests::skip("this device has no tables");
            refused(device.create_texture_table(), "descriptor indexing");
            return Ok(());
        }
        let show = cover("table.frag", Targets::new(&[RGBA]))?;
        test(&Self {
            table: device.create_texture_table()?,
            pick: device.kernel("table.comp")?,
            show: device.create_graphics_pipeline("show", &show)?,
            device,
        })
    }

    /// The same for a test with storage entries.
    fn test_storage(rig: &Rig, test: impl FnOnce(&Self) -> Outcome) -> Outcome {
        Self::test(rig, |it| {
            if it.device.features().storage_tables {
                return test(it);
            }
            kelson_tests::skip("this device has no storage in tables");
            let entry = it.device.buffer("entry", 1)?;
            let added = it.table.add(TableEntry::buffer(&entry));
            assert!(matches!(added, Err(kelson_rhi::Error::Unsupported(_))));
            Ok(())
        })
    }

    fn filled(&self, desc: ImageDesc, texels: &[u32]) -> Result<Image> {
        let image = self.device.create_image("entry", &desc)?;
        self.device.run(Graphics, |cmd| cmd.write_image(&image, texels))?;
        Ok(image)
    }

    fn insert(&self, image: &Image) -> Result<TextureSlot> {
        self.table.insert(image, &self.device.create_sampler(&SamplerDesc::NEAREST)?)
    }

    fn replace(&self, slot: &TextureSlot, texel: u32) -> Result<u64> {
        let image = self.filled(ImageDesc::d2(RGBA, [1, 1]), &[texel])?;
        let sampler = self.device.create_sampler(&SamplerDesc::NEAREST)?;
        slot.replace(TableEntry::texture(&image, &sampler)).map(|()| image.id())
    }

    /// The first texel of a texture.
    fn look_up(&self, cmd: &mut Encoder, slot: &TextureSlot) -> Result<Readback> {
        let word = self.device.buffer("word", 1)?;
        cmd.write_buffer(&word, &[slot.index()])?;
        let bound = cmd.compute(&self.pick).push(0, &[Binding::buffer(&word)]);
        bound.bind_table(1, &self.table).dispatch([1; 3])?;
        cmd.read_buffer(&word)
    }

    fn seen_on(&self, queue: Queue, slot: &TextureSlot) -> Result<u32> {
        Ok(self.device.run(queue, |cmd| self.look_up(cmd, slot))?.wait()?[0])
    }

    fn draw(&self, cmd: &mut Encoder, from: &TextureSlot, to: &Image) -> Result<()> {
        cmd.render(&PassDesc::new("show").color(Attachment::overwrite(to)), |pass| {
            pass.pipeline(&self.show)?;
            pass.bind_table(0, &self.table)?;
            pass.constants(&from.index())?;
            pass.draw(0..3, 0..1)
        })
    }
}

#[test]
fn a_table_serves_its_textures_or_is_refused_without_descriptor_indexing() {
    on_each_topology(|rig| {
        let device = rig.device()?;
        if !device.features().descriptor_indexing {
            refused(device.create_texture_table(), "descriptor indexing");
            refused(device.kernel("table.comp"), "no tables");
            return Ok(());
        }
        let (table, pick) = (device.create_texture_table()?, device.kernel("table.comp")?);
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let insert = |texel: u32| {
            let image = device.create_image("texture", &ImageDesc::d2(RGBA, [1, 1]))?;
            device.run(Upload, |cmd| cmd.write_image(&image, &[texel]))?;
            table.insert(&image, &sampler)
        };
        let look_up = |indices: [u32; 2]| {
            let words = device.buffer("words", 2)?;
            device.run(Compute, |cmd| {
                cmd.write_buffer(&words, &indices)?;
                let bound = cmd.compute(&pick).push(0, &[Binding::buffer(&words)]);
                bound.bind_table(1, &table).dispatch([2, 1, 1])?;
                cmd.read_buffer(&words)
            })
        };
        let gate = rig.layer().close_gate(Queues::All);
        let (red, green) = (insert(RED)?, insert(GREEN)?);
        let first = look_up([green.index(), red.index()])?;
        let place = red.index();
        drop(red);
        let blue = insert(BLUE)?;
        assert_ne!(blue.index(), place, "pending work still reads that place");
        let second = look_up([blue.index(), green.index()])?;
        drop(gate);
        assert_eq!([first.wait::<u32>()?, second.wait()?], [[GREEN, RED], [BLUE, GREEN]]);
        device.drain()?;
        assert_eq!(insert(RED)?.index(), place);
        Ok(())
    });
}

#[test]
fn a_table_holds_images_of_each_dimension_samplers_and_storage() {
    on_each_topology(|rig| {
        Tables::test_storage(rig, |it| {
            let Tables { device, table, .. } = it;
            let storage = COPIED | Usage::STORAGE;
            let images = [
                it.filled(ImageDesc::d1(RGBA, 2), &[1, 0])?,
                it.filled(ImageDesc::d2(RGBA, [2, 2]), &[2, 0, 0, 0])?,
                it.filled(ImageDesc::d2(RGBA, [1, 1]).layers(2), &[0, 3])?,
                it.filled(ImageDesc::d3(RGBA, [1, 1, 2]), &[0, 4])?,
                it.filled(ImageDesc::cube(RGBA, 1), &[0, 0, 0, 0, 0, 5])?,
            ];
            let stored = it.filled(ImageDesc::d2(RGBA, [1, 1]).usage(storage), &[6])?;
            let buffer = device.buffer("entry", 128)?;
            device.run(Upload, |cmd| cmd.write_buffer(buffer.slice(256..), &[7]))?;
            let entries = images.iter().map(TableEntry::image);
            let entries = entries.chain([
                TableEntry::storage_image(&stored),
                TableEntry::buffer(buffer.slice(256..260)),
            ]);
            let slots = entries.map(|entry| table.add(entry)).collect::<Result<Vec<_>>>()?;
            let indices = Vec::from_iter(slots.iter().map(TextureSlot::index));
            assert_eq!(indices, [0, 1, 2, 3, 4, 0, 0]);

            let kinds = device.kernel("table_kinds.comp")?;
            let words = device.buffer("words", 7)?;
            let read = |cmd: &mut Encoder| {
                cmd.write_buffer(&words, &indices)?;
                let bound = cmd.compute(&kinds).push(0, &[Binding::buffer(&words)]);
                bound.bind_table(1, table).dispatch([1; 3])?;
                cmd.read_buffer(&words)
            };
            refused(device.run(Compute, read), "binding 4 of its set is a sampler");
            // Only the second repeats, and so finds the first texel beyond the edge.
            let samplers = [SamplerDesc::NEAREST, SamplerDesc::NEAREST.repeat()]
                .map(|desc| table.add(TableEntry::sampler(&device.create_sampler(&desc)?)));
            for queue in [Compute, Graphics, Compute] {
                assert_eq!(device.run(queue, read)?.wait::<u32>()?, [1, 2, 3, 4, 5, 6, 7]);
            }
            refused(slots[0].replace(TableEntry::buffer(&buffer)), "holds a sampled image");
            drop(samplers);
            refused(device.run(Compute, read), "no sampler at index 0");
            Ok(())
        })
    });
}

#[test]
fn entries_are_written_and_read_again_where_that_is_declared() {
    on_each_topology(|rig| {
        Tables::test_storage(rig, |it| {
            let Tables { device, table, .. } = it;
            let desc = ImageDesc::d2(RGBA, [1, 1]).usage(COPIED | Usage::SAMPLED | Usage::STORAGE);
            let images = [it.filled(desc, &[RED])?, it.filled(desc, &[0])?, it.filled(desc, &[0])?];
            let buffer = device.buffer("copy", 1)?;
            let entries =
                images.iter().flat_map(|it| [TableEntry::image(it), TableEntry::storage_image(it)]);
            let entries = entries.chain([TableEntry::buffer(&buffer)]);
            let _slots = entries.map(|entry| table.add(entry)).collect::<Result<Vec<_>>>()?;
            let copy = device.kernel("table_write.comp")?;
            let copied = device.run(Compute, |cmd| {
                for to in 1..3 {
                    cmd.compute(&copy)
                        .bind_table(0, table)
                        .uses(&images[to as usize], Access::STORAGE_WRITE)
                        .uses(&buffer, Access::STORAGE_WRITE)
                        .constants(&[to - 1, to, 0_u32])
                        .dispatch([1; 3])?;
                }
                cmd.read_buffer(&buffer)
            })?;
            assert_eq!(copied.wait::<u32>()?, [RED]);
            assert_eq!(device.texels(Graphics, &images[2])?, [RED]);

            let other = it.filled(desc, &[GREEN])?;
            let _texture = it.insert(&other)?;
            refused(table.add(TableEntry::storage_image(&other)), "storage image first");
            Ok(())
        })
    });
}

#[test]
fn passes_draw_into_entries_of_the_table_that_they_read() {
    on_each_topology(|rig| {
        Tables::test(rig, |it| {
            let targets = ["a", "b", "c"].map(|name| it.device.target(name, RGBA, [1, 1]).unwrap());
            let slots = targets.iter().map(|image| it.insert(image)).collect::<Result<Vec<_>>>()?;
            for (texel, queue) in [(RED, Compute), (GREEN, Graphics), (BLUE, Compute)] {
                it.device.run(Upload, |cmd| cmd.write_image(&targets[0], &[texel]))?;
                it.device.run(Graphics, |cmd| {
                    it.draw(cmd, &slots[0], &targets[1])?;
                    it.draw(cmd, &slots[1], &targets[2])?;
                    cmd.clear_image(&targets[0], [0.0; 4])
                })?;
                assert_eq!(
                    [it.seen_on(queue, &slots[2])?, it.seen_on(queue, &slots[0])?],
                    [texel, 0]
                );
            }
            Ok(())
        })
    });
}

#[test]
fn a_replaced_entry_keeps_its_index_and_work_under_way_sees_the_old_one() {
    on_each_topology(|rig| {
        Tables::test(rig, |it| {
            let slot = it.insert(&it.filled(ImageDesc::d2(RGBA, [1, 1]), &[100])?)?;
            let gate = rig.layer().close_gate(Queues::All);
            let mut early = it.device.encoder(Compute)?;
            let mut reads = vec![(100, it.look_up(&mut early, &slot)?)];
            let mut images = Vec::new();
            for texel in 1..6 {
                images.push(it.replace(&slot, texel)?);
                let queue = [Graphics, Compute][texel as usize % 2];
                reads.push((texel, it.device.run(queue, |cmd| it.look_up(cmd, &slot))?));
            }
            let added = it.insert(&it.filled(ImageDesc::d2(RGBA, [1, 1]), &[200])?)?;
            reads.push((100, it.look_up(&mut early, &slot)?));
            reads.push((200, it.look_up(&mut early, &added)?));
            early.submit()?;
            drop(gate);
            for (texel, read) in reads {
                assert_eq!(read.wait::<u32>()?, [texel]);
            }
            it.device.drain()?;
            let is_alive = |id| {
                it.device.objects().iter().any(|it| matches!(it, kelson_rhi::inspect::Object::Image(image) if image.id() == id))
            };
            assert_eq!(
                Vec::from_iter(images.into_iter().map(is_alive)),
                [false, false, false, false, true]
            );

            // Sets that have fallen idle catch up, and no more are made.
            let pools = rig.layer().calls("vkCreateDescriptorPool");
            for texel in 10..20 {
                it.replace(&slot, texel)?;
                assert_eq!(
                    [it.seen_on(Graphics, &slot)?, it.seen_on(Graphics, &added)?],
                    [texel, 200]
                );
            }
            assert_eq!(rig.layer().calls("vkCreateDescriptorPool"), pools);
            Ok(())
        })
    });
}

#[test]
fn a_frame_places_barriers_only_for_the_entries_that_changed() {
    on_one_topology(|rig| {
        Tables::test(rig, |it| {
            let device = &it.device;
            let desc = ImageDesc::d2(RGBA, [1, 1]).concurrent();
            let images = (0..200)
                .map(|_| device.create_image("entry", &desc))
                .collect::<Result<Vec<_>>>()?;
            device.run(Upload, |cmd| {
                images.iter().try_for_each(|image| cmd.write_image(image, &[RED]))
            })?;
            let slots = images.iter().map(|image| it.insert(image)).collect::<Result<Vec<_>>>()?;
            device.set_logging(true);
            let frame = || -> Result<([u32; 2], usize)> {
                device.take_log();
                let seen = [it.seen_on(Graphics, &slots[7])?, it.seen_on(Compute, &slots[7])?];
                let log = device.take_log();
                let barriers = log.iter().flat_map(|submission| submission.barriers());
                Ok((seen, barriers.filter(|barrier| barrier.name == "entry").count()))
            };
            assert_eq!(frame()?, ([RED; 2], 200));
            assert_eq!(frame()?, ([RED; 2], 0));
            device.run(Upload, |cmd| cmd.write_image(&images[7], &[GREEN]))?;
            let upload = device.take_log().remove(0);
            let readers =
                [Graphics, Compute].map(|queue| upload.waits.iter().any(|wait| wait.0 == queue));
            assert_eq!(readers, [true; 2], "a write waits for the table's last readers");
            assert_eq!(frame()?, ([GREEN; 2], 1));
            assert_eq!(frame()?, ([GREEN; 2], 0));
            Ok(())
        })
    });
}

#[test]
fn the_host_cannot_write_a_mapped_entry_while_the_table_is_read() {
    on_one_topology(|rig| {
        Tables::test_storage(rig, |it| {
            let Tables { device, table, .. } = it;
            let desc = BufferDesc::new(4, vk::BufferUsageFlags::STORAGE_BUFFER);
            let mapped = device.create_buffer("mapped", &desc.memory(Memory::Upload))?;
            let written = device.create_buffer("written", &desc)?;
            let from = it.filled(ImageDesc::d2(RGBA, [1, 1]), &[RED])?;
            let to = it.filled(ImageDesc::d2(RGBA, [1, 1]).usage(COPIED | Usage::STORAGE), &[0])?;
            let entries = [
                TableEntry::image(&from),
                TableEntry::storage_image(&to),
                TableEntry::buffer(&written),
                TableEntry::buffer(&mapped),
            ];
            let _slots = entries.map(|entry| table.add(entry).unwrap());
            let copy = device.kernel("table_write.comp")?;
            let dispatch = |cmd: &mut Encoder| {
                let bound = cmd.compute(&copy).bind_table(0, table).constants(&[0_u32; 3]);
                bound
                    .uses(&to, Access::STORAGE_WRITE)
                    .uses(&written, Access::STORAGE_WRITE)
                    .dispatch([1; 3])
            };
            for _ in 0..2 {
                let gate = rig.layer().close_gate(Queues::All);
                device.run(Compute, dispatch)?;
                refused(mapped.slice(..).write::<u32>(), "may still be using");
                drop(gate);
                device.drain()?;
                let _guard = mapped.slice(..).write::<u32>()?;
                refused(device.run(Compute, dispatch), "host guard");
            }
            Ok(())
        })
    });
}

#[test]
fn bundles_that_are_refused_leave_no_read_of_their_table() {
    on_one_topology(|rig| {
        Tables::test(rig, |it| {
            let device = &it.device;
            let slot = it.insert(&it.filled(ImageDesc::d2(RGBA, [1, 1]), &[RED])?)?;
            let target = device.target("target", RGBA, [1, 1])?;
            let desc = PassDesc::new("show").color(Attachment::overwrite(&target));
            let bundle = device.bundle(desc.targets(), [1, 1], |pass| {
                pass.pipeline(&it.show)?;
                pass.bind_table(0, &it.table)?;
                pass.uses(&target, Access::SAMPLED)
            })?;
            device.drain()?;
            device.set_logging(true);
            let mut cmd = device.encoder(Graphics)?;
            refused(cmd.render_bundles(&desc, [bundle]), "");
            let gate = rig.layer().close_gate(Queues::All);
            cmd.submit()?;
            // Nothing keeps the entry now, so no pending barrier may name it.
            drop((slot, gate));
            let log = device.take_log();
            let names = Vec::from_iter(log[0].barriers().map(|barrier| &*barrier.name));
            assert_eq!(names, ["target"]);
            Ok(())
        })
    });
}

#[test]
fn a_secondary_may_upload_a_new_entry_and_read_it() {
    on_one_topology(|rig| {
        Tables::test(rig, |it| {
            let device = &it.device;
            let old = it.insert(&it.filled(ImageDesc::d2(RGBA, [1, 1]), &[RED])?)?;
            let mut cmd = device.encoder(Compute)?;
            let first = it.look_up(&mut cmd, &old)?;
            let image =
                device.create_image("new", &ImageDesc::d2(RGBA, [1, 1]).must_be_written())?;
            let new = it.insert(&image)?;
            let mut secondary = device.secondary_encoder(Compute)?;
            secondary.write_image(&image, &[GREEN])?;
            let second = it.look_up(&mut secondary, &new)?;
            cmd.execute([secondary.finish()?])?;
            cmd.submit()?;
            assert_eq!([first.wait::<u32>()?, second.wait()?], [[RED], [GREEN]]);
            Ok(())
        })
    });
}

#[test]
fn a_set_serves_again_once_its_work_has_finished_even_if_that_has_not_retired() {
    on_one_topology(|rig| {
        Tables::test(rig, |tables| {
            let slot = tables.insert(&tables.filled(ImageDesc::d2(RGBA, [1, 1]), &[RED])?)?;
            let screen = tables.device.target("screen", RGBA, [1, 1])?;
            let gate = rig.layer().close_gate(Queues::All);
            let (resume, paused) = std::sync::mpsc::channel::<()>();
            tables.device.submit(Graphics, [])?.on_done(move |_| _ = paused.recv());
            drop(gate);
            let mut sets = Vec::new();
            for texel in [GREEN, BLUE, RED, GREEN] {
                tables.replace(&slot, texel)?;
                tables.device.run(Graphics, |cmd| tables.draw(cmd, &slot, &screen))?;
                assert_eq!(tables.device.texels(Graphics, &screen)?, [texel]);
                sets.push(rig.layer().calls("vkAllocateDescriptorSets"));
            }
            drop(resume);
            assert_eq!(sets[0], sets[3]);
            Ok(())
        })
    });
}

//! Resources that users place in heaps, or alias by themselves.

use std::ops::Range;

use fastrand::Rng;
use kelson_rhi::{
    Access, Attachment, Binding, Buffer, BufferDesc, Clear, Device, Encoder, Image, ImageDesc,
    Part, PassDesc, Pipeline,
    Queue::{self, Graphics},
    Readback, Result, TableEntry,
    vk::{self, ImageUsageFlags as Usage, QueueFlags},
    vk_mem::{self, Alloc},
};
use kelson_tests::{Outcome, Rig, on_each_topology, on_one_topology, strict::Queues};

use super::kit::*;

const USAGE: Usage = Usage::from_raw(COPIED.as_raw() | Usage::COLOR_ATTACHMENT.as_raw());

fn image_desc() -> ImageDesc {
    ImageDesc::d2(WORD, [8, 8]).mips(2).usage(USAGE)
}

#[test]
fn what_does_not_fit_or_would_be_used_unseen_is_refused() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let desc = image_desc().usage(USAGE | Usage::SAMPLED);
        let footprint = device.image_footprint(&desc)?;
        refused(device.create_heap("none", 0), "its size is 0");
        let heap = device.create_heap("heap", footprint.size)?;
        refused(heap.create_image("odd", &desc, 1), "must be a multiple of");
        refused(heap.create_image("far", &desc, footprint.alignment), "reach past");
        refused(heap.create_image("last", &desc, 1 << 63), "heap \"heap\"");
        let image = heap.create_image("image", &desc, 0)?;
        drop(heap);
        refused(device.export(&image, Graphics, Access::SAMPLED), "it shares its memory");
        if let Ok(table) = device.create_texture_table() {
            refused(table.add(TableEntry::image(&image)), "cannot be in a table");
        }
        device.run(Graphics, |cmd| cmd.clear_image(&image, Clear::Unsigned([7; 4])))?;
        assert_eq!(device.texels(Graphics, &image)?, [7; 80]);
        Ok(())
    });
}

#[test]
fn imported_images_in_one_allocation_change_their_layouts_only_when_they_take_it() {
    on_one_topology(|rig| {
        let device = rig.device()?;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(WORD)
            .extent(vk::Extent3D { width: 8, height: 8, depth: 1 })
            .mip_levels(2)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(USAGE);
        let allocator = device.raw_allocator();
        let flags = vk_mem::AllocationCreateFlags::CAN_ALIAS;
        // SAFETY: the description is valid.
        let (first, mut memory) = unsafe {
            allocator.create_image(&info, &vk_mem::AllocationCreateInfo { flags, ..<_>::default() })
        }?;
        // SAFETY: as above.
        let second = unsafe { device.raw().create_image(&info, None) }?;
        // SAFETY: it is new, and like the one that the memory was made for.
        unsafe { allocator.bind_image_memory(&memory, second) }?;
        // SAFETY: they match the description, and are destroyed only after the drain below.
        let import = |raw| unsafe { device.import_image("alias", raw, &image_desc(), None, ()) };
        let images = [import(first)?, import(second)?];
        let reads = device.run(Graphics, |cmd| {
            let uses = (0..).zip(images.iter().cycle()).take(4).map(|(word, image)| {
                cmd.clear_image(image, Clear::Unsigned([word; 4]))?;
                cmd.read_image(image)
            });
            uses.collect::<Result<Vec<_>>>()
        })?;
        for (word, read) in (0..).zip(reads) {
            assert_eq!(read.wait::<u32>()?, [word; 80]);
        }
        drop(images);
        device.drain()?;
        // SAFETY: nothing uses it any more.
        unsafe { device.raw().destroy_image(second, None) };
        // SAFETY: as above.
        unsafe { allocator.destroy_image(first, &mut memory) };
        Ok(())
    });
}

enum Object {
    Buffer(Buffer),
    Image(Image),
}

struct Placed {
    object: Object,
    bytes: Range<u64>,
}

impl Placed {
    /// A half of a buffer, or a mip.
    fn part(&self, part: usize) -> Part<'_> {
        match &self.object {
            Object::Buffer(buffer) => {
                buffer.slice(256 * part as u64..256 * (part as u64 + 1)).into()
            }
            Object::Image(image) => image.mip(part as u32).into(),
        }
    }
}

/// The word that fills each part of each resource, where it has contents.
type Model = Vec<[Option<u32>; 2]>;

/// Random work on resources that overlap at random.
struct Program<'a> {
    device: &'a Device,
    mix: &'a Pipeline,
    placed: Vec<Placed>,
    rng: Rng,
    model: Model,
    reads: Vec<(u32, Readback)>,
    /// The submission under way reads what has no contents.
    is_wrong: bool,
}

impl<'a> Program<'a> {
    fn new(device: &'a Device, mix: &'a Pipeline, seed: u64) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let buffer = BufferDesc::new(512, vk::BufferUsageFlags::STORAGE_BUFFER);
        let footprints =
            [device.buffer_footprint(&buffer)?, device.image_footprint(&image_desc())?];
        let size = 3 * footprints[0].size.max(footprints[1].size.max(footprints[1].alignment));
        let heap = device.create_heap("heap", size)?;
        let placed = (0..5).map(|index| {
            let kind = rng.usize(..2);
            let footprint = footprints[kind];
            let offset =
                rng.u64(..=size - footprint.size) / footprint.alignment * footprint.alignment;
            let name = format!("resource {index} at {offset}");
            let object = match kind {
                0 => Object::Buffer(heap.create_buffer(&name, &buffer, offset)?),
                _ => Object::Image(heap.create_image(&name, &image_desc(), offset)?),
            };
            Ok(Placed { object, bytes: offset..offset + footprint.size })
        });
        let placed = placed.collect::<Result<_>>()?;
        Ok(Self {
            device,
            mix,
            placed,
            rng,
            model: vec![[None; 2]; 5],
            reads: Vec::new(),
            is_wrong: false,
        })
    }

    fn take_memory(&mut self, index: usize) {
        let own = &self.placed[index].bytes;
        for (other, placed) in self.placed.iter().enumerate() {
            if other != index && placed.bytes.start < own.end && own.start < placed.bytes.end {
                self.model[other] = [None; 2];
            }
        }
    }

    fn step(&mut self, cmd: &mut Encoder) -> Result<()> {
        let index = self.rng.usize(..self.placed.len());
        self.take_memory(index);
        let which = self.rng.usize(..2);
        let part = self.placed[index].part(which);
        let word = self.rng.u32(..1 << 16);
        let abilities = self.device.queue_info(cmd.queue()).abilities;
        let contents = &mut self.model[index];
        if self.rng.u8(..40) < if contents[which].is_some() { 25 } else { 1 } {
            self.is_wrong |= contents[which].is_none();
            let read = match part {
                Part::Image(slice) => cmd.read_image(slice)?,
                Part::Buffer(slice) => cmd.read_buffer(slice)?,
                _ => unreachable!(),
            };
            self.reads.extend(contents[which].map(|word| (word, read)));
            return Ok(());
        }
        let mut written = word;
        match (part, contents[1 - which]) {
            (Part::Image(slice), _)
                if abilities.contains(QueueFlags::GRAPHICS) && self.rng.bool() =>
            {
                let clear = Attachment::clear(slice, Clear::Unsigned([word; 4]));
                cmd.render(&PassDesc::new("clear").color(clear), |_| Ok(()))?;
            }
            (Part::Image(slice), _) => cmd.write_image(slice, &vec![word; 64 >> (2 * which)])?,
            (Part::Buffer(to), Some(other)) if abilities.contains(QueueFlags::COMPUTE) => {
                let Part::Buffer(from) = self.placed[index].part(1 - which) else { unreachable!() };
                let bindings = [from, to].map(Binding::buffer);
                cmd.compute(self.mix)
                    .push(0, &bindings)
                    .constants(&word)
                    .dispatch_threads([64, 1, 1])?;
                written = other.wrapping_mul(3).wrapping_add(word);
            }
            (Part::Buffer(slice), _) => cmd.fill_buffer(slice, word)?,
            _ => unreachable!(),
        }
        contents[which] = Some(written);
        Ok(())
    }

    /// Says whether it was refused, as it must be if it reads what has no contents.
    fn submit(&mut self, secondaries: bool) -> Result<bool> {
        let queue = Queue::ALL[self.rng.usize(..4)];
        let model = self.model.clone();
        let reads = self.reads.len();
        let mut recordings = Vec::new();
        for _ in 0..self.rng.usize(1..=2) {
            let mut cmd = self.device.encoder(queue)?;
            for _ in 0..self.rng.usize(1..6) {
                if secondaries && self.rng.u8(..3) == 0 {
                    let mut secondary = self.device.secondary_encoder(queue)?;
                    (0..self.rng.usize(1..4)).try_for_each(|_| self.step(&mut secondary))?;
                    cmd.execute([secondary.finish()?])?;
                } else {
                    self.step(&mut cmd)?;
                }
            }
            recordings.push(cmd.finish()?);
        }
        let submitted = self.device.submit(queue, recordings);
        if !std::mem::take(&mut self.is_wrong) {
            return submitted.map(|_| false);
        }
        refused(submitted, "no contents");
        self.model = model;
        self.reads.truncate(reads);
        Ok(true)
    }
}

fn run_programs(rig: &Rig, seeds: Range<u64>) -> Outcome {
    let device = rig.device()?;
    let mix = device.kernel("mix.comp")?;
    let mut refusals = 0;
    let mut reads = 0;
    for seed in seeds {
        let secondaries = seed % 3 == 0;
        let mut program = Program::new(&device, &mix, seed)?;
        // All its work is pending at once, so nothing is ordered by chance.
        let gate = rig.layer().close_gate(Queues::All);
        for _ in 0..12 {
            refusals += usize::from(program.submit(secondaries)?);
        }
        drop(gate);
        for (word, read) in program.reads {
            let found = read.wait::<u32>()?;
            assert_eq!(found, vec![word; found.len()], "seed {seed}: {read:?}");
            reads += 1;
        }
        device.drain()?;
        let mut messages = rig.take_messages();
        messages.retain(|it| !(secondaries && is_hazard_of_secondaries(it)));
        assert!(messages.is_empty(), "seed {seed}: {}", messages[0].text);
        assert_eq!(rig.layer().findings(), [], "seed {seed}");
    }
    assert!(refusals > 0 && reads > 0, "the programs are too tame");
    Ok(())
}

#[test]
fn random_programs_in_one_heap_keep_the_bytes_that_nothing_displaced() {
    let count: u64 = std::env::var("KELSON_PROGRAMS").map_or(40, |text| text.parse().unwrap());
    let share = count.div_ceil(kelson_tests::Topology::under_test().len() as u64);
    let mut first = 0;
    on_each_topology(|rig| {
        first += share;
        run_programs(rig, first - share..first)
    });
}

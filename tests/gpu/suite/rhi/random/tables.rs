//! The two tables of a program, their changes, and what a recording sees of them.

use fastrand::Rng;
use kelson_rhi::{
    BufferDesc, ImageDesc, Queue, Result, SamplerDesc, TableEntry, TextureSlot, TextureTable,
    vk::{self, BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage},
};

use super::{step, world::*};
use crate::rhi::kit::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Texture,
    Image,
    StorageImage,
    Buffer,
}

#[derive(Clone, Debug)]
pub(super) enum Contents {
    Shared(Place),
    /// The words of this seed, in a resource that only the table keeps alive.
    Own(u32),
}

/// An entry, as one recording sees it.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub table: usize,
    pub kind: Kind,
    pub index: u32,
    pub contents: Contents,
}

struct Slot {
    table: usize,
    kind: Kind,
    slot: TextureSlot,
    /// What it was added with and each replacement, with the time.
    versions: Vec<(u32, Contents)>,
}

/// When a recording first bound each table. A secondary and a bundle have their own.
#[derive(Default)]
pub(super) struct FirstBinds([Option<u32>; 2]);

pub(super) struct Tables {
    pub tables: [TextureTable; 2],
    /// One for each table.
    pub samplers: Vec<TextureSlot>,
    slots: Vec<Slot>,
    /// By image, a slot in a table that is never bound. It keeps all the image's entries in the
    /// layout of storage images. An image without one is only sampled.
    storable: Vec<Option<TextureSlot>>,
    now: u32,
}

const OWN_WORDS: usize = (SIDE * SIDE) as usize;
const ARRAY: vk::ImageViewType = vk::ImageViewType::TYPE_2D_ARRAY;

impl Contents {
    pub(super) fn words(&self, model: &Model) -> Vec<u32> {
        match self {
            Self::Shared(place) => model.get(place),
            Self::Own(seed) => words(*seed, OWN_WORDS),
        }
    }

    /// Makes the entry, with a sampler that only the table will keep alive.
    fn put<T>(
        &self,
        world: &World<'_>,
        rng: &mut Rng,
        kind: Kind,
        put: impl FnOnce(TableEntry<'_>) -> Result<T>,
    ) -> Result<T> {
        let device = world.device;
        let sampler = device.create_sampler(&SamplerDesc::NEAREST)?;
        let of_image = |image| match kind {
            Kind::Texture => TableEntry::texture(image, &sampler).view(ARRAY),
            Kind::Image => TableEntry::image(image).view(ARRAY),
            Kind::StorageImage => TableEntry::storage_image(image).view(ARRAY),
            Kind::Buffer => unreachable!(),
        };
        let queue = Queue::ALL[rng.usize(..4)];
        match (self, kind) {
            (Self::Shared(place), Kind::Buffer) => put(TableEntry::buffer(world.buffer(place))),
            (Self::Shared(place), _) => put(of_image(world.image(place))),
            (Self::Own(seed), Kind::Buffer) => {
                let desc = BufferDesc::new(4 * OWN_WORDS as u64, BufferUsage::STORAGE_BUFFER);
                let desc = if rng.bool() { desc.concurrent() } else { desc };
                let buffer = device.create_buffer("own buffer", &desc)?;
                device.run(queue, |cmd| cmd.write_buffer(&buffer, &words(*seed, OWN_WORDS)))?;
                put(TableEntry::buffer(&buffer))
            }
            (Self::Own(seed), _) => {
                let usage = COPIED | Usage::SAMPLED | Usage::STORAGE;
                let desc = ImageDesc::d2(WORD, [SIDE; 2]).usage(usage);
                let desc = if rng.bool() { desc.concurrent() } else { desc };
                let image = device.create_image("own image", &desc)?;
                device.run(queue, |cmd| cmd.write_image(&image, &words(*seed, OWN_WORDS)))?;
                put(of_image(image.slice()))
            }
        }
    }
}

impl Tables {
    pub(super) fn new(world: &World<'_>, rng: &mut Rng) -> Result<Self> {
        let device = world.device;
        let tables = [device.create_texture_table()?, device.create_texture_table()?];
        let sampler = TableEntry::sampler(&world.tools.sampler);
        let samplers =
            tables.iter().map(|table| table.add(sampler.clone())).collect::<Result<_>>()?;
        let unbound = device.create_texture_table()?;
        let mut storable = Vec::new();
        for image in 0..LAYERS.len() {
            let part = world.image(&Place::Texels { image, mips: 0..1, layers: 0..1 });
            storable.push(
                rng.bool().then(|| unbound.add(TableEntry::storage_image(part))).transpose()?,
            );
        }
        let mut this = Self { tables, samplers, slots: Vec::new(), storable, now: 0 };
        for _ in 0..rng.usize(3..10) {
            this.add(world, rng)?;
        }
        Ok(this)
    }

    fn contents(&self, rng: &mut Rng, kind: Kind) -> Contents {
        let which = rng.usize(..2);
        let twins = self.slots.iter().filter(|slot| slot.kind == kind);
        let twin = rng.choice(Vec::from_iter(twins.flat_map(|slot| slot.versions.last())));
        match (rng.u8(..6), twin, kind) {
            (0, ..) => Contents::Own(rng.u32(..1 << 16)),
            (1, Some((_, twin)), _) => twin.clone(),
            (.., Kind::Buffer) => {
                let start = 64 * rng.u32(..WORDS / 64);
                Contents::Shared(Place::Words(which, start..rng.u32(start + 1..=WORDS)))
            }
            (.., Kind::Texture | Kind::Image) => Contents::Shared(step::texels(rng, which)),
            (.., Kind::StorageImage) if self.storable[which].is_some() => {
                Contents::Shared(step::one_mip(rng, which))
            }
            (.., Kind::StorageImage) => Contents::Own(rng.u32(..1 << 16)),
        }
    }

    fn add(&mut self, world: &World<'_>, rng: &mut Rng) -> Result<()> {
        let table = rng.usize(..2);
        let kind = [Kind::Texture, Kind::Image, Kind::StorageImage, Kind::Buffer][rng.usize(..4)];
        let contents = self.contents(rng, kind);
        let slot = contents.put(world, rng, kind, |entry| self.tables[table].add(entry))?;
        self.slots.push(Slot { table, kind, slot, versions: vec![(self.now, contents)] });
        Ok(())
    }

    /// Adds, replaces or drops a slot.
    pub(super) fn change(&mut self, world: &World<'_>, rng: &mut Rng) -> Result<()> {
        self.now += 1;
        match (rng.u8(..8), rng.choice(0..self.slots.len())) {
            (0..2, _) | (_, None) => self.add(world, rng)?,
            (2..4, Some(which)) => drop(self.slots.swap_remove(which)),
            (4, _) => {
                let sampler = world.device.create_sampler(&SamplerDesc::NEAREST)?;
                self.samplers[rng.usize(..2)].replace(TableEntry::sampler(&sampler))?;
            }
            (_, Some(which)) => {
                let contents = self.contents(rng, self.slots[which].kind);
                let Slot { kind, slot, versions, .. } = &mut self.slots[which];
                contents.put(world, rng, *kind, |entry| slot.replace(entry))?;
                versions.push((self.now, contents));
            }
        }
        Ok(())
    }

    /// What a recording may use of a table that it binds now: every slot, with the replacements
    /// from before its first bind.
    pub(super) fn bind(&self, table: usize, binds: &mut FirstBinds) -> Vec<Entry> {
        let first = *binds.0[table].get_or_insert(self.now);
        let entry = |Slot { kind, slot, versions, .. }: &Slot| {
            let seen = versions.iter().rfind(|(time, _)| *time <= first).unwrap_or(&versions[0]);
            Entry { table, kind: *kind, index: slot.index(), contents: seen.1.clone() }
        };
        self.slots.iter().filter(|slot| slot.table == table).map(entry).collect()
    }
}

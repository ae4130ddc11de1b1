//! The commands that go through tables. Each is chosen as it is recorded, from the entries that
//! its recording sees then.

use fastrand::Rng;
use kelson_rhi::{
    Access, Attachment, Binding, ComputeDesc, Device, Encoder, Pass, PassDesc, Pipeline, Queue,
    Readback, Result, Targets, vk::QueueFlags,
};
use kelson_tests::Config;

use super::{
    step,
    tables::{Contents, Entry, FirstBinds, Kind, Tables},
    world::*,
};
use crate::rhi::kit::*;

/// The pipelines of `entries.glsl`.
pub(super) struct Pipelines {
    read: Pipeline,
    write: Pipeline,
    copy: Pipeline,
    draw_read: Pipeline,
    draw_copy: Pipeline,
}

impl Pipelines {
    pub(super) fn new(device: &Device) -> Result<Self> {
        let read = ComputeDesc::new(&shader("entry_read.comp")?);
        let draw =
            |name| device.create_graphics_pipeline(name, &cover(name, Targets::new(&[WORD]))?);
        Ok(Self {
            read: device.create_compute_pipeline("entry_read.comp", &read)?,
            write: device.kernel("entry_write.comp")?,
            copy: device.kernel("entry_copy.comp")?,
            draw_read: draw("entry_read.frag")?,
            draw_copy: draw("entry_copy.frag")?,
        })
    }
}

/// A dispatch or a pass.
#[derive(Debug)]
pub(super) enum Lookup {
    Dispatch {
        call: Call,
        to: Option<Place>,
    },
    /// The draws share out the columns of `to`.
    Pass {
        calls: Vec<Call>,
        to: Place,
    },
}

/// What one draw or dispatch does through tables.
#[derive(Debug)]
pub(super) struct Call {
    read: Option<Entry>,
    write: Option<(Entry, Place)>,
    add: u32,
}

/// What a command is chosen from.
pub(super) struct Chooser<'a> {
    pub world: &'a World<'a>,
    pub pipelines: &'a Pipelines,
    pub tables: &'a mut Tables,
    pub rng: &'a mut Rng,
}

/// No command reads a cell that it writes.
fn is_clear(contents: &Contents, taken: &[Place]) -> bool {
    match contents {
        Contents::Shared(place) => !taken.iter().any(|other| other.meets(place)),
        Contents::Own(_) => true,
    }
}

impl Chooser<'_> {
    pub(super) fn record(
        &mut self,
        cmd: &mut Encoder,
        queue: Queue,
        binds: &mut FirstBinds,
    ) -> Result<Lookup> {
        let draws = self.world.device.queue_info(queue).abilities.contains(QueueFlags::GRAPHICS);
        if draws && self.rng.bool() {
            self.pass(cmd, binds, false)
        } else {
            self.dispatch(cmd, binds)
        }
    }

    /// Chooses an entry of a table that is about to be bound, to be read.
    fn source(&mut self, table: usize, binds: &mut FirstBinds, taken: &[Place]) -> Option<Entry> {
        let mut entries = self.tables.bind(table, binds);
        entries.retain(|entry| is_clear(&entry.contents, taken));
        self.rng.choice(entries)
    }

    /// The same for one to be written, whose cells are then taken.
    fn target(
        &mut self,
        table: usize,
        binds: &mut FirstBinds,
        taken: &mut Vec<Place>,
    ) -> Option<(Entry, Place)> {
        let entries = self.tables.bind(table, binds).into_iter();
        let writable = entries.filter_map(|entry| match (entry.kind, entry.contents.clone()) {
            (Kind::StorageImage | Kind::Buffer, Contents::Shared(place)) => Some((entry, place)),
            _ => None,
        });
        let writable = writable.filter(|(entry, _)| is_clear(&entry.contents, taken));
        let target = self.rng.choice(Vec::from_iter(writable));
        taken.extend(target.iter().map(|(_, place)| place.clone()));
        target
    }

    fn constants(&self, call: &Call, [first, stride]: [u32; 2]) -> [u32; 10] {
        let mut words = [Config::NO_ELEMENT; 10];
        if let Some(Entry { table, kind, index, .. }) = call.read {
            match kind {
                Kind::Texture => words[0] = index,
                Kind::Image => {
                    words[1] = index;
                    words[2] = self.tables.samplers[table].index();
                }
                Kind::StorageImage => words[3] = index,
                Kind::Buffer => words[4] = index,
            }
        }
        if let Some((entry, _)) = &call.write {
            words[if entry.kind == Kind::Buffer { 6 } else { 5 }] = entry.index;
        }
        words[7..].copy_from_slice(&[call.add, first, stride]);
        words
    }

    fn dispatch(&mut self, cmd: &mut Encoder, binds: &mut FirstBinds) -> Result<Lookup> {
        let (pipeline, reads, writes) = match self.rng.u8(..5) {
            0 => (&self.pipelines.write, false, true),
            1 => (&self.pipelines.copy, true, true),
            _ => (&self.pipelines.read, true, false),
        };
        let mut compute = cmd.compute(pipeline);
        let mut call = Call { read: None, write: None, add: self.rng.u32(..1 << 16) };
        let mut taken = Vec::new();
        let mut to = None;
        if writes {
            let table = self.rng.usize(..2);
            call.write = self.target(table, binds, &mut taken);
            compute = compute.bind_table(2, &self.tables.tables[table]);
            if let Some((_, place)) = &call.write {
                compute = compute.uses(self.world.part(place), Access::STORAGE_WRITE);
            }
        } else {
            let buffer = self.rng.usize(..2);
            let place = to.insert(step::aligned(self.rng, buffer, 2));
            taken.push(place.clone());
            compute = compute.push(0, &[Binding::buffer(self.world.buffer(place))]);
        }
        if reads {
            let table = self.rng.usize(..2);
            call.read = self.source(table, binds, &taken);
            compute = compute.bind_table(1, &self.tables.tables[table]);
        }
        compute.constants(&self.constants(&call, [0, 1])).dispatch([1; 3])?;
        Ok(Lookup::Dispatch { call, to })
    }

    /// A dispatch that reads this entry into a buffer of its own, and so disturbs no other.
    pub(super) fn peek(&mut self, cmd: &mut Encoder, entry: &Entry) -> Result<(Lookup, Readback)> {
        let to = self.world.device.buffer("peek", 1)?;
        let call = Call { read: Some(entry.clone()), write: None, add: 0 };
        cmd.compute(&self.pipelines.read)
            .push(0, &[Binding::buffer(&to)])
            .bind_table(1, &self.tables.tables[entry.table])
            .constants(&self.constants(&call, [0, 1]))
            .dispatch([1; 3])?;
        Ok((Lookup::Dispatch { call, to: None }, cmd.read_buffer(&to)?))
    }

    /// A pass of up to three draws, of which the first may write an entry.
    pub(super) fn pass(
        &mut self,
        cmd: &mut Encoder,
        binds: &mut FirstBinds,
        bundled: bool,
    ) -> Result<Lookup> {
        let world = self.world;
        let image = self.rng.usize(..2);
        let mip = self.rng.u32(..MIPS);
        let to = step::one_layer(self.rng, image, mip..mip + 1);
        let attach = if self.rng.bool() { Attachment::load } else { Attachment::overwrite };
        let desc = PassDesc::new("lookup").color(attach(world.image(&to)));
        let mut taken = vec![to.clone()];
        let count = self.rng.u32(1..=3);
        let calls = if bundled {
            let mut calls = Vec::new();
            let mut bundles = Vec::new();
            for first in 0..count {
                bundles.push(world.device.bundle(desc.targets(), [SIDE >> mip; 2], |pass| {
                    let binds = &mut FirstBinds::default();
                    calls.push(self.draw(pass, binds, &mut taken, [first, count])?);
                    Ok(())
                })?);
            }
            cmd.render_bundles(&desc, bundles)?;
            calls
        } else {
            cmd.render(&desc, |pass| {
                (0..count).map(|first| self.draw(pass, binds, &mut taken, [first, count])).collect()
            })?
        };
        Ok(Lookup::Pass { calls, to })
    }

    fn draw(
        &mut self,
        pass: &mut Pass<'_>,
        binds: &mut FirstBinds,
        taken: &mut Vec<Place>,
        columns: [u32; 2],
    ) -> Result<Call> {
        let writes = columns[0] == 0 && self.rng.u8(..3) == 0;
        pass.pipeline(if writes { &self.pipelines.draw_copy } else { &self.pipelines.draw_read })?;
        let mut call = Call { read: None, write: None, add: self.rng.u32(..1 << 16) };
        if writes {
            let table = self.rng.usize(..2);
            call.write = self.target(table, binds, taken);
            pass.bind_table(2, &self.tables.tables[table])?;
            if let Some((_, place)) = &call.write {
                pass.uses(self.world.part(place), Access::STORAGE_WRITE)?;
            }
        }
        let table = self.rng.usize(..2);
        call.read = self.source(table, binds, taken);
        pass.bind_table(1, &self.tables.tables[table])?;
        if self.rng.u8(..6) == 0 {
            self.tables.change(self.world, self.rng)?;
        }
        pass.constants(&self.constants(&call, columns))?;
        pass.draw(0..3, 0..1).map(|()| call)
    }
}

impl Call {
    /// Writes its entry in the model, and returns the value that it has worked out.
    fn apply(&self, model: &mut Model) -> u32 {
        let words = self.read.iter().flat_map(|entry| entry.contents.words(model));
        let sum = words.fold(0u32, |sum, word| sum.wrapping_mul(31).wrapping_add(word));
        let value = sum.wrapping_add(self.add);
        if let Some((_, place)) = &self.write {
            let old = model.get(place).into_iter().zip(0..);
            model.set(
                place,
                old.map(|(old, i)| old.wrapping_mul(3).wrapping_add(value).wrapping_add(i)),
            );
        }
        value
    }
}

impl Lookup {
    fn calls(&self) -> &[Call] {
        match self {
            Self::Dispatch { call, .. } => std::slice::from_ref(call),
            Self::Pass { calls, .. } => calls,
        }
    }

    /// The entries that it reads or writes.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        let calls = self.calls().iter();
        calls.flat_map(|call| call.read.iter().chain(call.write.iter().map(|(entry, _)| entry)))
    }

    /// Changes the model, and returns the value of each call.
    pub(super) fn apply(&self, model: &mut Model) -> Vec<u32> {
        let values = Vec::from_iter(self.calls().iter().map(|call| call.apply(model)));
        match self {
            Self::Dispatch { to: None, .. } => {}
            Self::Dispatch { to: Some(to), .. } => {
                model.set(to, (0..).map(|i| values[0].wrapping_add(i)))
            }
            Self::Pass { to, .. } => {
                let side = to.cells().len().isqrt();
                model.set(to, (0..).map(|pixel| values[pixel % side % values.len()]));
            }
        }
        values
    }
}

//! Where each transient of a frame goes.
//!
//! How long one will live is not known when it is asked for, but frames are mostly alike. So the
//! lives of the last frame are [packed](super::packing) into one heap for each memory type, and a
//! request gets the place of the one that it corresponds to. If that is taken or does not fit, any
//! free bytes serve, or else a heap of its own, which goes when it has not been needed for a while.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::packing::{Item, first_fit, pack};
use crate::{
    Buffer, BufferDesc, Device, Footprint, Image, ImageDesc, ResourceHeap, Result,
    error::require_support, track::Span, tracked::Tracked,
};

/// The most transients of one frame. Packing them takes the square of their number.
const MOST_REQUESTS: usize = 4096;
/// The frames for which an unused resource or extra heap is kept.
const IDLE_FRAMES: u64 = 8;
/// The frames for which a heap is kept that is larger than they need.
const ROOMY_FRAMES: u64 = 120;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Desc {
    Image(ImageDesc),
    Buffer(BufferDesc),
}

#[derive(Clone)]
pub(super) enum Object {
    Image(Image),
    Buffer(Buffer),
}

#[derive(Default)]
pub(super) struct Pool {
    frame: u64,
    /// Counts the requests and releases of this frame.
    time: u32,
    requests: Vec<Request>,
    /// The last frame that was packed, and the offset of each of its requests.
    packed: Vec<(u32, Item)>,
    offsets: Vec<u64>,
    heaps: Vec<Heap>,
    /// Each with the last frame that asked.
    footprints: FxHashMap<Desc, (u64, Footprint)>,
}

struct Request {
    memory_type: u32,
    item: Item,
    /// The index of its heap, and its offset.
    place: (usize, u64),
}

struct Heap {
    heap: ResourceHeap,
    /// It is the one that the offsets of its memory type are for.
    is_main: bool,
    /// The last frame that used it or, if it is a main one, nearly all of it.
    needed: u64,
    /// The end of each live transient, by its start.
    live: BTreeMap<u64, u64>,
    /// By description and offset, each with the last frame that used it.
    objects: FxHashMap<(Desc, u64), Vec<(u64, Object)>>,
}

impl Pool {
    pub(super) fn memory_size(&self) -> u64 {
        self.heaps.iter().map(|it| it.heap.size()).sum()
    }

    /// No transient is live.
    pub(super) fn next_frame(&mut self, device: &Device) {
        let lives = self.requests.iter().map(|request| (request.memory_type, &request.item));
        if !lives.eq(self.packed.iter().map(|(memory_type, item)| (*memory_type, item)))
            && !self.requests.is_empty()
        {
            self.packed =
                self.requests.iter().map(|it| (it.memory_type, it.item.clone())).collect();
            self.pack();
        }
        if !self.requests.is_empty() {
            self.size_heaps(device);
        }
        self.requests.clear();
        self.time = 0;
        self.frame += 1;
        let is_recent = |frame: u64, frames| self.frame - frame <= frames;
        self.heaps.retain(|it| {
            is_recent(it.needed, if it.is_main { 2 * ROOMY_FRAMES } else { IDLE_FRAMES })
        });
        self.footprints.retain(|_, (frame, _)| is_recent(*frame, IDLE_FRAMES));
        for heap in &mut self.heaps {
            heap.live.clear();
            heap.objects.retain(|_, objects| {
                objects.retain(|(frame, _)| is_recent(*frame, IDLE_FRAMES));
                !objects.is_empty()
            });
        }
    }

    fn memory_types(&self) -> impl Iterator<Item = u32> + use<> {
        let used = self.packed.iter().fold(0_u32, |used, (memory_type, _)| used | 1 << memory_type);
        (0..u32::BITS).filter(move |memory_type| used >> memory_type & 1 != 0)
    }

    fn pack(&mut self) {
        self.offsets.resize(self.packed.len(), 0);
        for memory_type in self.memory_types() {
            let of_type = self.packed.iter().enumerate().filter(|(_, it)| it.0 == memory_type);
            let (indices, items): (Vec<_>, Vec<_>) =
                of_type.map(|(index, it)| (index, it.1.clone())).unzip();
            for (index, offset) in indices.into_iter().zip(pack(&items).1) {
                self.offsets[index] = offset;
            }
        }
    }

    /// Gives each memory type a main heap that holds its packing, and is not much larger for long.
    fn size_heaps(&mut self, device: &Device) {
        for memory_type in self.memory_types() {
            let of_type =
                self.packed.iter().zip(&self.offsets).filter(|(it, _)| it.0 == memory_type);
            let size = of_type.map(|((_, item), offset)| offset + item.size).max().unwrap_or(0);
            let is_main = |it: &Heap| it.is_main && it.heap.memory_type() == memory_type;
            if let Some(main) =
                self.heaps.iter_mut().find(|it| is_main(it) && it.heap.size() >= size)
            {
                if main.heap.size() <= size + size / 16 {
                    main.needed = self.frame;
                }
                if self.frame - main.needed < ROOMY_FRAMES {
                    continue;
                }
            }
            // The others go first, so that the memory is not needed twice over. If there is none for
            // the new one, each request still tries for its own.
            self.heaps.retain(|it| it.heap.memory_type() != memory_type);
            if let Ok(heap) = ResourceHeap::new(device, "transients", size, memory_type) {
                self.heaps.push(Heap::new(heap, true, self.frame));
            }
        }
    }

    /// Returns the number of the request, to [`release`](Self::release) it by.
    pub(super) fn take(
        &mut self,
        device: &Device,
        name: &str,
        desc: Desc,
    ) -> Result<(usize, Object)> {
        require_support!(
            self.requests.len() < MOST_REQUESTS,
            format_args!("transient {name:?}"),
            ("its frame has had {MOST_REQUESTS} already"),
            "call `Transients::frame` for each frame, and share larger buffers among small uses",
        );
        let footprint = match (self.footprints.get(&desc), &desc) {
            (Some((_, known)), _) => *known,
            (None, Desc::Image(desc)) => desc.footprint(device.context(), name)?,
            (None, Desc::Buffer(desc)) => desc.footprint(device, name)?,
        };
        self.footprints.insert(desc, (self.frame, footprint));
        let Footprint { size, alignment, best_type: memory_type, .. } = footprint;
        let place @ (heap, offset) =
            match self.expected_place(footprint).or_else(|| self.free_place(footprint)) {
                Some(place) => place,
                None => {
                    let heap = ResourceHeap::new(device, "transients", size, memory_type)?;
                    self.heaps.push(Heap::new(heap, false, self.frame));
                    (self.heaps.len() - 1, 0)
                }
            };
        let object = self.heaps[heap].take(name, desc, offset..offset + size, self.frame)?;
        let item = Item { size, alignment, life: self.time..u32::MAX };
        self.time += 1;
        self.requests.push(Request { memory_type, item, place });
        Ok((self.requests.len() - 1, object))
    }

    pub(super) fn release(&mut self, request: usize) {
        let Request { item, place: (heap, offset), .. } = &mut self.requests[request];
        item.life.end = self.time;
        self.heaps[*heap].live.remove(offset);
    }

    fn expected_place(&self, footprint: Footprint) -> Option<(usize, u64)> {
        let (_, expected) = self.packed.get(self.requests.len())?;
        let offset = self.offsets[self.requests.len()];
        let is_main = |it: &Heap| it.is_main && it.heap.memory_type() == footprint.best_type;
        let heap = self.heaps.iter().position(is_main)?;
        let fits = footprint.size <= expected.size && offset.is_multiple_of(footprint.alignment);
        (fits && self.heaps[heap].is_free(offset..offset + footprint.size))
            .then_some((heap, offset))
    }

    fn free_place(&self, footprint: Footprint) -> Option<(usize, u64)> {
        let heaps = self.heaps.iter().enumerate();
        heaps.filter(|(_, it)| it.heap.memory_type() == footprint.best_type).find_map(
            |(index, heap)| {
                let live = heap.live.iter().map(|(start, end)| *start..*end);
                let offset = first_fit(live, footprint.size, footprint.alignment);
                (offset + footprint.size <= heap.heap.size()).then_some((index, offset))
            },
        )
    }
}

impl Heap {
    fn new(heap: ResourceHeap, is_main: bool, frame: u64) -> Self {
        Self { heap, is_main, needed: frame, live: BTreeMap::new(), objects: FxHashMap::default() }
    }

    fn is_free(&self, bytes: Span) -> bool {
        let before = self.live.range(..bytes.end).next_back();
        bytes.end <= self.heap.size() && before.is_none_or(|(_, end)| *end <= bytes.start)
    }

    fn take(&mut self, name: &str, desc: Desc, bytes: Span, frame: u64) -> Result<Object> {
        let objects = self.objects.entry((desc, bytes.start)).or_default();
        let (used, object) = match objects.iter().position(|(_, it)| *it.tracked().name == *name) {
            Some(index) => &mut objects[index],
            None => objects.push_mut(match &desc {
                Desc::Image(desc) => {
                    (frame, Object::Image(self.heap.create_image(name, desc, bytes.start)?))
                }
                Desc::Buffer(desc) => {
                    (frame, Object::Buffer(self.heap.create_buffer(name, desc, bytes.start)?))
                }
            }),
        };
        *used = frame;
        object.tracked().placed.iter().for_each(|placed| placed.renew());
        if !self.is_main {
            self.needed = frame;
        }
        self.live.insert(bytes.start, bytes.end);
        Ok(object.clone())
    }
}

impl Object {
    fn tracked(&self) -> &Tracked {
        match self {
            Self::Image(image) => &image.0.tracked,
            Self::Buffer(buffer) => &buffer.0.tracked,
        }
    }
}

//! Images.

use std::{fmt, sync::Arc};

use ash::vk;
use parking_lot::Mutex;

use super::{ImageDesc, heap::HeapMemory, view::Views};
use crate::{
    Block, Device, Result,
    context::{Allocation, Context},
    error::During,
    format,
    track::Shape,
    tracked::{Handle, Resource, Tracked},
};

/// An image. Clones share it, and submitted work keeps it alive.
///
/// There are no view objects to manage: name a part with [`mip`](Self::mip),
/// [`layer`](Self::layer) and the like, and the view is made and kept for you.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, texels: &[u8]) -> Result<()> {
/// let desc = ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [256, 256]).all_mips();
/// let rock = device.create_image("rock", &desc)?;
/// let mut cmd = device.encoder(Queue::Graphics)?;
/// cmd.write_image(rock.mip(0), texels)?;
/// cmd.generate_mips([&rock])?;
/// cmd.submit()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Image(pub(crate) Arc<Resource<ImageObject>>);

/// What each command checks comes first, to share cache lines.
#[repr(C)]
pub(crate) struct ImageObject {
    pub raw: vk::Image,
    pub shape: Shape,
    pub block: Block,
    pub(super) desc: ImageDesc,
    pub features: vk::FormatFeatureFlags,
    /// It is someone else's, and may be a swapchain's.
    pub imported: bool,
    pub(super) views: Views,
    /// It goes before the context, so that an owner can still use the device.
    backing: Backing,
    kept: Mutex<Vec<Box<dyn Send>>>,
    context: Arc<Context>,
}

pub(super) enum Backing {
    Allocation(Allocation),
    Imported {
        _owner: Box<dyn Send + Sync>,
    },
    Placed {
        _memory: Arc<HeapMemory>,
    },
    /// Its owner destroys the image, and then frees the memory.
    #[cfg(unix)]
    External {
        _owner: Box<dyn Send + Sync>,
    },
}

impl Device {
    /// Makes an image, whose contents are undefined. `name` appears in errors and debuggers.
    ///
    /// # Errors
    /// If the description contradicts itself, or the device cannot make such an image.
    pub fn create_image(&self, name: &str, desc: &ImageDesc) -> Result<Image> {
        let context = self.context();
        let block = desc.check(name)?;
        desc.check_support(context, name, block)?;
        // SAFETY: the description was checked above.
        let created =
            desc.with_create_info(context, |info| unsafe { context.create_bound_image(info) });
        let (raw, allocation) =
            created.during(format_args!("create image {name:?} of {:?}", desc.extent))?;
        context.name(raw, name);
        let backing = Backing::Allocation(allocation);
        Ok(Image::new(context, name, (desc, block), raw, backing, |_| ()).register())
    }
}

impl Image {
    pub(super) fn new(
        context: &Arc<Context>,
        name: &str,
        (desc, block): (&ImageDesc, Block),
        raw: vk::Image,
        backing: Backing,
        adjust: impl FnOnce(&mut Tracked),
    ) -> Self {
        let shape = Shape {
            aspects: format::aspects(desc.format),
            mips: desc.mips,
            layers: desc.layers,
            has_slices: desc.is_volume_target(),
        };
        let mut tracked = Tracked::new(context, name, Handle::Image(raw, shape), desc.concurrent);
        adjust(&mut tracked);
        tracked.status.lock().must_be_written = desc.must_be_written;
        let object = ImageObject {
            features: context.format_features(desc.format).optimal_tiling_features,
            imported: matches!(backing, Backing::Imported { .. }),
            desc: *desc,
            views: Views::default(),
            kept: Mutex::default(),
            context: context.clone(),
            raw,
            shape,
            block,
            backing,
        };
        Self(Arc::new(Resource { tracked, object }))
    }

    /// From here on any thread can find and use it, so its state must be true.
    pub(super) fn register(self) -> Self {
        self.0.tracked.context.registry.add(self.id(), &self.0);
        self
    }

    /// An image of a swapchain, which `owner` keeps alive. It starts out unavailable.
    pub(crate) fn of_swapchain(
        context: &Arc<Context>,
        name: &str,
        desc: &ImageDesc,
        raw: vk::Image,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        let backing = Backing::Imported { _owner: Box::new(owner) };
        let image = Self::new(context, name, (desc, desc.check(name)?), raw, backing, |it| {
            it.settles = false
        });
        image.0.tracked.status.lock().unavailable = true;
        Ok(image.register())
    }

    /// A number that no other object has had or will have.
    pub fn id(&self) -> u64 {
        self.0.tracked.id
    }

    /// The name it was given.
    pub fn name(&self) -> &str {
        &self.0.tracked.name
    }

    /// Its format.
    pub fn format(&self) -> vk::Format {
        self.0.object.desc.format
    }

    /// Whether it is 1D, 2D or 3D.
    pub fn kind(&self) -> vk::ImageType {
        self.0.object.desc.kind
    }

    /// Whether its layers are the faces of cubes.
    pub fn is_cube(&self) -> bool {
        self.0.object.desc.cube
    }

    /// The width and height of its first mip.
    pub fn size(&self) -> [u32; 2] {
        let [width, height, _] = self.0.object.desc.extent;
        [width, height]
    }

    /// The width, height and depth of a mip. No side is under 1.
    #[inline]
    pub fn extent(&self, mip: u32) -> [u32; 3] {
        self.0.object.desc.extent.map(|side| side.unbounded_shr(mip).max(1))
    }

    /// The number of mip levels.
    pub fn mip_count(&self) -> u32 {
        self.0.object.desc.mips
    }

    /// The number of array layers.
    pub fn layer_count(&self) -> u32 {
        self.0.object.desc.layers
    }

    /// The number of samples in each texel.
    pub fn samples(&self) -> u32 {
        self.0.object.desc.samples
    }

    /// What it may be used for.
    pub fn usage(&self) -> vk::ImageUsageFlags {
        self.0.object.desc.usage
    }

    /// The bytes of memory that it takes, or 0 if it is imported or external, or lies in a heap.
    pub fn memory_size(&self) -> u64 {
        match &self.0.object.backing {
            Backing::Allocation(memory) => memory.size(),
            Backing::Imported { .. } | Backing::Placed { .. } => 0,
            #[cfg(unix)]
            Backing::External { .. } => 0,
        }
    }

    /// Holds `value` until the image has been destroyed and its memory freed, which is after the
    /// last work that uses it. It is dropped on any thread, so its drop should be brief.
    pub fn keep(&self, value: impl Send + 'static) {
        self.0.object.kept.lock().push(Box::new(value));
    }

    /// Whether it is a transient, or was placed in a heap.
    pub fn is_placed(&self) -> bool {
        self.0.tracked.placed.is_some()
    }

    /// The raw handle.
    pub fn raw(&self) -> vk::Image {
        self.0.object.raw
    }
}

impl Drop for ImageObject {
    fn drop(&mut self) {
        for view in self.views.drain() {
            // SAFETY: submissions that used the image have retired, since they kept it alive.
            unsafe { self.context.raw.destroy_image_view(view, None) };
        }
        if matches!(self.backing, Backing::Allocation(_) | Backing::Placed { .. }) {
            // SAFETY: as above.
            unsafe { self.context.raw.destroy_image(self.raw, None) };
        }
        if let Backing::Allocation(allocation) = &self.backing {
            // SAFETY: its image has just gone.
            unsafe { self.context.blocks.free(allocation) };
        }
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Image {}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {:?} {:?}", self.0.tracked, self.extent(0), self.format())
    }
}

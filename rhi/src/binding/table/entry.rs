//! What goes into a table.

use std::sync::Arc;

use ash::vk::{self, ImageLayout as Layout, ImageViewType as View};

use crate::{
    Binding, BufferSlice, Device, ImageSlice, Result, Sampler,
    binding::{Content, Descriptors, set::Gathered},
    error::require_support,
    kinds::DescriptorKind as Kind,
    slot::Slot,
    tracked::BoundResource,
};

/// One entry of a [`TextureTable`](crate::TextureTable).
///
/// An image is seen as what its part is: 1D, 2D or 3D, a cube if that is six layers of a cube map,
/// and an array if there are more layers.
#[derive(Clone, Debug)]
#[must_use]
pub struct TableEntry<'a> {
    pub(super) kind: Kind,
    binding: Binding<'a>,
    view: Option<View>,
}

/// An entry that has been checked.
pub(super) struct Checked {
    pub kind: Kind,
    pub descriptor: Descriptor,
    /// With the layout that the descriptor names.
    pub resource: Option<BoundResource>,
    pub sampler: Option<Arc<dyn Send + Sync>>,
}

#[derive(Clone, Copy)]
pub(super) enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Buffer(vk::DescriptorBufferInfo),
}

impl<'a> TableEntry<'a> {
    fn new(kind: Kind, binding: Binding<'a>) -> Self {
        Self { kind, binding, view: None }
    }

    /// An image with its sampler, for `sampler2D[]` and its like.
    pub fn texture(image: impl Into<ImageSlice<'a>>, sampler: &'a Sampler) -> Self {
        Self::new(Kind::CombinedImageSampler, Binding::texture(image, sampler))
    }

    /// A sampled image, for `texture2D[]`, HLSL's `Texture2D[]` and their like. The shader must
    /// pick a sampler that suits its format.
    pub fn image(image: impl Into<ImageSlice<'a>>) -> Self {
        Self::new(Kind::SampledImage, Binding::image(image))
    }

    /// A sampler. The first ones also fill a sampler, or an array of them with a fixed size, that
    /// is declared in the table's set.
    pub fn sampler(sampler: &'a Sampler) -> Self {
        Self::new(Kind::Sampler, Binding::sampler(sampler))
    }

    /// A storage image, for `image2D[]`, HLSL's `RWTexture2D[]` and their like.
    pub fn storage_image(image: impl Into<ImageSlice<'a>>) -> Self {
        Self::new(Kind::StorageImage, Binding::image(image))
    }

    /// A storage buffer. The host cannot write a mapped one while work that reads the table runs.
    pub fn buffer(buffer: impl Into<BufferSlice<'a>>) -> Self {
        Self::new(Kind::StorageBuffer, Binding::buffer(buffer.into()))
    }

    /// Sees an image as another type, such as an array that has one layer.
    pub fn view(self, view: vk::ImageViewType) -> Self {
        Self { view: Some(view), ..self }
    }

    pub(super) fn check(self, device: &Device) -> Result<Checked> {
        let context = device.context();
        let kind = self.kind;
        require_support!(
            context.table_capacity(kind) > 0,
            "a texture table",
            ("on this device it cannot hold a {kind}"),
            "check `Features::storage_tables`, and bind it through a set",
        );
        let image = match &self.binding.0 {
            Content::Image(image) | Content::Texture(image, _) => Some(image),
            _ => None,
        };
        let slot = Slot {
            view: self.view.or(image.map(natural_view)).unwrap_or(View::TYPE_2D),
            multisampled: image.is_some_and(|it| it.image.samples() > 1),
            ..Slot::new(0, kind)
        };
        let mut descriptors = Descriptors::default();
        let mut gathered = Gathered::new(context, &device.0.staging);
        descriptors.add(context, (0, &slot), &self.binding, &mut gathered)?;
        let mut resource = gathered.bound.pop();
        if let Some(bound) = &resource {
            bound
                .resource
                .tracked
                .require_own_memory("be in a table", "bind it through a set, or push it")?;
        }
        if let (Some(image), Some(resource)) = (image, &mut resource) {
            resource.layout = layout(kind, image, resource.layout);
            descriptors.images[0].image_layout = resource.layout;
        }
        let descriptor = match descriptors.images.first() {
            Some(image) => Descriptor::Image(*image),
            None => Descriptor::Buffer(descriptors.buffers[0]),
        };
        Ok(Checked { kind, descriptor, resource, sampler: gathered.others.pop() })
    }
}

/// All entries of an image have one layout. One that may become a storage entry too is therefore
/// sampled in `GENERAL`, unless it comes with its sampler: such a texture is also bound directly.
fn layout(kind: Kind, image: &ImageSlice<'_>, usual: Layout) -> Layout {
    let is_storage = image.image.usage().contains(vk::ImageUsageFlags::STORAGE);
    match image.tracked().members.layout() {
        Some(known) if kind != Kind::StorageImage => known,
        None if kind == Kind::SampledImage && is_storage => Layout::GENERAL,
        _ => usual,
    }
}

fn natural_view(slice: &ImageSlice<'_>) -> View {
    let layers = slice.part.layers.len();
    let is_cubes = slice.image.is_cube() && layers.is_multiple_of(6);
    match (slice.image.kind(), layers) {
        (vk::ImageType::TYPE_3D, _) => View::TYPE_3D,
        (vk::ImageType::TYPE_1D, 1) => View::TYPE_1D,
        (vk::ImageType::TYPE_1D, _) => View::TYPE_1D_ARRAY,
        (_, 1) => View::TYPE_2D,
        (_, 6) if is_cubes => View::CUBE,
        _ if is_cubes => View::CUBE_ARRAY,
        _ => View::TYPE_2D_ARRAY,
    }
}

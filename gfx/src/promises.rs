//! What the public types promise beyond their signatures.

/// Taking `Send` or `Sync` from one of these would break its users.
const _: () = {
    use crate::{debug::*, sprites::*, text::*, textures::*};
    use crate::{decode, model::*, overlay::*, physics::*, pipelines::*, previews::*};
    const fn shared<T: Send + Sync>() {}
    shared::<(crate::Gpu, crate::GpuBuilder, crate::BuildError, SpriteRenderer)>();
    shared::<(TextureCache, TextureCacheBuilder, Texture, TextureSource, Loader, Load)>();
    shared::<(Drawer, FixedStep, Retained, DebugFrame, DebugRenderer, TextRenderer, TextBatch)>();
    shared::<(ShaderDrawer, Recorder, Replay, Handles)>();
    shared::<(decode::ImageFile, decode::DiskCache, decode::TextureData, decode::Error)>();
    shared::<(Compressor, StoredTexture, decode::TextureEntry, decode::Unencoded)>();
    shared::<(Model, ModelCache, ModelError, Pose, GpuModel, Skinner, ModelRenderer)>();
    shared::<(ForceDebugger, ForceReport, ForceOverlay, PhysicsOverlay, SkeletonOverlay)>();
    shared::<(Simulation, Character, CharacterDesc, CollisionGroups)>();
    shared::<(LivePipeline, PipelineVariants, ShaderSource, Previews, IconCache, FileType)>();
};

//! GPU jobs, a texture cache and debug drawing on raw Vulkan.

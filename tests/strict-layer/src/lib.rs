//! A Vulkan layer that proves queue ownership transfers, with or without a GPU.

//! Vulkan with derived barriers, queue ownership transfers and lifetimes.

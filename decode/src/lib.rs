//! Image files to thumbnails and texture data, on the CPU.

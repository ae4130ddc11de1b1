//! A first program, which `.ci/packages` builds in a new project that depends on `kelson-gfx` alone.

use kelson_gfx::{Gpu, TextureCache};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a picture")?;
    let gpu = Gpu::builder().build()?;
    let thumbnail = TextureCache::new(&gpu)?.thumbnail(path, 16);
    let [width, height] = thumbnail.wait()?.size();
    println!("{width}x{height}");
    assert_eq!(width.max(height), 16);
    Ok(())
}

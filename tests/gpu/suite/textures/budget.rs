//! What nobody holds stays within the budget.

use std::sync::Arc;

use kelson_gfx::runtime::Bytes;

use super::*;

#[test]
fn watched_files_that_grow_are_weighed_again() {
    const BUDGET: u64 = 600 << 10;
    on_one_topology(|rig| {
        let cache = TextureCache::builder(&open(rig, 2)?).budget(BUDGET).watch(true).build()?;
        let dir = tempfile::tempdir()?;
        let paths = Vec::from_iter((0..8).map(|n| put(&dir, format!("{n}.png"), flat(RED))));
        let handles = Vec::from_iter(paths.iter().map(|path| cache.thumbnail(path, 256)));
        handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
        assert_eq!(cache.stats().requests.evictions, 0);

        let large = png([256, 256], ramp);
        paths.iter().try_for_each(|path| fs::rename(put(&dir, "new", &large), path))?;
        eventually(|| handles.iter().all(|handle| handle.wait().unwrap().size() == [256; 2]));
        let each = handles[0].wait()?.image().memory_size();
        drop(handles);
        eventually(|| cache.stats().gpu_memory == BUDGET / each * each);
        assert_eq!(cache.stats().requests.retained_weight, cache.stats().gpu_memory);
        Ok(())
    });
}

/// Bytes whose life can be seen.
struct Counted(Arc<Vec<u8>>, Vec<u8>);

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        assert_eq!(self.0.len(), self.1.len());
        &self.1
    }
}

#[test]
fn sources_in_memory_count_also_when_they_fail_or_share_a_load() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let mut noise = fastrand::Rng::with_seed(1);
        let pixels = Vec::from_iter((0..128 * 128 * 4).map(|_| noise.u8(..)));
        let good = encode_png([128; 2], &pixels)?;
        let bad = vec![0; good.len()];
        for file in [good, bad].map(Arc::new) {
            let cache = TextureCache::builder(&gpu).budget(file.len() as u64 * 11 / 2).build()?;
            let ask = |name: u32| {
                let copy = Bytes::from_owner(Counted(file.clone(), file.to_vec()));
                let handle = cache.thumbnail(TextureSource::bytes(name.to_string(), copy), 4);
                assert_eq!(handle.wait().is_ok(), file[0] != 0);
                handle
            };
            let copies = || Arc::strong_count(&file) - 1;
            (0..20).for_each(|name| drop(ask(name)));
            eventually(|| copies() == 5);

            // The second of each pair keeps the first one's copy too, after that is evicted.
            (20..30).for_each(|name| drop([ask(name), ask(name)]));
            eventually(|| copies() == 4);
        }
        Ok(())
    });
}

//! Files that do not load, and asking for them again.

use kelson_gfx::decode::{self, Cause, Limits};

use super::*;

fn cause(handle: &Handle<Texture>) -> Cause {
    handle.wait().unwrap_err().downcast_ref::<decode::Error>().unwrap().cause().clone()
}

#[test]
#[cfg(unix)]
fn each_bad_file_fails_alone_with_its_name_and_cause() {
    use std::os::unix::ffi::OsStrExt;
    on_one_topology(|rig| {
        let cache = cache(rig)?;
        let dir = tempfile::tempdir()?;
        let whole = png([64, 64], ramp);
        let at = |name| dir.path().join(name);
        assert!(std::process::Command::new("mkfifo").arg(at("pipe.png")).status()?.success());
        std::os::unix::fs::symlink("loop.png", at("loop.png"))?;
        let bad = [
            (put(&dir, "empty.png", ""), "empty"),
            (put(&dir, "lfs.png", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
            (put(&dir, "cut.png", &whole[..whole.len() / 2]), "truncated"),
            (put(&dir, "text.png", "These are words, and no picture."), "not a picture"),
            (dir.path().to_owned(), "folder"),
            (at("pipe.png"), "named pipe"),
            (at("nothing.png"), "missing"),
            (at("loop.png"), "symbolic links"),
        ];
        let names = [&b"with space.png"[..], "été 写真.png".as_bytes(), b"\xff\xfe.png"];
        let good = names.map(|name| put(&dir, std::ffi::OsStr::from_bytes(name), &whole));
        for options in [LoadOptions::thumbnail(16), LoadOptions::texture()] {
            let good = good.each_ref().map(|path| cache.load(path, options));
            for (path, cause) in &bad {
                let message = cache.load(path, options).wait().unwrap_err().to_string();
                let rest = message.strip_prefix(path.to_str().unwrap());
                assert!(rest.is_some_and(|rest| rest.contains(cause)), "{message}");
            }
            good.iter().try_for_each(|handle| handle.wait().map(drop))?;
        }
        let error = cache.texture(TextureSource::bytes("logo", &b""[..])).wait().unwrap_err();
        assert_eq!(error.to_string(), "logo: the file is empty");
        Ok(())
    });
}

#[test]
fn a_file_over_the_limits_is_refused_before_any_decode() {
    on_one_topology(|rig| {
        let mut limits = Limits::default();
        limits.side = 7;
        let cache = TextureCache::builder(&open(rig, 1)?).limits(limits).build()?;
        let refusal = cause(&cache.thumbnail(in_memory(flat(RED)), 4));
        assert!(matches!(refusal, Cause::TooLarge { found: 8, allowed: 7, .. }));
        assert_eq!(cache.stats().decodes, 0);
        Ok(())
    });
}

#[test]
fn a_failure_is_not_retried_on_every_frame_but_can_be() {
    on_one_topology(|rig| {
        let gpu = open(rig, 2)?;
        let dir = tempfile::tempdir()?;
        let whole = png([64, 64], ramp);
        let cache = TextureCache::builder(&gpu).retry_after(Duration::from_secs(3600)).build()?;
        let hasty = TextureCache::builder(&gpu).retry_after(Duration::from_millis(20)).build()?;
        let paths = [dir.path().join("late.png"), put(&dir, "half.png", &whole[..whole.len() / 2])];
        for _ in 0..100 {
            let causes = paths.each_ref().map(|path| cause(&cache.thumbnail(path, 16)));
            assert_eq!(causes, [Cause::Missing, Cause::Truncated]);
        }
        assert_eq!((cache.stats().requests.misses, cache.stats().decodes), (2, 1));
        let stand_in = cache.image_or_placeholder(&cache.thumbnail(&paths[0], 16));
        assert_eq!(stand_in.name(), "failed texture");
        assert_eq!(cause(&hasty.thumbnail(&paths[0], 16)), Cause::Missing);

        paths.iter().try_for_each(|path| fs::write(path, &whole))?;
        cache.invalidate(&paths[0]);
        cache.thumbnail(&paths[0], 16).wait()?;
        assert_eq!(cause(&cache.thumbnail(&paths[1], 16)), Cause::Truncated);
        cache.invalidate_failures();
        cache.thumbnail(&paths[1], 16).wait()?;
        eventually(|| hasty.thumbnail(&paths[0], 16).wait().is_ok());
        Ok(())
    });
}

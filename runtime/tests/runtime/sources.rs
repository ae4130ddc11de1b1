use std::fs;
use std::io::{self, ErrorKind};

use kelson_runtime::{Source, write_atomically};

#[test]
fn every_kind_reads_the_same_ranges_and_names_itself_in_errors() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("digits");
    fs::write(&path, "0123456789").unwrap();
    // SAFETY: nothing writes to the file.
    let mapped = unsafe { Source::mapped(&path) }.unwrap();
    let memory = Source::memory("digits", "0123456789");
    for source in [Source::file(&path), mapped, memory, Source::embedded("digits", b"0123456789")] {
        assert_eq!((source.size().unwrap(), source.read().unwrap()), (10, "0123456789".into()));
        assert_eq!(source.read_range(2..=4).unwrap(), "234");
        assert_eq!(source.read_range(10..).unwrap(), "");
        let past_the_end =
            [source.read_range(5..11), source.read_range(11..), source.read_range(..=u64::MAX)];
        for error in past_the_end.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
            assert!(error.to_string().contains("digits"), "{error}");
        }
        let backwards = std::ops::Range { start: 4, end: 2 };
        assert_eq!(source.read_range(backwards).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn what_is_no_file_or_is_read_only_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        Source::file(folder.path().join("no")).read().unwrap_err().kind(),
        ErrorKind::NotFound
    );
    let source = Source::file(folder.path());
    assert!(source.read().unwrap_err().to_string().ends_with("it is not a regular file"));
    assert!(source.write("x").unwrap_err().to_string().ends_with("it is not a regular file"));
    assert_eq!(
        Source::embedded("icon", b"").write("x").unwrap_err().kind(),
        ErrorKind::PermissionDenied
    );
}

#[test]
fn a_write_shows_all_at_once_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::file(folder.path().join("settings"));
    source.write("old").unwrap();
    let failed = write_atomically(source.name(), |file| {
        file.write_all(b"half")?;
        file.flush()?;
        assert_eq!(source.read()?, "old");
        Err(io::Error::other("disk full"))
    });
    assert!(failed.unwrap_err().to_string().ends_with("settings: disk full"));
    assert_eq!((source.read().unwrap(), fs::read_dir(&folder).unwrap().count()), ("old".into(), 1));
    source.write("new").unwrap();
    assert_eq!(source.read().unwrap(), "new");
}

#[cfg(unix)]
#[test]
fn a_write_keeps_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    Source::file(&link).write("new").unwrap();
    assert!(link.is_symlink() && fs::read(&file).unwrap() == b"new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_write_through_a_link_makes_its_missing_file_and_refuses_a_loop() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let [file, link, ring] = ["file", "link", "ring"].map(|name| folder.path().join(name));
    symlink("file", &link).unwrap();
    Source::file(&link).write("new").unwrap();
    assert!(link.is_symlink() && fs::read(file).unwrap() == b"new");
    symlink("ring", &ring).unwrap();
    let error = Source::file(&ring).write("new").unwrap_err();
    assert!(error.to_string().ends_with("ring: its symbolic links form a loop"));
}

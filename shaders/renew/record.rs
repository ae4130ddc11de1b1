//! Knows whether committed SPIR-V is stale, without a compiler.
//!
//! Beside each `NAME.vert` lie `NAME.vert.spv` and `NAME.vert.sum`. The latter lists a checksum of
//! the SPIR-V and of each file it was made from, by its path in the repository. The outputs of
//! a built-in shader lie in the crate that draws with it instead.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The first folder is also on the include path of the others.
pub(crate) const FOLDERS: [&str; 8] = [
    "shaders/glsl",
    "tests/bench/shaders",
    "tests/compatibility/current/shaders",
    "tests/gpu/shaders",
    "tests/manual/guide/shaders",
    "samples/cli/shaders",
    "samples/cli/examples/shaders",
    "samples/sandbox/shaders",
];

/// The folder that gets the outputs of each folder of built-in shaders.
const OUTPUTS: [(&str, &str); 9] = [
    ("shaders/glsl/compress", "gfx/core/spirv/compress"),
    ("shaders/glsl/debug", "gfx/debug/spirv/debug"),
    ("shaders/glsl/egui", "gfx/egui/spirv/egui"),
    ("shaders/glsl/graph", "gfx/graph/spirv/graph"),
    ("shaders/glsl/model", "gfx/models/spirv/model"),
    ("shaders/glsl/previews", "gfx/previews/spirv/previews"),
    ("shaders/glsl/scene", "gfx/scene/spirv/scene"),
    ("shaders/glsl/sprite", "gfx/core/spirv/sprite"),
    ("shaders/glsl/text", "gfx/core/spirv/text"),
];

/// Change the number along with the format or the compiler's options: it renews every shader.
const HEADER: &str = "kelson-shader-sum 1";

pub(crate) fn repository() -> &'static Path {
    let mut dirs = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    dirs.find(|dir| dir.join(FOLDERS[0]).is_dir()).expect("the crate is inside the repository")
}

/// Where the `spv` or the `sum` of `source` belongs.
pub(crate) fn output(root: &Path, source: &Path, extension: &str) -> PathBuf {
    let file = source.with_added_extension(extension);
    let moved = |(from, to): &(&str, &str)| {
        Some(root.join(to).join(file.strip_prefix(root.join(from)).ok()?))
    };
    OUTPUTS.iter().find_map(moved).unwrap_or(file)
}

/// Every shader source under `root`.
pub(crate) fn sources(root: &Path) -> io::Result<Vec<PathBuf>> {
    files(
        root,
        &[
            "vert", "tesc", "tese", "geom", "task", "mesh", "frag", "comp", "rgen", "rmiss",
            "rchit", "rahit", "rint", "rcall",
        ],
    )
}

/// Outputs whose source is gone.
pub(crate) fn orphans(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut outputs = files(root, &["spv", "sum"])?;
    for source in sources(root)? {
        let own = ["spv", "sum"].map(|extension| output(root, &source, extension));
        outputs.retain(|file| !own.contains(file));
    }
    Ok(outputs)
}

fn files(root: &Path, extensions: &[&str]) -> io::Result<Vec<PathBuf>> {
    let folders = FOLDERS.into_iter().chain(OUTPUTS.map(|(_, folder)| folder));
    let mut dirs: Vec<_> = folders.map(|f| root.join(f)).filter(|d| d.is_dir()).collect();
    let mut found = Vec::new();
    while let Some(dir) = dirs.pop() {
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            if path.is_dir() {
                dirs.push(path);
            } else if extensions.iter().any(|&e| path.extension() == Some(e.as_ref())) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Writes the SPIR-V of `source`, and the record that it was made from `inputs`.
pub(crate) fn write(
    root: &Path,
    source: &Path,
    spirv: &[u32],
    inputs: &[PathBuf],
) -> io::Result<()> {
    let spv = output(root, source, "spv");
    let sum = output(root, source, "sum");
    spv.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&spv, spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
    let root = root.canonicalize()?;
    let mut record = format!("{HEADER}\n");
    for file in inputs.iter().chain([&spv]) {
        let file = file.canonicalize()?;
        let name = file.strip_prefix(&root).map_err(|_| {
            io::Error::other(format!("{} is outside the repository", file.display()))
        })?;
        record += &format!("{} {}\n", checksum(&file)?, portable(name));
    }
    fs::write(sum, record)
}

/// Why `source` must be compiled again, if it must.
pub(crate) fn staleness(root: &Path, source: &Path) -> Option<String> {
    let Ok(record) = fs::read_to_string(output(root, source, "sum")) else {
        return Some("it was never compiled".to_owned());
    };
    let rows: Vec<_> = record.lines().skip(1).filter_map(|row| row.split_once(' ')).collect();
    let lists = |file: &Path| rows.iter().any(|(_, name)| root.join(name) == file);
    if record.lines().next() != Some(HEADER)
        || !lists(source)
        || !lists(&output(root, source, "spv"))
    {
        return Some("its record is for another file or format".to_owned());
    }
    let changed =
        |(sum, name): &&(&str, &str)| !checksum(&root.join(name)).is_ok_and(|s| s == *sum);
    rows.iter().find(changed).map(|(_, name)| format!("{name} has changed"))
}

fn portable(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// FNV-1a. Text counts without carriage returns, which git may add on checkout.
fn checksum(file: &Path) -> io::Result<String> {
    let mut bytes = fs::read(file)?;
    if file.extension() != Some("spv".as_ref()) {
        bytes.retain(|&byte| byte != b'\r');
    }
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    Ok(format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)))
}

//! Makes the layer and lavapipe loadable in a test process, with nothing installed.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io, mem, process};

use crate::intercept::entry::{self, Negotiate};
use crate::topology::device_is_chosen;

const MANIFEST: &str = include_str!("../VkLayer_KELSON_strict.json");

/// Why the layer cannot be used in this process.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

/// Prepares this process, once: makes the layer loadable by [`NAME`](crate::NAME), and leaves
/// lavapipe as the only driver unless `KELSON_DEVICE` is set or the loader's own variables choose
/// the drivers.
///
/// It does so by setting the loader's environment variables, which C code must not read meanwhile.
/// So every test of the binary calls this, or [`Layer::new`](crate::Layer::new), before it touches
/// Vulkan or a window system.
///
/// # Errors
///
/// If lavapipe is not installed, the layer's shared library is neither beside the executable nor on
/// the library path, or its manifest cannot be written.
pub fn setup() -> Result<(), SetupError> {
    static DONE: OnceLock<Result<(), SetupError>> = OnceLock::new();
    DONE.get_or_init(|| prepare().map_err(SetupError)).clone()
}

fn prepare() -> Result<(), String> {
    let library = find_library()?;
    redirect(&library).map_err(|error| format!("cannot load {}: {error}", library.display()))?;
    let manifests = write_manifest(&library)
        .map_err(|error| format!("cannot write the strict layer's manifest: {error}"))?;

    // The loader ignores the second variable when the first is set.
    let name = variable("VK_LAYER_PATH").map_or("VK_ADD_LAYER_PATH", |_| "VK_LAYER_PATH");
    let paths = env::join_paths(paths_in(name).into_iter().chain([manifests]));
    set(name, paths.map_err(|error| format!("cannot extend {name}: {error}"))?);

    if !device_is_chosen() {
        if variable("VK_DRIVER_FILES").or_else(|| variable("VK_ICD_FILENAMES")).is_none() {
            set("VK_DRIVER_FILES", find_lavapipe()?);
        }
        // Mesa's implicit layer would connect to the display to sort a list of one device.
        set("NODEVICE_SELECT", "1");
    }
    Ok(())
}

fn find_library() -> Result<PathBuf, String> {
    let name = libloading::library_filename("kelson_strict_layer");
    let beside = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let folders = beside.iter().flat_map(|dir| [dir.clone(), dir.join("../deps")]);
    let searched = ["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PATH"].map(paths_in);
    let mut candidates = folders.chain(searched.into_iter().flatten());
    candidates.find_map(|dir| dir.join(&name).canonicalize().ok()).ok_or_else(|| {
        format!(
            "{} is neither beside the executable nor on the library path; \
            `cargo build -p kelson-strict-layer` makes it",
            name.display()
        )
    })
}

/// Has the shared library hand the loader this executable's copy of the layer, so that tests and
/// hooks share ordinary Rust values and no Rust type crosses between two builds.
fn redirect(path: &Path) -> Result<(), libloading::Error> {
    // SAFETY: the library is this crate, which has no initialisers.
    let library = unsafe { libloading::Library::new(path) }?;
    // SAFETY: this is the signature of `entry::kelson_strict_layer_redirect`.
    let redirect =
        unsafe { library.get::<extern "C" fn(Negotiate)>(b"kelson_strict_layer_redirect") }?;
    redirect(entry::negotiate);
    // Unloading it would forget the redirection.
    mem::forget(library);
    Ok(())
}

/// Returns the folder that holds the manifest.
fn write_manifest(library: &Path) -> io::Result<PathBuf> {
    let path = library.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let text = MANIFEST.replace("libkelson_strict_layer.so", &path);
    let write = |dir: PathBuf| {
        fs::create_dir_all(&dir)?;
        // Other test processes may be reading it.
        let draft = dir.join(format!("{}.draft", process::id()));
        fs::write(&draft, &text)?;
        fs::rename(draft, dir.join("VkLayer_KELSON_strict.json"))?;
        Ok(dir)
    };
    write(library.with_file_name("kelson-strict-layer.d")).or_else(|_: io::Error| {
        let mut hasher = DefaultHasher::new();
        (library, variable("HOME")).hash(&mut hasher);
        write(env::temp_dir().join(format!("kelson-strict-layer-{:x}", hasher.finish())))
    })
}

fn find_lavapipe() -> Result<PathBuf, String> {
    let standard = ["/usr/local/share", "/usr/share", "/etc", "/opt/homebrew/share"];
    let names = [format!("lvp_icd.{}.json", env::consts::ARCH), "lvp_icd.json".to_owned()];
    let roots = paths_in("XDG_DATA_DIRS").into_iter().chain(standard.map(PathBuf::from));
    roots
        .flat_map(|root| names.each_ref().map(|name| root.join("vulkan/icd.d").join(name)))
        .find(|path| path.is_file())
        .ok_or_else(|| {
            "lavapipe is not installed: install it (mesa-vulkan-drivers on Debian), name its \
            manifest in VK_DRIVER_FILES, or choose a GPU with KELSON_DEVICE"
                .to_owned()
        })
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn paths_in(name: &str) -> Vec<PathBuf> {
    variable(name).map(|paths| env::split_paths(&paths).collect()).unwrap_or_default()
}

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: Rust code reads the environment under a lock, and threads that will call the C code
    // that reads it are waiting in `setup`, as its documentation asks.
    unsafe { env::set_var(name, value) }
}

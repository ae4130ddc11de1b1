//! For the commands that open a window unless they are given `--out`.

use std::path::Path;

use anyhow::{Result, bail};
use kelson_gfx::Color;
use kelson_gfx::runtime::BoxError;
use kelson_gfx::viewer::{Viewer, ViewerError, ViewerFrame};

use crate::status::CannotRun;

/// Behind debug drawing, live and replayed.
pub(crate) const BACKGROUND: Color = Color::hex(0x14171f);

/// Saves the viewer's last frame to `out`, or shows its window.
pub(crate) fn run(
    viewer: &Viewer,
    out: Option<&Path>,
    draw: impl FnMut(&mut ViewerFrame<'_>) -> Result<(), BoxError>,
) -> Result<()> {
    let result = match out {
        Some(path) => viewer.save(path, draw),
        None => viewer.show(draw),
    };
    if let Err(error @ ViewerError::NoWindow(_)) = &result {
        bail!(CannotRun::new(format!("{error}\nUse --out FILE to write a picture instead.")));
    }
    Ok(result?)
}

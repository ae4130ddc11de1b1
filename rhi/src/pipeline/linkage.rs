//! Whether the stages of a graphics pipeline fit each other, and its targets.

use std::fmt;

use spirv::BuiltIn;

use super::{Targets, stages::Stage};
use crate::{Result, error::require, format::Numeric, kinds::ShaderStage, reflect::Location};

/// `stages` are in the order in which they run. `points` says whether points need their size.
pub(super) fn check(
    object: &dyn fmt::Display,
    stages: &[Stage<'_>],
    points: bool,
    targets: &Targets,
) -> Result<()> {
    for [before, after] in stages.array_windows() {
        for input in &after.interface.inputs {
            let feeds = |output: &&Location| {
                (output.location, output.numeric, output.width, output.per_primitive)
                    == (input.location, input.numeric, input.width, input.per_primitive)
            };
            let outputs = before.interface.outputs.iter().filter(feeds);
            let written = outputs.fold(0, |all, output| all | output.components);
            require!(
                input.components & !written == 0,
                object,
                ("{after} reads {input}, which {before} does not write"),
                "declare the output and the input alike",
            );
        }
    }
    if let Some(last) = stages.iter().rfind(|stage| stage.kind != ShaderStage::Fragment) {
        require!(
            !points || last.interface.built_in_outputs.contains(&BuiltIn::PointSize),
            object,
            ("it draws points, and {last} does not write their size"),
            "write `gl_PointSize`, or the built-in `PointSize` of your language",
        );
    }
    for output in fragment_outputs(stages) {
        let Some(&format) = targets.color_formats().get(output.location as usize) else { continue };
        require!(
            output.numeric == Numeric::of(format),
            object,
            ("its fragment shader writes {output}, where the attachment is {format:?}"),
            "match the shader's kind of number to the format",
        );
    }
    Ok(())
}

fn fragment_outputs<'a>(stages: &'a [Stage<'_>]) -> impl Iterator<Item = &'a Location> {
    let fragment = stages.iter().filter(|stage| stage.kind == ShaderStage::Fragment);
    fragment.flat_map(|stage| &stage.interface.outputs).filter(|output| output.index == 0)
}

/// The channels of a colour attachment that the fragment shader gives a value, from bit 0 for red.
pub(super) fn written_channels(stages: &[Stage<'_>], attachment: u32) -> u32 {
    let outputs = fragment_outputs(stages).filter(|output| output.location == attachment);
    outputs.fold(0, |all, output| all | output.components)
}

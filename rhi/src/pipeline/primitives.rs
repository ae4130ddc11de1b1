//! The primitives that pass from a pipeline's topology, through its tessellation and geometry
//! stages, to the rasterizer. Each stage must take what the one before gives. A mesh shader stands
//! for all of that.

use std::fmt;

use ash::vk::PrimitiveTopology as Topology;
use spirv::{BuiltIn, ExecutionMode as Mode};

use super::{Targets, mesh, stages::Stage};
use crate::{
    Result,
    context::Context,
    error::{refusal, require, require_support},
    kinds::ShaderStage,
    reflect::Location,
};

#[derive(Clone, Copy, PartialEq)]
enum Primitive {
    Points,
    Lines,
    LinesWithAdjacency,
    Triangles,
    TrianglesWithAdjacency,
    Patches,
}

/// What a geometry shader may declare as its input.
const GEOMETRY_INPUTS: [(Mode, Primitive); 5] = [
    (Mode::InputPoints, Primitive::Points),
    (Mode::InputLines, Primitive::Lines),
    (Mode::InputLinesAdjacency, Primitive::LinesWithAdjacency),
    (Mode::Triangles, Primitive::Triangles),
    (Mode::InputTrianglesAdjacency, Primitive::TrianglesWithAdjacency),
];

/// The part of a graphics pipeline that comes before the rasterizer.
pub(super) struct PreRasterization<'a> {
    pub context: &'a Context,
    pub object: &'a dyn fmt::Display,
    pub stages: &'a [Stage<'a>],
    pub topology: Topology,
    /// The control points of a patch, with tessellation.
    pub patch_size: u32,
}

impl PreRasterization<'_> {
    /// Returns whether its last stage must give points their size.
    pub(super) fn check(&self, targets: &Targets) -> Result<bool> {
        if targets.views() != 0 {
            self.check_views()?;
        }
        if let Some(mesh) = self.stage(ShaderStage::Mesh) {
            mesh::check(self.context, self.object, self.stage(ShaderStage::Task), mesh, targets)?;
            self.check_primitive_id(mesh)?;
            return Ok(mesh.interface.mode(Mode::OutputPoints).is_some());
        }
        let mut primitive = self.assembled()?;
        let control = self.stage(ShaderStage::TessellationControl);
        let tessellation = control.zip(self.stage(ShaderStage::TessellationEvaluation));
        require!(
            tessellation.is_some() == (primitive == Primitive::Patches),
            self.object,
            (
                "its topology is {:?}, but it has {} tessellation shaders",
                self.topology,
                if tessellation.is_some() { "two" } else { "no" }
            ),
            "draw patches with `GraphicsDesc::tessellation`, which sets the topology",
        );
        if let Some(stages) = tessellation {
            primitive = self.tessellated(stages.into())?;
        }
        let geometry = self.stage(ShaderStage::Geometry);
        let mut points = primitive == Primitive::Points;
        if let Some(geometry) = geometry {
            self.check_geometry(geometry, primitive)?;
            points = geometry.interface.mode(Mode::OutputPoints).is_some();
        }
        // Without that feature, the points of these stages are one pixel.
        let sized = self.context.enabled.set.has("shader_tessellation_and_geometry_point_size");
        Ok(points && (sized || (tessellation.is_none() && geometry.is_none())))
    }

    fn stage(&self, kind: ShaderStage) -> Option<&Stage<'_>> {
        self.stages.iter().find(|stage| stage.kind == kind)
    }

    fn require_feature(&self, feature: &str, what: &str) -> Result<()> {
        require_support!(
            self.context.enabled.set.has(feature),
            self.object,
            ("it has {what}, but this device lacks the feature `{feature}`"),
            "do without, or choose a device that has it with `DeviceBuilder::require`",
        );
        Ok(())
    }

    fn require_within(&self, count: u32, most: u32, what: &str) -> Result<()> {
        require_support!(
            (1..=most).contains(&count),
            self.object,
            ("it has {count} {what}, but this device takes 1 to {most}"),
            "keep within that",
        );
        Ok(())
    }

    fn assembled(&self) -> Result<Primitive> {
        let primitive = match self.topology {
            Topology::POINT_LIST => Primitive::Points,
            Topology::LINE_LIST | Topology::LINE_STRIP => Primitive::Lines,
            Topology::TRIANGLE_LIST | Topology::TRIANGLE_STRIP => Primitive::Triangles,
            Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY => {
                Primitive::LinesWithAdjacency
            }
            Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                Primitive::TrianglesWithAdjacency
            }
            Topology::PATCH_LIST => Primitive::Patches,
            other => {
                let remedy = "use a list or a strip";
                return Err(refusal!(
                    Misuse,
                    self.object,
                    ("Kelson has no topology {other:?}"),
                    remedy
                ));
            }
        };
        if matches!(primitive, Primitive::LinesWithAdjacency | Primitive::TrianglesWithAdjacency) {
            self.require_feature("geometry_shader", "a topology with adjacency")?;
        }
        Ok(primitive)
    }

    /// The one value that the two tessellation stages declare. Either may leave it to the other.
    fn agreed<T: PartialEq + fmt::Debug>(&self, what: &str, declared: [Option<T>; 2]) -> Result<T> {
        match declared {
            [Some(control), Some(evaluation)] if control != evaluation => Err(refusal!(
                Misuse,
                self.object,
                ("its tessellation shaders give {what} as {control:?} and as {evaluation:?}"),
                "declare it alike, or in only one of them",
            )),
            [Some(value), _] | [None, Some(value)] => Ok(value),
            [None, None] => Err(refusal!(
                Misuse,
                self.object,
                ("neither of its tessellation shaders gives {what}"),
                "declare it in one of them",
            )),
        }
    }

    fn tessellated(&self, stages: [&Stage<'_>; 2]) -> Result<Primitive> {
        self.require_feature("tessellation_shader", "tessellation shaders")?;
        let most = self.context.limits().max_tessellation_patch_size;
        self.require_within(self.patch_size, most, "control points in a patch")?;
        let vertices = stages.map(|stage| stage.operand(Mode::OutputVertices));
        let vertices = self.agreed("the size of the output patch", vertices)?;
        self.require_within(vertices, most, "vertices in an output patch")?;

        let domains = [Mode::Triangles, Mode::Quads, Mode::Isolines];
        let domain = |stage: &Stage<'_>| {
            domains.into_iter().find(|mode| stage.interface.mode(*mode).is_some())
        };
        let isolines = self.agreed("the domain", stages.map(domain))? == Mode::Isolines;
        let points = stages.iter().any(|stage| stage.interface.mode(Mode::PointMode).is_some());
        let has = self.context.adapter.portability;
        for (lacks, what) in
            [(isolines && !has.isolines, "isolines"), (points && !has.tessellated_points, "points")]
        {
            require_support!(
                !lacks,
                self.object,
                ("this portability device cannot tessellate into {what}"),
                "tessellate into triangles",
            );
        }
        Ok(match (points, isolines) {
            (true, _) => Primitive::Points,
            (false, true) => Primitive::Lines,
            (false, false) => Primitive::Triangles,
        })
    }

    fn check_geometry(&self, stage: &Stage<'_>, given: Primitive) -> Result<()> {
        self.require_feature("geometry_shader", "a geometry shader")?;
        let interface = &stage.interface;
        let taken = GEOMETRY_INPUTS.into_iter().find(|(mode, _)| interface.mode(*mode).is_some());
        let taken = taken.map_or(Primitive::Patches, |(_, primitive)| primitive);
        require!(
            taken == given,
            self.object,
            ("{stage} takes {taken}, but is given {given}"),
            "match the shader's input to the topology, or to what tessellation makes",
        );
        let limits = self.context.limits();
        let vertices = stage.operand(Mode::OutputVertices).unwrap_or(0);
        let invocations = stage.operand(Mode::Invocations).unwrap_or(1);
        let end = |all: &[Location]| all.iter().map(Location::end).max().unwrap_or(1);
        let components: u32 = interface.outputs.iter().map(|one| one.components.count_ones()).sum();
        // The position takes four more.
        let total = vertices.saturating_mul(components + 4);
        for (count, most, what) in [
            (vertices, limits.max_geometry_output_vertices, "geometry output vertices"),
            (invocations, limits.max_geometry_shader_invocations, "geometry invocations"),
            (
                end(&interface.inputs),
                limits.max_geometry_input_components,
                "geometry input components",
            ),
            (
                end(&interface.outputs),
                limits.max_geometry_output_components,
                "geometry output components",
            ),
            (
                total,
                limits.max_geometry_total_output_components,
                "geometry output components in all",
            ),
        ] {
            self.require_within(count, most, what)?;
        }
        self.check_primitive_id(stage)
    }

    /// Where a shader makes the primitives, nothing else numbers them.
    fn check_primitive_id(&self, stage: &Stage<'_>) -> Result<()> {
        if let Some(fragment) = self.stage(ShaderStage::Fragment) {
            require!(
                !fragment.interface.built_in_inputs.contains(&BuiltIn::PrimitiveId)
                    || stage.interface.built_in_outputs.contains(&BuiltIn::PrimitiveId),
                self.object,
                ("{fragment} reads the primitive's id, which {stage} does not write"),
                "write `gl_PrimitiveID` there",
            );
        }
        Ok(())
    }

    fn check_views(&self) -> Result<()> {
        for (kind, feature, what) in [
            (
                ShaderStage::TessellationControl,
                "multiview_tessellation_shader",
                "tessellation and a view mask",
            ),
            (
                ShaderStage::Geometry,
                "multiview_geometry_shader",
                "a geometry shader and a view mask",
            ),
            (ShaderStage::Mesh, "multiview_mesh_shader", "a mesh shader and a view mask"),
        ] {
            self.stage(kind).map_or(Ok(()), |_| self.require_feature(feature, what))?;
        }
        for stage in self.stages {
            let interface = &stage.interface;
            let mut built_ins = interface.built_in_inputs.iter().chain(&interface.built_in_outputs);
            require!(
                built_ins.all(|built_in| *built_in != BuiltIn::Layer),
                self.object,
                ("it has a view mask, and {stage} uses the layer"),
                "use `gl_ViewIndex` in place of `gl_Layer`, or leave out the mask",
            );
        }
        Ok(())
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Points => "points",
            Self::Lines => "lines",
            Self::LinesWithAdjacency => "lines with adjacency",
            Self::Triangles => "triangles",
            Self::TrianglesWithAdjacency => "triangles with adjacency",
            Self::Patches => "patches",
        })
    }
}

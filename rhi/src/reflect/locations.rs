//! The inputs and outputs of a stage, by location.

use spirv::{Decoration, StorageClass};

use super::{
    EntryPoint, Fault, Id, Result,
    declarations::{Declarations, Element, Numbers},
};
use crate::format::Numeric;

/// Far more than any device has. It bounds the work on a damaged module.
const MAX_PARTS: usize = 4096;

/// A scalar or a vector, or the part of one that lies in one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub location: u32,
    /// A bit for each of the four 32-bit components that it covers.
    pub components: u32,
    pub numeric: Numeric,
    /// The bits of each number.
    pub width: u32,
    /// 1 for the second source of dual-source blending.
    pub index: u32,
    /// A mesh shader gives it for each primitive, and not for each vertex.
    pub per_primitive: bool,
}

impl Location {
    /// How many components there are from the start of location 0 to its end.
    pub(crate) fn end(&self) -> u32 {
        self.location.saturating_mul(4).saturating_add(32 - self.components.leading_zeros())
    }
}

/// A type that is still to be laid out. Without a location, it follows the one before.
struct Part {
    ty: Id,
    location: Option<u32>,
    component: u32,
    per_primitive: bool,
}

/// The user-defined variables of one storage class, `Input` or `Output`.
pub(super) fn of(
    declarations: &Declarations<'_>,
    entry: &EntryPoint,
    class: StorageClass,
) -> Result<Vec<Location>> {
    let module = declarations.module;
    let mut found = Vec::new();
    let mut budget = MAX_PARTS;
    for &id in &entry.variables {
        let variable =
            declarations.variables.get(&id).ok_or(Fault::Damaged("a variable is missing"))?;
        let decoration = |decoration| module.decoration(id, decoration);
        if variable.class != Some(class) || decoration(Decoration::BuiltIn).is_some() {
            continue;
        }
        let whole = declarations.ty(variable.ty)?;
        let per_patch = decoration(Decoration::Patch).is_some()
            || matches!(whole.element, Element::Struct { id, .. }
                if module.of_member(id, 0, Decoration::Patch).is_some());
        let per_vertex = entry.stage.row().per_vertex[usize::from(class == StorageClass::Output)];
        let arrayed = (per_vertex && !per_patch) || decoration(Decoration::PerVertexKHR).is_some();
        let mut pending = vec![Part {
            ty: whole.inner.filter(|_| arrayed).unwrap_or(variable.ty),
            location: decoration(Decoration::Location),
            component: decoration(Decoration::Component).unwrap_or(0),
            per_primitive: decoration(Decoration::PerPrimitiveEXT).is_some(),
        }];
        let index = decoration(Decoration::Index).unwrap_or(0);
        let mut next = 0;
        while let Some(Part { ty, location, component, per_primitive }) = pending.pop() {
            next = location.unwrap_or(next);
            let ty = declarations.ty(ty)?;
            let parts = match ty.element {
                Element::Struct { members, .. } => members.len().max(1),
                Element::Numbers(Numbers { rows, columns, .. }) => (rows * columns) as usize,
                _ => 1,
            };
            let parts = usize::try_from(ty.count).unwrap_or(usize::MAX).saturating_mul(parts);
            let too_many =
                || Fault::Unsupported("it has more inputs or outputs than any device".into());
            budget = budget.checked_sub(parts).ok_or_else(too_many)?;
            for _ in 0..ty.count {
                match ty.element {
                    Element::Struct { id, members, .. } => {
                        for (member, &ty) in members.iter().enumerate().rev() {
                            let decoration = |which| module.of_member(id, member as u32, which);
                            pending.extend(decoration(Decoration::BuiltIn).is_none().then(|| {
                                Part {
                                    ty,
                                    location: decoration(Decoration::Location),
                                    component: decoration(Decoration::Component).unwrap_or(0),
                                    per_primitive: per_primitive
                                        || decoration(Decoration::PerPrimitiveEXT).is_some(),
                                }
                            }));
                        }
                    }
                    Element::Numbers(Numbers { numeric: Some(numeric), width, rows, columns }) => {
                        let words = (rows * width.div_ceil(32)).min(8);
                        for _ in 0..columns {
                            let mut covered = ((1 << words) - 1) << (component % 4);
                            while covered != 0 {
                                let components = covered & 0b1111;
                                found.push(Location {
                                    location: next,
                                    components,
                                    numeric,
                                    width,
                                    index,
                                    per_primitive,
                                });
                                next = next.saturating_add(1);
                                covered >>= 4;
                            }
                        }
                    }
                    _ => next = next.saturating_add(1),
                }
            }
        }
    }
    Ok(found)
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let count = self.components.count_ones() / self.width.div_ceil(32);
        write!(f, "{count}×{}-bit {:?} at location {}", self.width, self.numeric, self.location)?;
        f.write_str(if self.per_primitive { " for each primitive" } else { "" })
    }
}

//! What resvg will hold and do while it draws a tree.
//!
//! It makes a picture for each group that is blended, clipped, masked or filtered, for each step of
//! a filter and for each pattern, at whatever size the drawing names. This walks the tree as resvg
//! does, and only counts.

use resvg::tiny_skia::{Point, Transform};
use resvg::usvg::filter::{Filter, Kind};
use resvg::usvg::{ClipPath, Group, Mask, Node, Paint, Path, Tree};

use super::too_large;
use crate::Result;
use crate::pixel::area;

/// An embedded picture, with its decoder's buffers.
pub(super) const PICTURE_BYTES_PER_PIXEL: u64 = 12;
/// The outline of one dash, and its edges.
const DASH_BYTES: f32 = 512.0;
/// How often each pixel may be touched by layers, filters and patterns. A small picture counts as
/// one of [`LEAST_AREA`].
const MOST_PASSES: f32 = 4096.0;
const LEAST_AREA: f32 = 512.0 * 512.0;

pub(super) fn check(
    tree: &Tree,
    transform: Transform,
    size: [u32; 2],
    allowance: u64,
) -> Result<()> {
    let area = area(size) as f32;
    // resvg cuts a layer to five times the picture each way.
    let largest = size.map(|side| 5.0 * side as f32);
    let mut walk = Walk { largest, work_left: MOST_PASSES * area.max(LEAST_AREA) };
    if walk.children(tree.root(), transform)? > allowance as f32 {
        return Err(too_large(
            "whose layers, patterns or dashes need far more memory than its picture",
        ));
    }
    Ok(())
}

/// Each method gives the most bytes that drawing its part holds at one time.
struct Walk {
    largest: [f32; 2],
    /// In pixels.
    work_left: f32,
}

impl Walk {
    fn spend(&mut self, pixels: f32) -> Result<()> {
        self.work_left -= pixels;
        if self.work_left >= 0.0 {
            Ok(())
        } else {
            Err(too_large("that would take too long to draw"))
        }
    }

    fn children(&mut self, group: &Group, transform: Transform) -> Result<f32> {
        let mut most = 0f32;
        for node in group.children() {
            self.spend(256.0)?;
            most = most.max(match node {
                Node::Group(group) => self.group(group, transform)?,
                Node::Text(text) => self.group(text.flattened(), transform)?,
                Node::Path(path) => self.path(path, transform)?,
                Node::Image(image) => {
                    let pixels = image.size().width() * image.size().height();
                    self.spend(pixels)?;
                    PICTURE_BYTES_PER_PIXEL as f32 * pixels
                }
            });
        }
        Ok(most)
    }

    fn group(&mut self, group: &Group, transform: Transform) -> Result<f32> {
        let transform = transform.pre_concat(group.transform());
        if !group.should_isolate() {
            return self.children(group, transform);
        }
        let Some(bounds) = group.layer_bounding_box().transform(transform) else { return Ok(0.0) };
        let mut size = [bounds.width(), bounds.height()];
        let mut largest = self.largest;
        if !group.filters().is_empty() && transform.has_skew() {
            // A filter works before the turn, where the picture's bounds are turned the other way.
            let bounds = group.layer_bounding_box();
            size = [bounds.width(), bounds.height()].map(|side| side * scale(transform));
            largest = [self.largest[0] + self.largest[1]; 2];
        }
        let pixels = (size[0] + 4.0).min(largest[0]) * (size[1] + 4.0).min(largest[1]);
        self.spend(pixels)?;
        let mut most = self.children(group, transform)?;
        for filter in group.filters() {
            most = most.max(self.filter(filter, transform, pixels)?);
        }
        if let Some(clip) = group.clip_path() {
            most = most.max(self.clip(clip, transform, pixels)?);
        }
        if let Some(mask) = group.mask() {
            most = most.max(self.mask(mask, transform, pixels)?);
        }
        Ok(4.0 * pixels + most)
    }

    fn clip(&mut self, clip: &ClipPath, transform: Transform, pixels: f32) -> Result<f32> {
        self.spend(pixels)?;
        let own = self.clip_shapes(clip.root(), transform.pre_concat(clip.transform()), pixels)?;
        let outer = clip.clip_path().map_or(Ok(0.0), |it| self.clip(it, transform, pixels))?;
        Ok(5.0 * pixels + own.max(outer))
    }

    /// A shape of a clip that is itself clipped gets a layer as large as the one that is clipped.
    fn clip_shapes(&mut self, group: &Group, transform: Transform, pixels: f32) -> Result<f32> {
        let mut most = 0f32;
        for node in group.children() {
            self.spend(256.0)?;
            if let Node::Group(group) = node {
                let transform = transform.pre_concat(group.transform());
                let clip =
                    group.clip_path().map_or(Ok(0.0), |it| self.clip(it, transform, pixels))?;
                most = most.max(2.0 * clip + self.clip_shapes(group, transform, pixels)?);
            }
        }
        Ok(most)
    }

    fn mask(&mut self, mask: &Mask, transform: Transform, pixels: f32) -> Result<f32> {
        self.spend(pixels)?;
        let own = self.children(mask.root(), transform)?;
        let outer = mask.mask().map_or(Ok(0.0), |it| self.mask(it, transform, pixels))?;
        Ok(5.0 * pixels + own.max(outer))
    }

    fn filter(&mut self, filter: &Filter, transform: Transform, pixels: f32) -> Result<f32> {
        let mut nested = 0f32;
        for primitive in filter.primitives() {
            let passes = match primitive.kind() {
                Kind::ConvolveMatrix(it) => it.matrix().data().len() as f32,
                Kind::Merge(it) => it.inputs().len() as f32,
                Kind::Turbulence(it) => 4.0 * it.num_octaves() as f32,
                Kind::Morphology(it) => {
                    let [x, y] = [it.radius_x(), it.radius_y()].map(|r| r.get() * scale(transform));
                    (4.0 * x.ceil() * y.ceil()).min(pixels)
                }
                Kind::Image(it) => {
                    nested = nested.max(self.children(it.root(), transform)?);
                    1.0
                }
                _ => 4.0,
            };
            self.spend(passes * pixels)?;
        }
        // Every result is kept, beside the inputs and the buffers of a blur.
        Ok(4.0 * pixels * (filter.primitives().len() + 4) as f32 + nested)
    }

    fn path(&mut self, path: &Path, transform: Transform) -> Result<f32> {
        let mut most = 0f32;
        let paints = [path.fill().map(|it| it.paint()), path.stroke().map(|it| it.paint())];
        for paint in paints.into_iter().flatten() {
            if let Paint::Pattern(pattern) = paint {
                let (x, y) = transform.pre_concat(pattern.transform()).get_scale();
                let rect = pattern.rect();
                let pixels = (rect.width() * x + 1.0) * (rect.height() * y + 1.0);
                self.spend(pixels)?;
                let inside = self.children(pattern.root(), Transform::from_scale(x, y))?;
                most = most.max(4.0 * pixels + inside);
            }
        }
        if let Some(dashes) = path.stroke().and_then(|stroke| stroke.dasharray()) {
            let points: &[Point] = path.data().points();
            let bounds = path.data().bounds();
            let closing = bounds.width() + bounds.height();
            let length = points.windows(2).map(|it| it[0].distance(it[1])).sum::<f32>() + closing;
            let count = length / dashes.iter().sum::<f32>() * (dashes.len() / 2) as f32;
            self.spend(16.0 * count)?;
            most += DASH_BYTES * count;
        }
        Ok(most)
    }
}

/// The most that a transform lengthens an axis.
fn scale(transform: Transform) -> f32 {
    transform.sx.hypot(transform.ky).max(transform.kx.hypot(transform.sy))
}

//! The passes of the frame, for every side.

use std::ops::Range;

use anyhow::{Result, ensure};

pub(super) const MATERIALS: u32 = 1000;
/// The instance of a draw is its number, plus this for each round.
pub(super) const ROUND: u32 = 8192;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Color,
    Depth,
    Storage,
}

#[derive(Clone, Copy)]
pub(super) struct Target {
    pub kind: Kind,
    pub size: [u32; 2],
}

/// Targets go by their index.
pub(super) enum Pass {
    /// Each draw binds a material. The depth is cleared, and so is the colour unless the pass adds to it.
    Draws {
        color: usize,
        depth: usize,
        draws: Range<u32>,
        adds: bool,
    },
    Screen {
        inputs: [usize; 2],
        output: usize,
    },
    Compute {
        inputs: [usize; 2],
        output: usize,
    },
}

impl Pass {
    pub(super) fn inputs(&self) -> &[usize] {
        match self {
            Self::Draws { .. } => &[],
            Self::Screen { inputs, .. } | Self::Compute { inputs, .. } => inputs,
        }
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = usize> {
        let (first, second) = match *self {
            Self::Draws { color, depth, .. } => (color, Some(depth)),
            Self::Screen { output, .. } | Self::Compute { output, .. } => (output, None),
        };
        [first].into_iter().chain(second)
    }
}

#[derive(Default)]
pub(super) struct Shape {
    pub targets: Vec<Target>,
    pub passes: Vec<Pass>,
    /// For each target, the passes from its first use to its last.
    pub lives: Vec<Range<usize>>,
}

impl Shape {
    /// A deferred frame of 41 passes and 5,000 draws, `width` pixels across.
    pub(super) fn new(width: u32) -> Self {
        let size = |halvings: u32| [width, width * 9 / 16].map(|side| (side >> halvings).max(1));
        let mut frame = Self::default();
        let cascades = [(); 4].map(|()| frame.draws([width * 8 / 15; 2], 0..500));
        let geometry = frame.draws(size(0), 0..2500);
        let mut pyramid = vec![geometry];
        for level in 1..=10 {
            pyramid.push(frame.compute([pyramid[level - 1]; 2], size(level as u32)));
        }
        let mut occlusion = frame.compute([pyramid[1], pyramid[10]], size(1));
        for _ in 0..2 {
            occlusion = frame.compute([occlusion, pyramid[1]], size(1));
        }
        let near = frame.compute([cascades[0], cascades[1]], size(0));
        let far = frame.compute([cascades[2], cascades[3]], size(1));
        let shade = frame.compute([near, far], size(0));
        let shade = frame.compute([shade, occlusion], size(0));
        let lit = frame.screen([geometry, shade], size(0));
        let depth = frame.target(Kind::Depth, size(0));
        frame.passes.push(Pass::Draws { color: lit, depth, draws: 1000..1500, adds: true });
        let mut down = vec![lit];
        for level in 1..=6 {
            down.push(frame.screen([down[level - 1]; 2], size(level as u32)));
        }
        let bloom = (1..6)
            .rev()
            .fold(down[6], |up, level| frame.screen([up, down[level]], size(level as u32)));
        let exposure = (7..10).fold(down[6], |last, level| frame.compute([last; 2], size(level)));
        let graded = frame.compute([lit, exposure], size(0));
        let mapped = frame.screen([graded, bloom], size(0));
        frame.screen([mapped; 2], size(0));
        frame.lives = (0..frame.targets.len()).map(|target| frame.life(target)).collect();
        frame
    }

    fn target(&mut self, kind: Kind, size: [u32; 2]) -> usize {
        self.targets.push(Target { kind, size });
        self.targets.len() - 1
    }

    fn draws(&mut self, size: [u32; 2], draws: Range<u32>) -> usize {
        let color = self.target(Kind::Color, size);
        let depth = self.target(Kind::Depth, size);
        self.passes.push(Pass::Draws { color, depth, draws, adds: false });
        color
    }

    fn screen(&mut self, inputs: [usize; 2], size: [u32; 2]) -> usize {
        let output = self.target(Kind::Color, size);
        self.passes.push(Pass::Screen { inputs, output });
        output
    }

    fn compute(&mut self, inputs: [usize; 2], size: [u32; 2]) -> usize {
        let output = self.target(Kind::Storage, size);
        self.passes.push(Pass::Compute { inputs, output });
        output
    }

    fn life(&self, target: usize) -> Range<usize> {
        let uses =
            |pass: &Pass| pass.inputs().contains(&target) || pass.outputs().any(|it| it == target);
        self.passes.iter().position(uses).unwrap_or(0)
            ..self.passes.iter().rposition(uses).unwrap_or(0) + 1
    }

    /// The target that outlasts the frame.
    pub(super) fn last(&self) -> usize {
        self.targets.len() - 1
    }

    /// `found` is the first texel of the last target. Material `n` holds `n + 1`.
    pub(super) fn check(&self, found: u32, round: u32) -> Result<()> {
        let mut values = vec![0_u32; self.targets.len()];
        for pass in &self.passes {
            match *pass {
                Pass::Draws { color, adds: false, .. } => values[color] = 1 + round,
                Pass::Draws { adds: true, .. } => {}
                Pass::Screen { inputs: [a, b], output }
                | Pass::Compute { inputs: [a, b], output } => {
                    values[output] = values[a].wrapping_add(values[b]).wrapping_add(1);
                }
            }
        }
        ensure!(found == values[self.last()], "{found} is not {}", values[self.last()]);
        Ok(())
    }
}

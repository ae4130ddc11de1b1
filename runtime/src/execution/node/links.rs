//! The part of a node that its lock guards.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::task::Waker;

use slab::Slab;
use smallvec::SmallVec;

use super::{Dependant, Interest, Node, Observer};
use crate::error::Error;
use crate::execution::span::Span;
use crate::sync::MutexGuard;

pub(crate) type Inputs = SmallVec<[Interest; 3]>;

#[derive(Default)]
pub(super) struct Links {
    pub(super) inputs: Inputs,
    pub(super) dependants: SmallVec<[Dependant; 2]>,
    pub(super) rare: Option<Box<Rare>>,
}

/// What most nodes never need.
#[derive(Default)]
pub(super) struct Rare {
    pub(super) wakers: Slab<Waker>,
    pub(super) error: Option<Error>,
    pub(super) observer: Option<Arc<dyn Observer>>,
    pub(super) span: Option<Arc<Span>>,
}

impl Links {
    pub(super) fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }
}

pub(super) struct LinksGuard<'a> {
    node: &'a Node,
    _lock: MutexGuard<'a, ()>,
}

impl Node {
    #[inline]
    pub(super) fn links(&self) -> LinksGuard<'_> {
        LinksGuard { node: self, _lock: self.lock.lock() }
    }
}

impl Deref for LinksGuard<'_> {
    type Target = Links;

    #[inline]
    fn deref(&self) -> &Links {
        // SAFETY: the guard holds the node's lock.
        self.node.links.with(|links| unsafe { &*links })
    }
}

impl DerefMut for LinksGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Links {
        // SAFETY: the guard holds the node's lock.
        self.node.links.with_mut(|links| unsafe { &mut *links })
    }
}

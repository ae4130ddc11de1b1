mod bad_input;
mod bounds;
mod colliders;
mod compression;
mod document;
mod extensions;
mod faces;
mod gltf;
mod libraries;
mod obj;

use self::document::{Document, TRIANGLE, assert_near, read};
use crate::Model;

mod bad_input;
mod colliders;
mod document;
mod gltf;
mod obj;

use self::document::{Document, TRIANGLE, assert_near, read};
use crate::Model;

#[path = "../../../../models/src/tests/document.rs"]
#[expect(dead_code, reason = "these tests need only rigs")]
mod document;
mod forces;
mod ragdoll;

use kelson_gfx_models::Model;

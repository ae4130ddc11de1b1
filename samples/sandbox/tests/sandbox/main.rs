//! The sandbox as a user meets it: input events go in, and the screen and the disk are checked.

mod assets;
mod console;
mod drafts;
mod driver;
mod editor;
mod inspector;
mod killing;
mod log;
mod preview;
mod profiler;
mod saving;
mod scene;
mod shaders;
mod shell;
mod spawner;
mod trace;
mod tree;
mod window;

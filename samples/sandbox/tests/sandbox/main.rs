//! The sandbox as a user meets it: input events go in, and the screen and the disk are checked.

mod assets;
mod capture;
mod console;
mod drafts;
mod driver;
mod editor;
mod handles;
mod inspector;
mod killing;
mod log;
mod preview;
mod profiler;
mod saving;
mod scene;
mod scene_files;
mod shaders;
mod shell;
mod spawner;
mod trace;
mod tree;
mod undo;
mod unsaved_scenes;
mod window;

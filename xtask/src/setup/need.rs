//! The system packages that tasks need: how to detect each, and what each system calls it.

use super::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Cxx,
    Cmake,
    Make,
    Nasm,
    Git,
    Python,
    Loader,
    Lavapipe,
    Validation,
    Xvfb,
    Xauth,
    X11,
    Weston,
    SwiftShader,
}

/// The program that marks each system, and its command for installing. Apt must stay first.
pub(super) const MANAGERS: [(&str, &str); 6] = [
    ("apt-get", "sudo apt-get update && sudo apt-get install --no-install-recommends"),
    ("dnf", "sudo dnf install"),
    ("pacman", "sudo pacman -S --needed"),
    ("zypper", "sudo zypper install"),
    ("apk", "sudo apk add"),
    ("brew", "brew install"),
];

/// What winit opens at run time.
pub(super) const X11_LIBRARIES: [&str; 5] =
    ["libX11.so.6", "libX11-xcb.so.1", "libXcursor.so.1", "libXi.so.6", "libxkbcommon-x11.so.0"];

impl Need {
    /// For compiling with every feature: vk-mem is C++, and libjpeg-turbo takes the other three.
    pub(crate) const BUILD: &[Self] = &[Self::Cxx, Self::Cmake, Self::Make, Self::Nasm];
    pub(crate) const GPU_TESTS: &[Self] = &[Self::Loader, Self::Lavapipe, Self::Validation];
    pub(crate) const WINDOWS: &[Self] = &[Self::Xvfb, Self::Xauth, Self::X11];

    pub(super) fn is_met(self, host: &Host) -> bool {
        let any = |names: &[&str]| names.iter().any(|name| host.program(name).is_some());
        match self {
            Self::Cmake => any(&["cmake"]),
            Self::Nasm => any(&["nasm", "yasm"]) || !cfg!(target_arch = "x86_64"),
            Self::Git => any(&["git"]),
            Self::Python => any(&["python3", "python"]),
            // Elsewhere the rest come with the platform's tools and the Vulkan SDK, or do not apply.
            _ if !host.linux => true,
            Self::Cxx => host.variable("CXX").is_some() || any(&["c++"]),
            Self::Make => any(&["make"]),
            Self::Loader => host.library("libvulkan.so.1").is_some(),
            Self::Lavapipe => host.lavapipe().is_some(),
            Self::Validation => host.validation_layer().is_some(),
            Self::Xvfb => any(&["Xvfb"]) && any(&["xvfb-run"]),
            Self::Xauth => any(&["xauth"]),
            Self::X11 => X11_LIBRARIES.iter().all(|name| host.library(name).is_some()),
            Self::Weston => any(&["weston"]),
            Self::SwiftShader => host.swiftshader().is_some(),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cxx => "a C++ compiler",
            Self::Cmake => "cmake",
            Self::Make => "make",
            Self::Nasm => "nasm",
            Self::Git => "git",
            Self::Python => "Python",
            Self::Loader => "the Vulkan loader",
            Self::Lavapipe => "lavapipe",
            Self::Validation => "the Vulkan validation layer",
            Self::Xvfb => "Xvfb",
            Self::Xauth => "xauth",
            Self::X11 => "the X11 client libraries",
            Self::Weston => "Weston",
            Self::SwiftShader => "SwiftShader",
        }
    }

    /// The packages to install, in the order of [`MANAGERS`].
    #[rustfmt::skip]
    pub(super) fn packages(self) -> [&'static str; MANAGERS.len()] {
        match self {
            Self::Cmake => ["cmake"; _],
            Self::Make => ["make"; _],
            Self::Nasm => ["nasm"; _],
            Self::Git => ["git"; _],
            Self::Weston => ["weston"; _],
            Self::SwiftShader => [
                "chromium-common", "chromium-common", "chromium",
                "chromium", "chromium-swiftshader", "chromium",
            ],
            Self::Cxx => ["g++", "gcc-c++", "gcc", "gcc-c++", "g++", "gcc"],
            Self::Python => ["python3", "python3", "python", "python3", "python3", "python"],
            Self::Loader => [
                "libvulkan1", "vulkan-loader", "vulkan-icd-loader",
                "libvulkan1", "vulkan-loader", "vulkan-loader",
            ],
            Self::Lavapipe => [
                "mesa-vulkan-drivers", "mesa-vulkan-drivers", "vulkan-swrast",
                "libvulkan_lvp", "mesa-vulkan-swrast", "mesa",
            ],
            Self::Validation => [
                "vulkan-validationlayers", "vulkan-validation-layers", "vulkan-validation-layers",
                "vulkan-validationlayers", "vulkan-validation-layers", "vulkan-validationlayers",
            ],
            Self::Xvfb => [
                "xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb",
                "xvfb-run", "xvfb-run", "xorg-server",
            ],
            Self::Xauth => ["xauth", "xorg-x11-xauth", "xorg-xauth", "xauth", "xauth", "xauth"],
            Self::X11 => [
                "libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0",
                "libX11 libX11-xcb libXcursor libXi libxkbcommon-x11",
                "libx11 libxcursor libxi libxkbcommon-x11",
                "libX11-6 libX11-xcb1 libXcursor1 libXi6 libxkbcommon-x11-0",
                "libx11 libxcursor libxi libxkbcommon-x11",
                "libx11 libxcursor libxi libxkbcommon",
            ],
        }
    }
}

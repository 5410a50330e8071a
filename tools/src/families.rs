//! The built-in families. Each list is separate, so that a program links only the lists that it uses.

use gpuas_mc::backend::{Target, Targets};
use gpuas_mc::emulate::Model;
use gpuas_mc::object_listing::Listers;

/// The targets that can be assembled.
pub static TARGETS: Targets = Targets(&[
    #[cfg(feature = "amd")]
    &gpuas_amd::TARGET,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::tesla::TARGET,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::maxwell::TARGET,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::volta::TARGET,
    #[cfg(feature = "apple")]
    &gpuas_apple::TARGET,
]);

/// The listers, which print objects as source.
pub static LISTERS: Listers = Listers {
    targets: TARGETS,
    families: &[
        #[cfg(feature = "amd")]
        gpuas_amd::LISTERS,
        #[cfg(feature = "nvidia")]
        gpuas_nvidia::LISTERS,
        #[cfg(feature = "apple")]
        gpuas_apple::LISTERS,
    ],
};

/// The formats that hold objects for several chips.
pub static BUNDLES: &[&gpuas_objfmt::container::Bundle] = &[
    #[cfg(feature = "amd")]
    &gpuas_amd::OFFLOAD_BUNDLE,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::fatbin::FATBIN,
];

static EMULATORS: &[&Model] = &[
    #[cfg(feature = "amd")]
    &gpuas_amd::EMULATOR,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::maxwell::EMULATOR,
    #[cfg(feature = "nvidia")]
    &gpuas_nvidia::volta::EMULATOR,
    #[cfg(feature = "apple")]
    &gpuas_apple::EMULATOR,
];

pub(crate) fn emulator_of(target: &Target) -> Option<&'static Model> {
    EMULATORS.iter().copied().find(|model| std::ptr::eq(model.target, target))
}

/// The explanations of the families' message codes.
pub(crate) static CODES: &[&[&str]] = &[
    #[cfg(feature = "amd")]
    gpuas_amd::CODES,
    #[cfg(feature = "nvidia")]
    gpuas_nvidia::CODES,
    #[cfg(feature = "apple")]
    gpuas_apple::CODES,
];

//! The unsafe edge of the layer.
//!
//! Everything here rests on one premise: the program follows Vulkan's valid usage, which the
//! validation layer above checks. So a pointer with a count is an array, a chain holds the
//! structures that it says, and a dispatchable handle starts with the loader's pointer. The macros
//! state that once, and are for the arguments of a hook alone.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::RwLock;

/// A `VkAllocationCallbacks`, which is only passed on.
pub(crate) type Allocator = *const c_void;

/// An intercepted function. Its name has no suffix if the function was promoted to the core.
pub(crate) struct Hook {
    pub(crate) name: &'static str,
    pub(crate) address: *const (),
}

impl Hook {
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        matches!(name.strip_prefix(self.name), Some("" | "KHR" | "EXT"))
    }

    pub(crate) fn function(&self) -> vk::PFN_vkVoidFunction {
        // SAFETY: `address` is that of a function, which the caller casts back to its type.
        unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(self.address) }
    }
}

/// The next layer's function for each hook.
pub(crate) struct Next(HashMap<&'static str, unsafe extern "system" fn()>);

impl Next {
    pub(crate) fn load(
        hooks: impl Iterator<Item = &'static Hook>,
        load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
    ) -> Self {
        Self(hooks.filter_map(|hook| Some((hook.name, any_alias(hook.name, &load)?))).collect())
    }

    /// A hook is handed out only where the next layer has the function.
    pub(crate) fn get(&self, name: &str) -> unsafe extern "system" fn() {
        *self.0.get(name).unwrap_or_else(|| panic!("the driver has no {name}"))
    }
}

pub(crate) fn any_alias(
    name: &str,
    load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    ["", "KHR", "EXT"].iter().find_map(|suffix| load(&CString::new([name, suffix].concat()).ok()?))
}

/// The loader's pointer, which an instance or device shares with its dispatchable children.
pub(crate) fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: only live dispatchable handles come here, and those point at the loader's pointer.
    unsafe { *(handle.as_raw() as *const usize) }
}

/// Finds an instance's or device's state from any of its dispatchable handles.
pub(crate) struct Registry<T>(RwLock<BTreeMap<usize, Arc<T>>>);

impl<T> Registry<T> {
    pub(crate) const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub(crate) fn insert(&self, handle: impl Handle, state: Arc<T>) {
        self.0.write().insert(dispatch_key(handle), state);
    }

    pub(crate) fn get(&self, handle: impl Handle) -> Arc<T> {
        let state = self.0.read().get(&dispatch_key(handle)).cloned();
        state.expect("the handle's instance or device was destroyed")
    }

    pub(crate) fn remove(&self, handle: impl Handle) {
        self.0.write().remove(&dispatch_key(handle));
    }
}

/// # Safety
///
/// `pointer` is null, or points at `count` values that outlive `'a`.
pub(crate) unsafe fn slice<'a, T>(pointer: *const T, count: u32) -> &'a [T] {
    if pointer.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(pointer, count as usize) }
}

/// # Safety
///
/// `next` is null, or a chain of Vulkan structures that outlives `'a`.
pub(crate) unsafe fn find<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    let found = unsafe { locate::<T>(next) };
    // SAFETY: its tag says what it is.
    unsafe { found.as_ref() }
}

/// # Safety
///
/// As for [`find`], and the program passed the chain to be filled.
pub(crate) unsafe fn find_mut<'a, T: vk::TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: the caller's promise.
    let found = unsafe { locate::<T>(next) };
    // SAFETY: its tag says what it is.
    unsafe { found.cast_mut().as_mut() }
}

/// Null if the chain has no `T`.
///
/// # Safety
///
/// As for [`find`].
unsafe fn locate<T: vk::TaggedStructure>(mut next: *const c_void) -> *const T {
    // SAFETY: every structure of a chain starts with this header.
    while let Some(header) = unsafe { next.cast::<vk::BaseInStructure>().as_ref() } {
        if header.s_type == T::STRUCTURE_TYPE {
            break;
        }
        next = header.p_next.cast();
    }
    next.cast()
}

/// An array that the program passed, which is empty if the pointer is null.
macro_rules! array {
    ($pointer:expr, $count:expr) => {{
        let (pointer, count) = ($pointer, $count);
        // SAFETY: valid usage.
        unsafe { $crate::intercept::ffi::slice(pointer, count) }
    }};
}

/// An array that the program passed to be filled.
macro_rules! array_mut {
    ($pointer:expr, $count:expr) => {{
        let (pointer, count) = ($pointer, $count);
        // SAFETY: valid usage, and the pointer is not null.
        unsafe { std::slice::from_raw_parts_mut(pointer, count as usize) }
    }};
}

/// A structure that the program may have passed.
macro_rules! optional {
    ($pointer:expr) => {
        $crate::intercept::ffi::array!($pointer, 1).first()
    };
}

/// The extension structure of a type in the chain of one that the program passed.
macro_rules! chained {
    ($info:expr, $Type:ty) => {{
        let next = $info.p_next;
        // SAFETY: valid usage.
        unsafe { $crate::intercept::ffi::find::<$Type>(next) }
    }};
}

/// Defines a table of hooks. Each body sees the state of the first argument's instance or device,
/// and the next layer's function, under the two names given.
macro_rules! hooks {
    (
        $TABLE:ident, |$owner:ident: $Owner:ty, $next:ident|
        $(fn $name:ident($first:ident: $First:ty $(, $arg:ident: $Arg:ty)* $(,)?) $(-> $Ret:ty)?
            $body:block)*
    ) => {
        pub(crate) const $TABLE: &[$crate::intercept::ffi::Hook] = &[$({
            type Untyped = unsafe extern "system" fn();
            type Function = unsafe extern "system" fn($First $(, $Arg)*) $(-> $Ret)?;
            unsafe extern "system" fn hook($first: $First $(, $arg: $Arg)*) $(-> $Ret)? {
                let $owner = <$Owner>::of($first);
                $owner.session.count(stringify!($name));
                let next = $owner.next.get(stringify!($name));
                // SAFETY: the function of this name has this signature.
                let next = unsafe { std::mem::transmute::<Untyped, Function>(next) };
                // SAFETY: hooks pass on the program's valid arguments, or their equivalents.
                let $next = |$first: $First $(, $arg: $Arg)*| unsafe { next($first $(, $arg)*) };
                $body
            }
            $crate::intercept::ffi::Hook { name: stringify!($name), address: hook as *const () }
        }),*];
    };
}

/// Defines a table of hooks that note a command and pass it on as it is. The command buffer is left
/// out of the arguments; each body sees its `Recorder` under the name given.
macro_rules! commands {
    (
        $TABLE:ident, |$recorder:ident|
        $(fn $name:ident($($arg:ident: $Arg:ty),* $(,)?) $body:block)*
    ) => {
        $crate::intercept::ffi::hooks! {
            $TABLE, |device: $crate::intercept::device::Device, next|
            $(fn $name(buffer: ash::vk::CommandBuffer $(, $arg: $Arg)*) {
                device.record(buffer, stringify!($name), |$recorder| $body);
                next(buffer $(, $arg)*)
            })*
        }
    };
}

pub(crate) use {array, array_mut, chained, commands, hooks, optional};

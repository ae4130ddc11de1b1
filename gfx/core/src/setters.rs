//! `with_` methods for plain data.

/// Gives a component a method for each field, since other crates cannot write it as a literal.
#[macro_export]
macro_rules! setters {
    ($component:ident { $($method:ident($field:ident: $type:ty),)* }) => {
        impl $component {$(
            #[doc = concat!("The same with another [`", stringify!($field), "`](Self::",
                stringify!($field), ").")]
            #[must_use]
            pub fn $method(mut self, $field: $type) -> Self {
                self.$field = $field;
                self
            }
        )*}
    };
}

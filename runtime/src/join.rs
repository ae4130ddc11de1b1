//! Work that follows several handles.

use crate::handle::{Handle, Ready, TaskBuilder};
use crate::scheduler::Scheduler;

/// A tuple of up to eight references to handles. See [`Scheduler::join`].
pub trait Join: sealed::Sealed {
    /// The tuple of their values.
    type Output: Send + Sync + 'static;

    #[doc(hidden)]
    fn spawn(self, task: TaskBuilder<'_>) -> Handle<Self::Output>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! join_tuples {
    () => {};
    ($first:ident $First:ident $($name:ident $Type:ident)*) => {
        join_tuples!(@one $first $First $($name $Type)*);
        join_tuples!($($name $Type)*);
    };
    (@one $($name:ident $Type:ident)+) => {
        impl<$($Type),+> sealed::Sealed for ($(&Handle<$Type>,)+) {}

        impl<$($Type: 'static),+> Join for ($(&Handle<$Type>,)+) {
            type Output = ($(Ready<$Type>,)+);

            fn spawn(self, task: TaskBuilder<'_>) -> Handle<Self::Output> {
                let ($($name,)+) = self;
                $(let $name = $name.clone();)+
                task$(.after(&$name))+.spawn(|| ($($name.assume_ready(),)+))
            }
        }
    };
}

join_tuples!(a A b B c C d D e E f F g G h H);

/// A join holds no thread while it waits, and copies no value. It fails as soon as one part does,
/// and then lets go of the others.
impl Scheduler {
    /// A handle to the values of a tuple of handles.
    ///
    /// ```
    /// # let scheduler = kelson_runtime::Scheduler::new();
    /// let (count, unit) = (scheduler.spawn(|| 3), scheduler.spawn(|| "mips"));
    /// let text = scheduler.join((&count, &unit)).map(|(count, unit)| format!("{} {}", **count, **unit));
    /// assert_eq!(text.wait().unwrap(), "3 mips");
    /// ```
    pub fn join<J: Join>(&self, handles: J) -> Handle<J::Output> {
        handles.spawn(self.task().name("join"))
    }

    /// A handle to the values of any number of handles, in their order.
    pub fn join_all<T: 'static>(
        &self,
        handles: impl IntoIterator<Item = Handle<T>>,
    ) -> Handle<Vec<Ready<T>>> {
        let handles: Vec<_> = handles.into_iter().collect();
        let task = handles.iter().fold(self.task().name("join"), TaskBuilder::after);
        task.spawn(|| handles.into_iter().map(Handle::assume_ready).collect())
    }
}

//! Which build of a top-level structure each trace finds, and whether that is fit to be traced.
//!
//! Both depend on the order of submission, so a submission plays its recordings' events through
//! twice: ahead, to plan and to refuse, and for good once the driver has accepted it.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{
    Result,
    context::Context,
    error::refusal,
    track::Point,
    tracked::{AnyResource, Current, Event, Group, Member},
};

/// The top levels as some events will leave them.
#[derive(Default)]
pub(super) struct Forecast(SmallVec<[(Arc<Group>, Current); 2]>);

impl Forecast {
    pub(super) fn current(&mut self, group: &Arc<Group>) -> &mut Current {
        let known = self.0.iter().position(|(known, _)| Arc::ptr_eq(known, group));
        let place = known.unwrap_or_else(|| {
            self.0.push((group.clone(), group.with_current(|current| current.clone())));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }

    pub(super) fn play(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Build(build) => {
                let current = self.current(build.group());
                build.check(current)?;
                build.replace(current);
            }
            Event::Change(child) => {
                for member in parents(child) {
                    member.outdate(self.current(&member.group));
                }
            }
            Event::Trace(group) => {
                if let Current { name, changed_child: Some(child), .. } = self.current(group) {
                    return Err(refusal!(
                        Misuse,
                        format_args!("acceleration structure {name:?}"),
                        ("it is used after its child {child:?} has been refitted or rebuilt"),
                        "build or refit the top level in between",
                    ));
                }
            }
        }
        Ok(())
    }
}

fn parents(child: &AnyResource) -> Vec<Arc<Member>> {
    let mut members = Vec::new();
    child.tracked.members.meeting(&(0..child.tracked.len), &mut members);
    members
}

/// Needs the locks of the submission at `point`, which has this event.
pub(super) fn commit(context: &Context, event: &Event, point: Point) {
    match event {
        Event::Build(build) => {
            if let Some(earlier) = build.make_current() {
                context.timelines[point.queue].on_retired(
                    context,
                    point.value,
                    Box::new(|_| drop(earlier)),
                );
            }
        }
        Event::Change(child) => {
            for member in parents(child) {
                member.group.with_current(|current| member.outdate(current));
            }
        }
        Event::Trace(_) => {}
    }
}

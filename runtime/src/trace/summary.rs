//! The figures of a task graph.

use std::fmt;
use std::time::Duration;

use super::{TaskRecord, Trace, ratio};

/// What a [`Trace`] says about its graph, and about how well the workers ran it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The tasks that started.
    pub tasks: usize,
    /// The dependencies between them.
    pub edges: usize,
    /// The scheduler's number of workers.
    pub workers: usize,
    /// From the first task's start to the last one's end.
    pub elapsed: Duration,
    /// The sum of all tasks' work.
    pub work: Duration,
    /// The work along the heaviest chain of dependencies. No number of workers finishes sooner.
    pub critical_path: Duration,
    /// Work over critical path: the most speed-up that this graph allows.
    pub speedup_ceiling: f64,
    /// Work over elapsed time: how many tasks ran at once, on average.
    pub parallelism: f64,
    /// Parallelism over workers.
    pub occupancy: f64,
}

impl Trace {
    /// The figures of the whole trace.
    pub fn summary(&self) -> Summary {
        let tasks = &self.tasks;
        let work = tasks.iter().map(TaskRecord::work).sum();
        let first = tasks.iter().map(|task| task.start).min().unwrap_or_default();
        let elapsed = tasks.iter().map(|task| task.end).max().unwrap_or_default() - first;
        let critical_path = self.critical_path().iter().map(|&index| tasks[index].work()).sum();
        let parallelism = ratio(work, elapsed);
        Summary {
            tasks: tasks.len(),
            edges: tasks.iter().map(|task| task.dependencies.len()).sum(),
            workers: self.worker_count,
            elapsed,
            work,
            critical_path,
            speedup_ceiling: ratio(work, critical_path),
            parallelism,
            occupancy: parallelism / self.worker_count as f64,
        }
    }

    /// The heaviest chain of dependencies, first task first, as indices into [`Trace::tasks`].
    pub fn critical_path(&self) -> Vec<usize> {
        // A task starts after its dependencies have ended, so this order is topological.
        let mut order: Vec<_> = (0..self.tasks.len()).collect();
        order.sort_by_key(|&index| self.tasks[index].start);
        let mut weight = vec![Duration::ZERO; order.len()];
        let mut previous = vec![None; order.len()];
        for &index in &order {
            let task = &self.tasks[index];
            previous[index] = task.dependencies.iter().copied().max_by_key(|&input| weight[input]);
            weight[index] =
                task.work() + previous[index].map_or(Duration::ZERO, |input| weight[input]);
        }
        let last = order.into_iter().max_by_key(|&index| weight[index]);
        let mut path: Vec<_> = std::iter::successors(last, |&index| previous[index]).collect();
        path.reverse();
        path
    }
}

/// One figure a line.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "tasks             {}", self.tasks)?;
        writeln!(f, "edges             {}", self.edges)?;
        writeln!(f, "workers           {}", self.workers)?;
        writeln!(f, "elapsed           {:.2?}", self.elapsed)?;
        writeln!(f, "total work        {:.2?}", self.work)?;
        writeln!(f, "critical path     {:.2?}", self.critical_path)?;
        writeln!(f, "speed-up ceiling  {:.1}", self.speedup_ceiling)?;
        writeln!(f, "parallelism       {:.2}", self.parallelism)?;
        write!(f, "occupancy         {:.0}%", self.occupancy * 100.0)
    }
}

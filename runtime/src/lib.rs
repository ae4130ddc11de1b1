//! A work-stealing scheduler with shared-future handles and a coalescing weak cache.

//! Works in parallel within cargo's job slots, so that `-j` holds for the whole build.

use std::process::Command;
use std::sync::{LazyLock, Mutex, mpsc};

use jobserver::{Acquired, Client, HelperThread};

use crate::support::system::env;

/// As much as a main thread usually has, since LLVM's passes recurse.
const STACK_BYTES: usize = 8 << 20;

/// The outer cargo's pool. A build script owns one slot without asking.
static POOL: LazyLock<Option<Client>> = LazyLock::new(|| {
    // SAFETY: cargo leaves the descriptors that it names open for a build script, and this takes them only once.
    env::in_build_script().then(|| unsafe { Client::from_env() }).flatten()
});

/// Lets a nested cargo take slots from the same pool.
pub fn share_with(command: &mut Command) {
    if let Some(pool) = &*POOL {
        pool.configure(command);
    }
}

/// Does something for each item, on as many threads as there are free slots. The results are in the items' order.
pub fn in_parallel<I: Sync, R: Send>(items: &[I], work: impl Fn(&I) -> R + Sync) -> Vec<R> {
    within(POOL.as_ref(), env::jobs(), items, work)
}

fn within<I: Sync, R: Send>(pool: Option<&Client>, jobs: usize, items: &[I], work: impl Fn(&I) -> R + Sync) -> Vec<R> {
    let results = Mutex::new(Vec::from_iter(items.iter().map(|_| None)));
    each_index(pool, jobs, items.len(), &|index| {
        let result = work(&items[index]);
        results.lock().expect("no thread panics with the lock")[index] = Some(result);
    });
    results.into_inner().expect("no thread panics with the lock").into_iter().flatten().collect()
}

/// It is not generic, since every user's first build compiles it.
fn each_index(pool: Option<&Client>, jobs: usize, count: usize, work: &(dyn Fn(usize) + Sync)) {
    let queue = Mutex::new(0..count);
    let serve = || std::iter::from_fn(|| queue.lock().ok()?.next()).for_each(work);

    let extra = jobs.min(count).saturating_sub(1);
    let (grant, granted) = mpsc::channel();
    let granted = Mutex::new(granted);
    let serve_when_granted = || {
        let slot = granted.lock().ok().and_then(|granted| granted.recv().ok());
        slot.inspect(|_| serve());
    };
    std::thread::scope(|scope| {
        let requests = request(pool, extra, grant);
        // With fewer threads than were asked for, the work only takes longer.
        let spawn =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve_when_granted).ok();
        let threads: Vec<_> = (0..extra).filter_map(spawn).collect();
        serve();
        // This ends the threads that still wait for a slot.
        drop(requests);
        for thread in threads {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
}

/// Sends each slot as it comes free, until the result is dropped. Without a pool all are free.
fn request(pool: Option<&Client>, count: usize, grant: mpsc::Sender<Option<Acquired>>) -> Option<HelperThread> {
    let Some(pool) = pool.filter(|_| count > 0) else {
        (0..count).for_each(|_| drop(grant.send(None)));
        return None;
    };
    let pass_on = move |slot: std::io::Result<Acquired>| drop(slot.map(|slot| grant.send(Some(slot))));
    let requests = pool.clone().into_helper_thread(pass_on).ok()?;
    (0..count).for_each(|_| requests.request_token());
    Some(requests)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn it_takes_the_free_slots_and_no_more_and_returns_them() {
        for free in [0, 2] {
            let pool = Client::new(free).unwrap();
            // Each item waits until every slot is at work.
            let all_busy = Barrier::new(free + 1);
            let done = within(Some(&pool), 8, &Vec::from_iter(0..12), |&item| {
                all_busy.wait();
                (item, std::thread::current().id())
            });
            assert!(done.iter().map(|(item, _)| *item).eq(0..12));
            assert_eq!(HashSet::<_>::from_iter(done.iter().map(|(_, thread)| thread)).len(), free + 1);
            assert_eq!(pool.available().unwrap(), free);
        }
    }
}

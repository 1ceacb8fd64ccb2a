/* SPDX-License-Identifier: Apache-2.0 */
// The main thread waits for a mutex that a worker holds while it sleeps in a generic method.
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

struct Journal<T>(Vec<T>);

impl<T> Journal<T> {
    #[inline(never)]
    fn flush_all(&mut self) {
        thread::sleep(Duration::from_millis(800));
        self.0.clear();
    }
}

fn main() {
    let journal = Arc::new(Mutex::new(Journal(vec![1u32])));
    let shared = journal.clone();
    thread::Builder::new()
        .name("flusher".into())
        .spawn(move || shared.lock().unwrap().flush_all())
        .unwrap();
    thread::sleep(Duration::from_millis(100));
    journal.lock().unwrap().0.push(2);
}

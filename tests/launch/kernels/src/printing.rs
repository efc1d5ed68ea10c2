use warpsmith_device::{kernel, print, println, thread};

#[kernel]
pub fn greet(values: &[f32]) {
    let t = thread::thread_idx().x;
    println!("thread {t:>2} has {:.2} of {values:?}, 100%s", values[t as usize]);
    thread::sync_block();
    if t == 0 {
        print!("long: ");
        println!("{:é<300}", "");
        println!("literal");
    }
}

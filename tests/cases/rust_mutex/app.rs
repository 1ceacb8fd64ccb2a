/* SPDX-License-Identifier: Apache-2.0 */
use std::io::{Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, thread};

static INDEX: Mutex<u64> = Mutex::new(0);

fn update_index(fixed: bool) {
    let mut entries = INDEX.lock().unwrap();
    if !fixed {
        thread::sleep(Duration::from_millis(100));
    }
    *entries += 1;
}

fn send_receipt() {
    thread::sleep(Duration::from_millis(5));
}

fn serve(mut client: TcpStream, fixed: bool) -> Result<()> {
    let mut request = [0; 4096];
    while client.read(&mut request)? > 0 {
        if request.starts_with(b"GET /buy") {
            update_index(fixed);
            send_receipt();
        }
        client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let fixed = env::var("FIXED").as_deref() == Ok("1");
    for client in TcpListener::bind("127.0.0.1:8000")?.incoming() {
        let client = client?;
        thread::spawn(move || serve(client, fixed));
    }
    Ok(())
}

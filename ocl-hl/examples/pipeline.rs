//! Batches flow through two queues under tokio: one moves data while the other computes.
//!
//! No event is named. Each buffer remembers which queue last used it.

use std::collections::VecDeque;

use ocl_hl::{Buffer, InOut, Program, Queue, Result};
use tokio::sync::mpsc;

const SOURCE: &str = "
kernel void square(global uint* values) {
    values[get_global_id(0)] *= values[get_global_id(0)];
}";

const BATCHES: u32 = 12;
const BATCH: u32 = 2048;
const IN_FLIGHT: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (source, batches) = mpsc::channel(1);
    let (results, mut sink) = mpsc::channel(1);
    let device = tokio::spawn(square_all(batches, results));
    tokio::spawn(async move {
        for start in (0..BATCHES).map(|batch| batch * BATCH) {
            let _ = source.send((start..start + BATCH).collect()).await;
        }
    });

    let mut squares = Vec::new();
    while let Some(batch) = sink.recv().await {
        squares.extend(batch);
    }
    device.await.expect("the task does not panic")?;
    assert!(squares.into_iter().eq((0..BATCHES * BATCH).map(|value| value * value)));
    println!("{BATCHES} batches are right");
    Ok(())
}

async fn square_all(
    mut batches: mpsc::Receiver<Vec<u32>>,
    results: mpsc::Sender<Vec<u32>>,
) -> Result<()> {
    let compute = Queue::auto()?;
    let transfer = Queue::new(compute.context(), compute.device())?;
    let square = Program::build(compute.context(), SOURCE)?.kernel::<(InOut<u32>,)>("square")?;

    let mut computing = VecDeque::new();
    loop {
        let batch = batches.recv().await;
        let has_ended = batch.is_none();
        if let Some(batch) = batch {
            let mut values = Buffer::zeroed(&transfer, batch.len())?;
            let upload = values.write_async(&transfer, .., batch)?;
            // SAFETY: work-item i touches only element i.
            unsafe { square.launch(&compute, values.len(), (&mut values,)) }?;
            compute.flush()?;
            computing.push_back((upload, values));
        }
        if has_ended || computing.len() == IN_FLIGHT {
            let Some((upload, values)) = computing.pop_front() else { return Ok(()) };
            // The upload hands its vector back, and the result goes into the same one.
            let squares = values.read_async(&transfer, .., upload.await?)?.await?;
            let _ = results.send(squares).await;
        }
    }
}

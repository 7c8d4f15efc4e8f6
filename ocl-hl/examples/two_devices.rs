//! One buffer, split among devices that each work on their part at the same time.
//!
//! It uses the best device's platform. A lone device is divided in two if it can be, and otherwise
//! gets two queues.

use ocl_hl::{Buffer, Context, Device, Need, Out, Partition, Program, Queue, Result, info};

const SOURCE: &str = "
kernel void collatz(global uint* steps, uint first) {
    uint count = 0;
    for (ulong n = first + get_global_id(0); n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    steps[get_global_id(0)] = count;
}";

fn devices() -> Result<Vec<Device>> {
    let best = Device::auto()?;
    let (all, units) = (best.platform().devices()?, best.info(info::device::MAX_COMPUTE_UNITS)?);
    match all.len() {
        2.. => Ok(all),
        _ if units > 1 && best.supports(Need::SubDevices) => {
            best.partition(Partition::Equally(units / 2))
        }
        _ => Ok(vec![best.clone(), best]),
    }
}

fn main() -> Result<()> {
    let devices = devices()?;
    let context = Context::builder(&devices).build()?;
    let queues =
        devices.iter().map(|device| Queue::new(&context, device)).collect::<Result<Vec<_>>>()?;
    let collatz = Program::build(&context, SOURCE)?.kernel::<(Out<u32>, u32)>("collatz")?;

    let mut steps = Buffer::<u32>::zeroed(&queues[0], 3000)?;
    let mut first = 0;
    for (queue, mut part) in queues.iter().zip(steps.split_mut(queues.len())?) {
        println!("{}: {} numbers from {first}", queue.device(), part.len());
        // SAFETY: work-item i writes only element i of its part.
        unsafe { collatz.launch(queue, part.len(), (&mut part, first)) }?;
        queue.flush()?;
        first += part.len() as u32;
    }

    // This waits for every part, on whichever queue it ran.
    for (start, steps) in steps.to_vec(&queues[0])?.into_iter().enumerate() {
        let next = |&n: &u64| (n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
        assert_eq!(steps as usize, std::iter::successors(Some(start as u64), next).count() - 1);
    }
    println!("all {first} are right on {} device(s)", context.devices().len());
    Ok(())
}
